import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import evtcefr
from benchmarks import quality
from evtcefr.tables.opening import read_table
from evtcefr.tasks import EVT
from evtcefr.tasks.evt.preamble import without_preamble, without_preambles
from tests import tiny

LONG = (
    "Shade ONE bubble in every row to show how far the following habits and feelings are typical of you this "
    "term. Nobody will see your answers."
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{LONG} Taking good notes", "Taking good notes"),
        ("Use this scale (1 = never. 5 = always). Please be honest: Maths is fun.", "Maths is fun."),
        ("Tick one box in each row. Maths is hard. It takes ages.", "Maths is hard. It takes ages."),
        (
            "Please answer every question. How much strain does each put on you? Mark one box. Oral exams",
            "How much strain does each put on you? Oral exams",
        ),
        ("Tick one box. Your teacher will not see it. Maths is fun.", "Maths is fun."),
        ("I am going to read you some statements. Please use this card. I like art.", "I like art."),
        ("Answer every question, whether or not it seems to fit. I like art.", "I like art."),
        (
            "Please tick one box. Imagine that you fail. How bad is it?",
            "Imagine that you fail. How bad is it?",
        ),
        ("Choose one option below. For me, reading is: dull", "For me, reading is: dull"),
    ],
)
def test_directions_go_and_what_is_asked_stays(text, expected):
    assert without_preamble(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "I answer every question on the sheet. Then I check my answers.",
        "You have a test tomorrow. It will go well.",
        "Maths is fun. Please circle one number. Thank you.",
        "Maths is fun. Please tick one box. (1 = no, 5 = yes)",
        "Rate how tiring you find each of the following, please: Answering questions in class",
    ],
)
def test_an_item_that_only_sounds_like_directions_is_kept(text):
    assert without_preamble(text) == text


def test_no_starter_item_changes():
    texts = EVT.wordings(read_table(EVT.folder / "starter")["text"].combine_chunks().cast(pa.large_string()))
    assert without_preambles(texts).passages == texts


def test_every_stem_that_asks_for_a_construct_keeps_its_question():
    lines = Path(quality.__file__).with_name("telling_stems.txt").read_text("utf-8").splitlines()
    stems = [line.split("\t") for line in lines]
    assert all(words in without_preamble(EVT.wording("Solving equations", stem)) for stem, words in stems)


def test_a_new_model_reads_past_directions(tmp_path):
    model, item = tiny.model(tmp_path / "model", "evt"), tiny.sentences(1)[0]
    assert json.loads((model / "config.json").read_text())["skips_preamble"]
    plain, directed = evtcefr.load(model).score([item, f"{LONG} {item}"]).probabilities
    np.testing.assert_allclose(directed, plain, atol=1e-6)
