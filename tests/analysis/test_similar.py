"""`similar` follows an item's wording, and not its subject."""

import pandas as pd
import pytest

import evtcefr
from evtcefr.analysis.similar.subjects import listed, without_subjects

CHANCES = {"chemistry": 0.9, "class": 1.0, "art": 1.0, "violin": 0.8, "playing": 0.3, "adore": 0.1}


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        ("I adore my Chemistry class.", "I adore this activity."),
        ("Chemistry and art are fun", "this activity are fun"),
        ("I like playing the violin.", "I like this activity."),
        ("I like playing.", "I like playing."),
        ("I am good at <chemistry>, unlike art.", "I am good at this activity, unlike it."),
        ("Chemistry class", "Chemistry class"),
        ("I am smart.", "I am smart."),
    ],
)
def test_a_subject_is_replaced_whole(item, expected):
    assert without_subjects(item, CHANCES) == expected


def test_no_word_is_an_example_of_both_kinds():
    assert not set(listed("subject_words")) & set(listed("wording_words"))


@pytest.mark.ready_models
def test_an_adapted_item_is_found_and_another_construct_on_its_subject_is_not(tmp_path):
    items = {
        "source": "Being skilled at glassblowing matters a lot to me.",
        "adapted": "Being skilled at Icelandic matters a lot to me.",
        "copy": "Being skilled at Icelandic matters a lot to me",
        "cost": "Icelandic leaves me exhausted.",
        "paraphrase": "I am worn out by Icelandic.",
        "interest": "I never get bored in Icelandic.",
    }
    assert not {"glassblowing", "icelandic"} & set(listed("subject_words"))
    found = evtcefr.similar(pd.DataFrame({"id": items.keys(), "text": items.values()}), out=tmp_path)
    first, *others = [(row["id_1"], row["id_2"]) for row in found.tables["pairs"].to_pylist()]
    assert first == ("adapted", "copy")
    assert set(others) == {("source", "adapted"), ("source", "copy"), ("cost", "paraphrase")}
