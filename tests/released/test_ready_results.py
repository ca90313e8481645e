"""A ready model NAME@N never changes. make_ready.py pinned each one's results when it was released."""

import json
from pathlib import Path

import pytest

import evtcefr
from evtcefr.model_store.model_info import describe_model
from tests.released.predictions import assert_predicts

PINNED = json.loads(Path(__file__).with_name("ready.json").read_text())


def test_every_ready_model_is_pinned_and_keeps_its_fingerprint():
    names = [model.name for model in evtcefr.models() if model.is_packaged]
    found = {name: describe_model(name).fingerprint for name in names}
    assert found == {name: pinned["fingerprint"] for name, pinned in PINNED.items()}


@pytest.mark.ready_models
@pytest.mark.parametrize("name", PINNED)
def test_a_ready_model_gives_the_results_that_it_gave_when_released(name):
    results = PINNED[name]["results"]
    expected = [{key: each[key] for key in ("label", "probabilities", "score")} for each in results]
    assert_predicts(name, [each["text"] for each in results], expected, tolerance=1e-4)
