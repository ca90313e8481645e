import pyarrow as pa
import pytest

import evtcefr
from evtcefr.inference.columns import texts_of
from evtcefr.tables.reading import read_table
from evtcefr.tasks import CEFR, EVT

ITEM = "I do not enjoy maths."
BEFORE = (
    "",
    "1. ",
    "12) ",
    "(3) ",
    "4.",
    "Q4: ",
    "Q4_2. ",
    "EV3 - ",
    "a) ",
    "b. ",
    "Item 5: ",
    "7 ",
    "• ",
    "*",
)
AFTER = (
    "",
    " (R)",
    "(r)",
    " [R]",
    " ®",
    " (reversed)",
    " (Reverse-coded)",
    " (rev.)",
    " (−)",
    "*",
    " (R) \n",
)


def test_numbers_marks_and_letter_case_change_nothing(evt_model):
    marked = [before + ITEM + after for before in BEFORE for after in AFTER]
    marked += ["I do not enjoy maths (R).", f"2. (R) {ITEM}"]
    assert {EVT.wording(each) for each in marked} == {ITEM}
    plain, *others = evtcefr.load(evt_model, "fp32").predict([ITEM, *map(str.lower, marked), ITEM.upper()])
    assert all(each.probabilities == pytest.approx(plain.probabilities, abs=1e-5) for each in others)


@pytest.mark.parametrize(
    "text",
    [
        "3 hours of homework is too much.",
        "2.5 hours a day is enough.",
        "8:30 is too early for maths.",
        "10 - 15 pages are too many.",
        "5 Years from now I will use this.",
        "I expect an A*.",
        "My password is " + "*" * 47 + "x",  # a repeat within a repeat would take years on this
        "3D modelling is fun.",
        "COVID-19 made school harder.",
        "I enjoy programming in R",
        "e.g. fractions are easy for me",
        "... because it is fun.",
        "12. (R)",
    ],
)
def test_what_only_looks_like_a_marking_stays(text):
    assert EVT.wording(text) == text


def test_no_starter_item_loses_a_word():
    texts = read_table(EVT.folder / "starter")["text"].to_pylist()
    assert [text for text in texts if EVT.wording(text) != text] == []


def test_an_item_loses_its_number_before_it_joins_its_stem():
    table = pa.table({"stem": ["Q2. I study ..."], "item": ["a) because it is fun. (R)"]})
    assert texts_of(table, "item", "stem", EVT.wording) == ["I study ... because it is fun."]


def test_a_learners_text_is_read_as_it_is():
    assert CEFR.wording("1. First I get up. (R) ") == "1. First I get up. (R) "
