"""Data frames in and out, and explanations."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.special import logit

import evtcefr
from evtcefr.errors import UserError
from tests import tiny

COLUMNS = {"id": [3, 1, 2], "text": [*tiny.sentences(2), None]}


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_any_frame_is_a_source_and_comes_back_as_its_own_kind(kind, evt_model, tmp_path):
    frame, model = kind(COLUMNS), evtcefr.load(evt_model, "fp32")
    expected = [each.label for each in model.predict(COLUMNS["text"])]
    labelled = model.label(frame)
    assert type(labelled) is type(frame)
    assert pa.table(labelled)["evt_label"].to_pylist() == expected
    assert [each.label for each in model.predict(frame)] == expected
    summary = evtcefr.label(frame, model=evt_model, out=tmp_path / "out.csv")
    assert summary.rows == 3
    for result in (summary, model.predict(frame), evtcefr.coverage(labelled, out=tmp_path / "coverage")):
        assert "<table" in result._repr_html_().replace("&lt;", "<")


def test_a_pandas_frame_keeps_its_index(evt_model):
    frame = pd.DataFrame(COLUMNS, index=["b", "a", "b"])
    pd.testing.assert_frame_equal(evtcefr.load(evt_model).label(frame)[["id", "text"]], frame)


def test_a_words_weight_is_what_the_label_loses_without_it(evt_model, cefr_model):
    model, words = evtcefr.load(evt_model, "fp32"), ["i", "enjoy", "biology"]
    found, empty = model.predict([" ".join(words), ""], threshold=0.001, explain=True)

    def lead(text):
        scores = model.predict([text])[0].probabilities
        return logit(scores.pop(found.label)) - logit(max(scores.values()))

    expected = [lead(" ".join(words)) - lead(" ".join(np.delete(words, place))) for place in range(3)]
    assert [each.weight for each in found.explanation.words] == pytest.approx(expected, abs=2e-3)
    assert np.ptp(expected) > 0.01
    assert empty.explanation is None
    with pytest.raises(UserError, match="Only items"):
        evtcefr.load(cefr_model).predict(["An essay."], explain=True)
