import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import evtcefr
from evtcefr.tasks import CEFR
from evtcefr.tasks.cefr.measures import measures_of
from tests.analysis.corpora import with_columns


def test_each_student_gets_a_row_and_a_page_of_their_own(tmp_path):
    probabilities = [np.eye(6)[2], [0, 0, 0.52, 0.48, 0, 0], np.eye(6)[5], np.eye(6)[1], np.eye(6)[3]]
    frame = pd.DataFrame(
        {"Name": ["Ann", "<b>Bo</b>", "Cy", "Di", "di"], "set": "7b", "text": "I run. We run far."}
    )
    frame = with_columns(CEFR, frame, probabilities).assign(
        cefr_flags=["windowed", "", "not_english", "", ""]
    )
    found = evtcefr.rate(frame, out=tmp_path)

    students = found.tables["students"].to_pydict()
    assert students["standing"] == ["B1", "high B1", None, "B1"]
    assert students["range"] == ["A2–B2", "B1–B2", None, "A2–B2"]
    assert students["close_call"] == [False, True, None, False]
    assert students["set"] == ["7b"] * 4
    assert found.figures["levels"] == dict.fromkeys(CEFR.labels, 0) | {"B1": 3}
    assert found.tables["texts"]["level"].to_pylist()[3:] == ["A2", "B2"]
    ann, bo, cy, _ = (
        each.get_text()
        for each in BeautifulSoup((tmp_path / "students.html").read_bytes(), "html.parser")("article")
    )
    assert "connected text on familiar topics" in ann
    assert "Bo" not in ann
    assert "<b>Bo</b>" in bo
    assert "close call" in bo
    assert "does not look like English" in cy
    assert "C2" not in cy


def test_a_class_in_which_nothing_can_be_rated_still_gets_its_report(tmp_path):
    frame = with_columns(CEFR, pd.DataFrame({"text": ["Hi"]}), np.eye(6)[:1]).assign(cefr_flags="short")
    assert evtcefr.rate(frame, out=tmp_path).figures["middle"] is None


def test_measures_are_those_counted_by_hand():
    assert measures_of("Mr. Lee doesn't run. He is well-known!") == (7, None, 3.5)
    assert measures_of(" ") == (0, None, None)
    words = np.random.default_rng(0).choice([f"w{each}" for each in range(60)], 130)
    windows = [len(set(words[start : start + 50])) for start in range(81)]
    assert measures_of(" ".join(words)).variety == pytest.approx(np.mean(windows))
