import pytest

from benchmarks.layouts import save_rows
from evtcefr.errors import UserError
from evtcefr.reading import Reading
from evtcefr.tasks import CEFR, EVT
from evtcefr.texts.texts import Texts

QUESTIONS = ["I enjoy reading and/or writing.", "Rule 2: why?", "Which of these do you use at home/school?"]
ESSAYS = ["I like my town because it is quiet.", "We went to the sea and it rained."]
FIRST, SECOND, THIRD = QUESTIONS
SYSTEM = {
    "_id": 7,
    "_uuid": "a-1",
    "_submission_time": "2025-03-01",
    "__version__": "v1",
    "meta/rootUuid": "u",
}
CHOICES = {f"{THIRD}/Radio/TV": 1, f"{THIRD}/Books": 0}
EXPORTS = {
    "Canvas": [
        *{"name": "Ann", "id": 7, "section": "English 2", "attempt": 1}.items(),
        *[(f"81: {FIRST}", "Agree"), ("1.0", 0), (f"82: {SECOND}", None), ("1.0", 0)],
        *[(f"83: {THIRD}", "Books"), ("0.5", 0), ("n correct", 0), ("n incorrect", 0), ("score", 0)],
    ],
    "Canvas's new quizzes": [
        ("Name", "Ann"),
        *(
            column
            for question, answer in zip(QUESTIONS, ["Agree", None, "Books"], strict=True)
            for column in {"ItemID": 1, "ItemType": "a", question: answer, "EarnedPoints": 0}.items()
        ),
        ("OverallScore", 0),
    ],
    "KoBo": [
        *({"start": "9:00", FIRST: "Agree", SECOND: None, THIRD: "Radio/TV"} | CHOICES | SYSTEM).items()
    ],
    "KoBo with choices only": [*({"end": "9:00", FIRST: 1, SECOND: None} | CHOICES | SYSTEM).items()],
}


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("above", [[], [["Spring survey"], []]])
@pytest.mark.parametrize("tool", EXPORTS)
def test_an_export_gives_each_question_once_or_else_its_essays(tmp_path, caplog, tool, name, above):
    caplog.set_level("WARNING", "evtcefr")
    header, answers = zip(*EXPORTS[tool], strict=True)
    rows = [[essay if answer is None else answer for answer in answers] for essay in ESSAYS]
    file = save_rows(tmp_path / name, [*above, header, *rows], ";")
    assert Texts(file, Reading(), EVT).as_read() == QUESTIONS
    assert Texts(file, Reading(), CEFR).as_read() == ESSAYS
    assert not caplog.messages


def test_a_column_called_text_that_holds_numbers_is_read_only_if_it_is_named(tmp_path):
    file = save_rows(tmp_path / "a.csv", [["text", "scale"], [1, "a"], [2, "b"]])
    with pytest.raises(UserError, match="holds codes or numbers"):
        Texts(file, Reading(), CEFR).as_read()
    assert Texts(file, Reading(text_column="text"), CEFR).as_read() == ["1", "2"]
