"""The layer that `adapt` fits, in encoders whose heads differ."""

import numpy as np
import pytest

import evtcefr
from evtcefr.errors import UserError
from evtcefr.model_store.model_folder import load_model
from evtcefr.tasks import CEFR
from tests import tiny


@pytest.mark.parametrize("architecture", ["roberta", "bert", "electra"])
def test_the_output_layer_makes_the_probabilities_from_the_features(architecture, tmp_path):
    model = evtcefr.load(tiny.model(tmp_path / "model", "cefr", architecture=architecture), "fp32")
    texts = tiny.sentences(5)
    layer = load_model(model.info)[0].output_layer(6)
    odds = np.exp(model.features(texts) @ layer.weight.detach().numpy().T + layer.bias.detach().numpy())
    expected = odds / odds.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.score(texts).probabilities, expected, atol=1e-5)


def test_a_head_without_a_bias_is_refused(tmp_path):
    encoder = tiny.encoder(tmp_path / "encoder", "gpt_neox")
    with pytest.raises(UserError, match="of a gpt_neox encoder cannot be fitted"):
        CEFR.network_type().from_encoder(str(encoder)).output_layer(6)
