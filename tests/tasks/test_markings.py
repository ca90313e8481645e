import random

import pyarrow as pa
import pytest

import evtcefr
from evtcefr.model_store.seen import Seen
from evtcefr.tables.opening import read_table
from evtcefr.tasks import CEFR, EVT
from evtcefr.texts.columns import TextColumns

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
    "ST29Q01 ",
    "ST029Q01TA: ",
    "BSBM17A\t",
    "[SE_3] ",
    "mot_int_2r ",
    "EV3 ",
    "IMI-12. ",
    "Q7.2 ",
    "1. 2. Q3 a) ",
    "How much do you agree with the following statements? ",
    "Q5 To what extent do you agree or disagree with these statements about your maths lessons? - ",
    "Think about this course. Please tick one box in each row: 3. ",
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
        "E. coli experiments are fun.",
        "e. coli experiments are fun.",
        "S. aureus and C. albicans fascinate me.",
        "B. F. Skinner is interesting.",
        "CS101 is useful for my career.",
        "B2 English is enough for my job.",
        "CO2 experiments are fun.",
        "H2SO4 frightens me.",
        "Maths is… useful.",
        "How confident are you about the following statements? Solving equations",
        "How much do you look forward to the following? Running",
        "To what extent do you agree that science is: useful",
        "How well does the word organised describe you? (1 = not at all)",
        "How much do you agree with the following statements?",
    ],
)
def test_what_only_looks_like_a_marking_stays(text):
    assert EVT.wording(text) == text


def test_no_starter_item_loses_a_word():
    texts = read_table(EVT.folder / "starter")["text"].to_pylist()
    assert [text for text in texts if EVT.wording(text) != text] == []


def test_an_item_loses_its_number_before_it_joins_its_stem():
    table = pa.table({"stem": ["Q2. I study ..."], "item": ["a) because it is fun. (R)"]})
    assert TextColumns("item", "stem").texts_in(table, EVT.wording) == ["I study ... because it is fun."]


@pytest.mark.parametrize(
    ("stem", "expected"),
    [
        ("Please indicate how much you agree with each statement", "boring"),
        ("How true is each of these for you? (Tick one box.)", "boring"),
        ("How much do you agree? Maths is…", "Maths is… boring"),
        ("How often are your lessons:", "How often are your lessons: boring"),
    ],
)
def test_a_stem_is_read_as_far_as_it_has_content(stem, expected):
    assert EVT.wording("2. boring", stem) == expected


def test_the_wording_of_a_wording_is_the_same():
    rng = random.Random(0)
    pieces = [*BEFORE, *AFTER, ITEM, "E. coli ", "Maths is… ", "(a) ", "A*", "7", "\n"]
    for _ in range(3000):
        once = EVT.wording("".join(rng.choices(pieces, k=rng.randint(1, 6))))
        assert EVT.wording(once) == once


def test_a_model_knows_its_training_items_as_the_first_release_read_them():
    table = pa.table({"item": ["ST29Q01 I like maths.", "E. coli is fun.", "I like art."]})
    seen = Seen.of(["ST29Q01 I like maths.", "coli is fun."], {})
    assert TextColumns("item").were_seen(table, EVT, seen).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("item", "flags"),
    [
        ("Mathematik macht mir Spaß.", ("not_english",)),
        ("Me gusta resolver problemas.", ("not_english",)),
        ("Wiskunde is voor mij een belangrijk vak in de toekomst.", ("not_english",)),
        ("Ich bin in Mathe so gut wie die anderen.", ("not_english",)),
        ("I compiti a casa mi portano via troppo tempo.", ("not_english",)),
        ("Jeg er god til at regne i hovedet.", ("not_english",)),
        ("数学は楽しい。", ("not_english",)),
        ("Maths is fun.", ()),
        ("Dislike loud music.", ()),
        ("useful", ()),
    ],
)
def test_an_item_in_another_language_is_flagged(item, flags):
    assert EVT.flags([item]) == [flags]


def test_a_learners_text_is_read_as_it_is():
    assert CEFR.wording("1. First I get up. (R) ") == "1. First I get up. (R) "


def test_a_column_of_items_gets_the_wording_of_each():
    rng = random.Random(0)
    pieces = [
        "I",
        "like",
        "Maths",
        "E.",
        "a)",
        "item",
        "3",
        "Q2.",
        "mot_1",
        "(R)",
        "*",
        "-",
        "AGREE",
        "é",
        "self-made",
    ]
    pieces += [
        "Please rate the following statements.",
        "How true is this for you?",
        "Think about art.",
        " ",
        "®",
    ]
    items = [
        " ".join(rng.choices(pieces, k=rng.randint(0, 5))) + rng.choice(["", ".", "”"]) for _ in range(5000)
    ]
    assert EVT.wordings(pa.array(items, pa.large_string())).to_pylist() == list(map(EVT.wording, items))
