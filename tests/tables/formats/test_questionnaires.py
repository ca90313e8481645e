import csv
import json

import pytest

from evtcefr.errors import UserError
from evtcefr.tables.reading import read_table


def items(path, *columns):
    return [tuple(row.values()) for row in read_table(path).select(columns).to_pylist()]


def saved(path, rows):
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows(rows)
    return path


def question(number, kind, text, **more):
    payload = {"QuestionID": f"QID{number}", "DataExportTag": f"Q{number}", "QuestionType": kind}
    return {"Element": "SQ", "Payload": {**payload, "QuestionText": text, **more}}


def block(kind, *numbers):
    entries = [{"Type": "Question", "QuestionID": f"QID{number}"} for number in numbers]
    return {"Type": kind, "Description": "Motivation", "BlockElements": [*entries, {"Type": "Page Break"}]}


@pytest.mark.parametrize("keyed", [False, True])
def test_a_survey_gives_statements_with_their_stem_and_no_trash(tmp_path, keyed):
    blocks = [block("Default", 4, 2, 1), block("Trash", 3)]
    statements = {"1": {"Display": "is <b>use</b>ful."}, "2": {"Display": "is fun&nbsp;&amp; easy."}}
    elements = [
        {"Element": "BL", "Payload": dict(zip("37", blocks, strict=True)) if keyed else blocks},
        question(1, "MC", "<style>p {}</style><p>Is 1 &lt; 2?</p><p>Say<br>so.</p>", Choices=statements),
        question(2, "Matrix", "Maths…", Choices=statements, ChoiceOrder=[2, "1"], ChoiceDataExportTags=False),
        question(3, "TE", "Trashed"),
        question(4, "DB", "Welcome!"),
    ]
    (tmp_path / "survey.qsf").write_text(json.dumps({"SurveyElements": elements}))
    assert items(tmp_path / "survey.qsf", "export_tag", "stem", "text") == [
        ("Q2_2", "Maths…", "is fun & easy."),
        ("Q2_1", "Maths…", "is useful."),
        ("Q1", None, "Is 1 < 2? Say so."),
    ]


def test_other_json_is_not_a_survey(tmp_path):
    (tmp_path / "survey.qsf").write_text("[1]")
    with pytest.raises(UserError, match="not a Qualtrics survey"):
        read_table(tmp_path / "survey.qsf")


EXPORT = [
    ("ResponseId", "Response ID", {"ImportId": "_recordId"}, "R_1"),
    ("Q1_1", "Maths - for me - is fun - mostly.", {"ImportId": "QID1_1"}, "5"),
    ("Q1_2", "Maths - for me - is hard.", {"ImportId": "QID1_2"}, "2"),
    ("why", "Why - briefly?", {"ImportId": "QID2_TEXT"}, "Because."),
    ("Q3", "Your course - Selected Choice", {"ImportId": "QID3"}, "1"),
    ("Q3_4_TEXT", "Your course - Other - Text", {"ImportId": "QID3_4_TEXT"}, ""),
    ("wave", "wave", {"ImportId": "wave"}, "2"),
]


@pytest.mark.parametrize("with_ids", [True, False])
def test_an_export_gives_its_question_row(tmp_path, with_ids):
    tags, wordings, ids, response = zip(*EXPORT, strict=True)
    rows = [tags, wordings, *([map(json.dumps, ids)] if with_ids else []), response]
    assert items(saved(tmp_path / "export.csv", rows), "export_tag", "stem", "text") == [
        ("Q1_1", "Maths - for me", "is fun - mostly."),
        ("Q1_2", "Maths - for me", "is hard."),
        ("why", None, "Why - briefly?"),
        ("Q3", None, "Your course"),
    ]


def test_a_question_with_a_column_for_each_answer_is_one_item(tmp_path):
    ids = [json.dumps({"ImportId": "QID1", "choiceId": choice}) for choice in "12"]
    rows = [["Q1_1", "Q1_2"], ["I like: - maths", "I like: - art"], ids]
    assert items(saved(tmp_path / "export.csv", rows), "text") == [("I like:",)]


def test_an_export_without_its_question_rows_is_a_table_of_responses(tmp_path):
    tags, _, _, response = zip(*EXPORT, strict=True)
    assert items(saved(tmp_path / "export.csv", [tags, response]), "why") == [("Because.",)]


@pytest.mark.parametrize(
    "header",
    [
        [
            "Variable / Field Name",
            "Form Name",
            "Section Header",
            "Field Type",
            "Field Label",
            "Matrix Group Name",
        ],
        ["field_name", "form_name", "section_header", "field_type", "field_label", "matrix_group_name"],
    ],
)
def test_a_redcap_dictionary_gives_the_fields_that_people_answer(tmp_path, header):
    rows = [
        ["intro", "evt", "", "descriptive", "Welcome", ""],
        ["fun", "evt", "<i>Maths</i> is…", "radio", "<div>fun.</div>", "maths"],
        ["hard", "evt", "", "radio", "hard.", "maths"],
        ["sum", "evt", "", "calc", "Total", ""],
        ["age", "about", "", "text", "Age", ""],
        ["Total", "", "", "", "", ""],
    ]
    assert items(saved(tmp_path / "dictionary.csv", [header, *rows]), "field", "section", "stem", "text") == [
        ("fun", "Maths is…", "Maths is…", "fun."),
        ("hard", "Maths is…", "Maths is…", "hard."),
        ("age", None, None, "Age"),
    ]
