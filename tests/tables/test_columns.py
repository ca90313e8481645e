import pytest

from evtcefr.errors import UserError
from evtcefr.tables.columns import label_column, named_column, text_column


@pytest.mark.parametrize(
    ("names", "found"),
    [(["id", "TEXT"], "TEXT"), (["Scale", "Item text"], "Item text"), (["question", "essay"], "essay")],
)
def test_the_obvious_text_column_is_taken_and_named(names, found, caplog):
    caplog.set_level("INFO", "evtcefr")
    assert text_column(names, None, source="a.csv") == found
    assert f'"{found}"' in caplog.text


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (
            ["id", "stimulus"],
            r"no obvious text column\. Its columns are: id, stimulus\. Name one with --text-c",
        ),
        (["text", "essay"], r"several possible text columns \(text, essay\)"),
        (["I like maths very much.", "A1"], "add a header row"),
    ],
)
def test_no_text_column_is_guessed(names, message):
    with pytest.raises(UserError, match=message):
        text_column(names, None, source="a.csv")


def test_a_named_column_may_differ_in_case_and_spacing_only():
    assert named_column(["Learner ID"], "learner_id", flag="--by", source="a.csv") == "Learner ID"
    assert named_column(["Id", "ID"], "ID", flag="--by", source="a.csv") == "ID"
    with pytest.raises(UserError, match='several columns like "id"'):
        named_column(["Id", "ID"], "id", flag="--by", source="a.csv")
    with pytest.raises(UserError) as refusal:
        text_column(["Scale", "Item text", "Source"], "txt", source="items.xlsx")
    assert str(refusal.value) == (
        'items.xlsx has no column "txt". Its columns are: Scale, Item text, Source. '
        "Name one with --text-column."
    )


def test_a_models_own_labels_are_never_taken_for_the_reference():
    assert label_column(["evt_label", "human_coder"], None, source="a.csv") == "human_coder"
    with pytest.raises(UserError, match="no obvious label column"):
        label_column(["text", "evt_label"], None, source="a.csv")
