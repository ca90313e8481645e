import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import evtcefr
from evtcefr.analysis.rate.prompts import without_prompt
from evtcefr.analysis.rate.sharing import sharers
from evtcefr.tasks import CEFR
from evtcefr.tasks.cefr.measures import measures_of
from tests import tiny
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
    assert "I run. We run far." in bo
    assert "What B2 asks" in bo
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


PROMPT = "Should schools begin later in the day? Give reasons for your answer, with examples."


@pytest.mark.parametrize(
    ("written", "rated"),
    [
        (f"{PROMPT}\n\nYes, I am tired.", "Yes, I am tired."),
        ("SHOULD SCHOOLS BEGIN LATER IN THE DAY\r\nYes, I am tired.", "Yes, I am tired."),
        ("Never. Give reasons for your answer with examples please. I like sun.", "Never.  I like sun."),
        (" I think schools should begin later in the day, as we are tired.", None),
        (PROMPT, ""),
    ],
)
def test_a_prompts_sentences_are_taken_out_and_an_echo_of_them_stays(written, rated):
    assert without_prompt(written, PROMPT) == (written if rated is None else rated)


@pytest.mark.parametrize("seed", range(3))
def test_a_long_passage_is_found_in_both_essays_unless_it_is_the_prompts_or_the_students_own(seed):
    rng = np.random.default_rng(seed)

    def words(count):
        return " ".join(rng.choice(tiny.WORDS, count))

    passage, phrase, quoted, draft = words(45), words(25), words(60), words(100)
    parts = [passage, phrase, quoted, draft, phrase, quoted, draft, passage.upper(), ""]
    texts = [f"{words(40)} {part}. {words(40)}" for part in parts]
    found = sharers([*texts, ""], [quoted] * 10, np.array([0, 1, 2, 3, 4, 5, 3, 6, 7, 8]))
    assert found == [[7], [], [], [], [], [], [], [0], [], []]


def test_flags_are_for_the_teacher_and_stay_off_the_students_pages(tmp_path):
    copied, *others = (" ".join(tiny.sentences(12, seed=seed)) for seed in range(3))
    frame = pd.DataFrame({"name": ["Ann", "Bo", "Cy", "Di"], "text": [copied, others[0], copied, others[1]]})
    frame = with_columns(CEFR, frame, np.eye(6)[[2] * 4]).assign(cefr_flags=["", "padding", "", "windowed"])
    found = evtcefr.rate(frame, out=tmp_path)
    students = found.tables["students"].to_pydict()
    assert students["flags"] == ["shared", "padding", "shared", "windowed"]
    assert students["shares_with"] == ["Cy", "", "Ann", ""]
    report, pages = found.report.read_bytes().decode(), (tmp_path / "students.html").read_text()
    for words in ("shares long passages with the writing of Cy", "stock phrases"):
        assert words in report
        assert words not in pages
