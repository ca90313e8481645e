import json

import numpy as np
import pyarrow as pa
import pytest
import torch
from torch import nn

import evtcefr
from benchmarks.reference import card_probabilities
from evtcefr.errors import UserError
from evtcefr.inference.int8 import Quantized
from evtcefr.inference.int8_check import Int8Check
from evtcefr.tables.writing import write_table
from tests import tiny

pytestmark = tiny.needs_int8
TEXTS = tiny.sentences(200, longest=30)


def load(folder, precision="int8"):
    return evtcefr.load(folder, precision=precision, device="cpu")


@pytest.fixture(scope="module")
def harmed(evt_model, tmp_path_factory):
    return tiny.harmed_by_int8(evt_model, tmp_path_factory.mktemp("harmed") / "model")


@torch.inference_mode()
@pytest.mark.parametrize("seed", range(3))
def test_a_product_is_close_despite_outlying_channels_and_tokens(seed):
    torch.manual_seed(seed)
    linear, x = nn.Linear(256, 64), torch.randn(100, 256)
    x[:, 3] += 300
    x[:, 7] *= 30
    centre = x.mean(dim=0)
    quantized = Quantized([linear], x)
    x[0] += 1000 * (x[0] - centre)
    errors = (quantized(x) - linear(x)).norm(dim=1) / (linear(x) - linear(centre)).norm(dim=1)
    assert errors.max() < 0.02


@torch.inference_mode()
def test_the_largest_inputs_and_weights_do_not_overflow():
    linear = nn.Linear(64, 16)
    linear.weight.fill_(1)
    x = torch.ones(8, 64)
    torch.testing.assert_close(Quantized([linear], torch.cat([x, -x]))(x), linear(x))


@pytest.mark.parametrize("task", ["evt", "cefr"])
def test_probabilities_stay_close_whatever_the_batch(task, request):
    folder = request.getfixturevalue(f"{task}_model")
    predictor, expected = load(folder), card_probabilities(folder, task, TEXTS)
    found = predictor.score(TEXTS).probabilities
    assert 0 < np.abs(found - expected).mean() < 0.1 * expected.std(axis=0).mean()
    alone = np.concatenate([predictor.score([text]).probabilities for text in TEXTS[:20]])
    assert np.median(np.abs(alone - found[:20])) < 1e-4


def test_the_check_counts_the_labels_that_fp32_would_change(harmed, caplog):
    predictor, texts = load(harmed), TEXTS[:30]
    pairs = zip(predictor.predict(texts), load(harmed, "fp32").predict(texts), strict=True)
    changed = sum(rough.label != exact.label for rough, exact in pairs)
    assert changed > 0
    assert (predictor.int8_check.checked, predictor.int8_check.changed) == (30, changed)
    assert f"int8 changed the label of {changed} of 30" in caplog.text


def test_an_evaluation_in_harmful_int8_says_so(cli, harmed, tmp_path):
    write_table(pa.table({"text": TEXTS, "label": ["COST", "OTHER"] * 100}), tmp_path / "items.csv")
    options = ["--model", harmed, "--precision", "int8", "--resamples", 200, "--out", tmp_path / "out"]
    assert "int8 changed the label" in cli("evaluate", tmp_path / "items.csv", *options).stderr
    assert "int8 changed the label" in json.loads((tmp_path / "out/metrics.json").read_text())["warnings"][0]


@pytest.mark.parametrize(("changed", "cautions"), [(0, False), (4, False), (5, True)])
def test_the_caution_begins_above_one_in_a_hundred(changed, cautions):
    assert bool(Int8Check(400, changed).caution) == cautions


@pytest.mark.parametrize("at_a_time", [1, 7, 5000])
def test_the_sample_is_a_small_share_and_then_ends(at_a_time):
    check = Int8Check()
    while check.offered < 10_000:
        rows = check.sample(at_a_time)
        check.add(len(set(rows) & set(range(at_a_time))), 0)
        assert check.checked == min(check.offered, 32 + check.offered // 16, 400)


def test_another_kind_of_encoder_is_refused(tmp_path):
    with pytest.raises(UserError, match="not electra"):
        load(tiny.model(tmp_path / "model", "evt", architecture="electra"))
