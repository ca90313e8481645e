import pyarrow as pa
import pytest

from evtcefr.errors import UserError
from evtcefr.storage.locations import locate
from evtcefr.tables.columns import named_column
from evtcefr.tables.inputs import Input
from evtcefr.tables.rows import Rows
from evtcefr.tables.text_column import find_text_column
from evtcefr.tasks import CEFR, EVT
from evtcefr.tasks.labels import MISSING, find_label_column, parse_labels

TEXTS = ["Physics is fun for me.", "I can solve hard problems.", "We went to the lake."]
OTHERS = ["Is it so for you?", "Tell us about a trip.", "What do you like most?"]
CODES, PROMPT, WORDS = ["PH1", "ph_b", "Item 3"], ["Describe your town."] * 3, ["boring", "fun", "useful"]


def text_column(columns, unit="item", **options):
    return find_text_column(pa.table(columns), Input(locate("items.xlsx"), unit=unit, **options))


def label_column(columns, task=EVT):
    return find_label_column(task, pa.table(columns), Input(locate("a.csv")))


@pytest.mark.parametrize(
    ("columns", "unit", "found"),
    [
        ({"id": CODES, "TEXT": TEXTS}, "item", "TEXT"),
        ({"Scale": OTHERS, "Item text": WORDS}, "item", "Item text"),
        ({"question": OTHERS, "essay": TEXTS}, "text", "essay"),
        ({"Item": CODES, "Description": TEXTS, "Notes": OTHERS}, "item", "Description"),
        ({"Item": [1, 2, 3], "Wording": TEXTS}, "item", "Wording"),
        ({"text": PROMPT, "response": TEXTS}, "text", "response"),
        ({"question": PROMPT, "submission": TEXTS}, "text", "submission"),
        ({"question": OTHERS, "answer": TEXTS}, "text", "answer"),
        ({"essay": ["yes", "no", "late"], "work": TEXTS}, "text", "work"),
        ({"item": PROMPT, "rating": [1, 2, 3]}, "item", "item"),
        ({"Timestamp": CODES, "Describe your town.": TEXTS}, "text", "Describe your town."),
        ({"id": CODES, "stimulus": TEXTS}, "item", "stimulus"),
    ],
)
def test_the_text_column_is_found_by_name_and_content_and_is_named(columns, unit, found, caplog):
    caplog.set_level("INFO", "evtcefr")
    assert text_column(columns, unit) == found
    assert f'Taking the texts from column "{found}"' in caplog.text


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (
            {"a": TEXTS, "b": OTHERS},
            r"no obvious text column\. Its columns are: a, b\. Name one with `text_c",
        ),
        ({"text": TEXTS, "essay": OTHERS}, r"several possible text columns \(text, essay\)"),
        ({"I like maths very much.": TEXTS, "anna": WORDS}, "`header_row=0`"),
        ({"Item": CODES, "Comment": TEXTS}, 'Column "Item" holds codes'),
        ({"item": PROMPT, "why": TEXTS}, 'Column "item" repeats'),
        ({"item": WORDS, "lead": TEXTS}, 'Column "item" holds no sentences'),
    ],
)
def test_an_unclear_text_column_is_asked_for(columns, message):
    with pytest.raises(UserError, match=message):
        text_column(columns)


def test_a_column_with_another_role_is_no_rival():
    assert text_column({"item": WORDS, "lead": TEXTS}, stem_column="lead") == "item"


def test_a_named_column_may_differ_in_case_and_spacing_only():
    assert named_column(["Learner ID"], "learner_id", named_by="by", source="a.csv") == "Learner ID"
    assert named_column(["Id", "ID"], "ID", named_by="by", source="a.csv") == "ID"
    with pytest.raises(UserError, match='several columns like "id"'):
        named_column(["Id", "ID"], "id", named_by="by", source="a.csv")
    with pytest.raises(UserError) as refusal:
        text_column({"Scale": CODES, "Item text": TEXTS, "Source": WORDS}, text_column="txt")
    assert str(refusal.value) == (
        'items.xlsx has no column "txt". Its columns are: Scale, Item text, Source. '
        "Name one with `text_column`."
    )


def test_a_models_own_labels_are_never_taken_for_the_reference():
    assert label_column({"evt_label": ["COST"], "human_coder": ["CO"]}) == "human_coder"
    with pytest.raises(UserError, match="no obvious label column"):
        label_column({"text": ["a"], "evt_label": ["COST"]})


@pytest.mark.parametrize("other", ["category", "label", "level"])
def test_the_label_column_is_one_that_holds_labels(other):
    assert label_column({other: ["learner"], "CEFR level": ["B2"]}, CEFR) == "CEFR level"


def test_labels_are_understood_as_public_corpora_spell_them():
    spellings = ["A2.ii", "a2.I", "B1_2", "A2_0", "B2.1+", "C1 ii", '["C2"]', "['A1']", "[]"]
    assert parse_labels(CEFR, pa.array(spellings), column="c").tolist() == [1, 1, 2, 1, 3, 4, 5, 0, MISSING]
    for between_two in ("B1-2", "A2/B1", "B12", '["A1", "A2"]'):
        with pytest.raises(UserError, match='Column "Mine" has unknown labels'):
            parse_labels(CEFR, pa.array([between_two]), column="Mine")


def test_a_list_of_one_label_is_that_label():
    rows = Rows.of(pa.table({"label": [["COST"], [], None]}))
    assert rows.select(["label"])["label"].to_pylist() == ["COST", None, None]
