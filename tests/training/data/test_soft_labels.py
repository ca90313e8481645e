import numpy as np
import pandas as pd
import pytest

from evtcefr.encoders.pretrained import read_config, read_tokenizer
from evtcefr.encoders.tokens import Tokenizer
from evtcefr.errors import UserError
from evtcefr.reading import Reading
from evtcefr.storage.locations import locate
from evtcefr.tasks import CEFR, EVT
from evtcefr.texts.texts import Texts
from evtcefr.training.data.examples import choose_examples
from evtcefr.training.data.labelled_table import read_labelled
from evtcefr.training.data.splits import TRAIN, VALIDATION
from evtcefr.training.data.token_table import read_tokens, write_tokens
from evtcefr.training.recipe import load_recipe
from tests import tiny


def table(task):
    shares = np.random.default_rng(0).dirichlet(np.ones(6), 120).astype(np.float32)
    frame = pd.DataFrame(shares, columns=[f"P {label}" for label in task.labels])
    return frame.assign(text=[f"I am text {row}." for row in range(120)], label=task.labels * 20)


def examples_of(frame, task, folder, **settings):
    frame.to_csv(folder / "data.csv", index=False)
    data = read_labelled(Texts(folder / "data.csv", Reading(), task), soft_labels="p_")
    return choose_examples(data, load_recipe(task.name, {"soft_labels": "p_", **settings}))


def test_each_row_and_its_decoy_reach_the_loop_with_the_rows_soft_labels(tmp_path):
    frame = table(EVT)
    examples = examples_of(frame, EVT, tmp_path, decoy_share=0.5)
    encoder = str(tiny.encoder(tmp_path / "encoder", "bert"))
    tokenizer = Tokenizer(read_tokenizer(encoder, read_config(encoder)), 32)
    write_tokens(file := locate(tmp_path / "tokens.arrow"), examples, tokenizer)
    for split, rows in zip((TRAIN, VALIDATION), read_tokens(file), strict=True):
        numbers = [int(text.split()[-1].rstrip(".")) for text, _ in examples.texts_and_labels(split)]
        expected = frame.loc[numbers, [f"P {label}" for label in EVT.outputs]]
        np.testing.assert_allclose(rows.probabilities, expected, atol=1e-6)
    assert len(examples.decoys) > 40


def test_other_soft_labels_are_other_data(tmp_path):
    frame = table(EVT)
    halved = frame.assign(**{"P COST": frame["P COST"] / 2})
    assert examples_of(frame, EVT, tmp_path).fingerprint != examples_of(halved, EVT, tmp_path).fingerprint


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda frame: frame.drop(columns="P B1"), 'needs a column "p_b1"'),
        (lambda frame: frame.assign(**{"P B1": 7}), "data row 1 has no number from 0 to 1"),
        (lambda frame: frame.assign(**{"P B1": 1}), "must sum to 1"),
    ],
)
def test_soft_labels_that_are_no_probabilities_are_refused(change, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        examples_of(change(table(CEFR)), CEFR, tmp_path)
