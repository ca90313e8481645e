"""Compare what a model predicts today with what a release recorded."""

import json
from dataclasses import asdict

import pytest

import evtcefr


def assert_predicts(model, texts, expected, *, tolerance=1e-5):
    found = [asdict(each) for each in evtcefr.load(model, "fp32", "cpu").predict(texts)]
    for now, then in zip(json.loads(json.dumps(found)), expected, strict=True):
        for name, value in then.items():
            is_number = name in ("confidence", "probabilities", "score")
            assert now[name] == (pytest.approx(value, abs=tolerance) if is_number else value)
