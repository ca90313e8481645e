import json

import pytest

from benchmarks.layouts import save_rows
from evtcefr.errors import UserError
from evtcefr.storage.locations import locate
from evtcefr.tables.inputs import Input
from evtcefr.tables.opening import read_table


def items(path, *columns, **options):
    return [
        tuple(row.values()) for row in read_table(Input(locate(path), **options)).select(columns).to_pylist()
    ]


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
    assert items(save_rows(tmp_path / "export.csv", rows), "export_tag", "stem", "text") == [
        ("Q1_1", "Maths - for me", "is fun - mostly."),
        ("Q1_2", "Maths - for me", "is hard."),
        ("why", None, "Why - briefly?"),
        ("Q3", None, "Your course"),
    ]


def test_a_question_with_a_column_for_each_answer_is_one_item(tmp_path):
    ids = [json.dumps({"ImportId": "QID1", "choiceId": choice}) for choice in "12"]
    rows = [["Q1_1", "Q1_2"], ["I like: - maths", "I like: - art"], ids]
    assert items(save_rows(tmp_path / "export.csv", rows), "text") == [("I like:",)]


def test_an_export_without_its_question_rows_is_a_table_of_responses(tmp_path):
    tags, _, _, response = zip(*EXPORT, strict=True)
    assert items(save_rows(tmp_path / "export.csv", [tags, response]), "why") == [("Because.",)]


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
        ["hard", "evt", "", "radio", "hard. {why:icons}", "maths"],
        ["sum", "evt", "", "calc", "Total", ""],
        ["age", "about", "", "text", "I am {years} old", ""],
        ["Total", "", "", "", "", ""],
    ]
    assert items(
        save_rows(tmp_path / "dictionary.csv", [header, *rows]), "field", "section", "stem", "text"
    ) == [
        ("fun", "Maths is…", "Maths is…", "fun."),
        ("hard", "Maths is…", "Maths is…", "hard."),
        ("age", None, None, "I am … old"),
    ]


def test_blank_labels_and_carried_statements_lose_no_item(tmp_path):
    def carried(number):
        return {"Choices": [], "DynamicChoices": {"Locator": f"q://QID{number}/ChoiceGroup/SelectedChoices"}}

    elements = [
        question(
            1, "Slider", "How hard is ${e://Field/subject} for you?", Choices={"1": {"Display": "&nbsp;"}}
        ),
        question(2, "MC", "Pick.", Choices={"1": {"Display": "art"}}),
        question(3, "Matrix", "I like", **carried(2) | {"Choices": {"1": {"Display": "sport"}}}),
        question(4, "Matrix", "I need", **carried(3)),
    ]
    (tmp_path / "survey.qsf").write_text(json.dumps({"SurveyElements": elements}))
    assert items(tmp_path / "survey.qsf", "stem", "text") == [
        (None, "How hard is … for you?"),
        (None, "Pick."),
        *((stem, text) for stem in ("I like", "I need") for text in ("art", "sport")),
    ]


@pytest.mark.parametrize("with_ids", [True, False])
@pytest.mark.parametrize("options", [{"text_column": "WHY"}, {"unit": "text"}, {"input_format": "responses"}])
def test_essays_in_an_export_are_its_responses(tmp_path, with_ids, options):
    tags, wordings, ids, response = zip(*EXPORT, strict=True)
    file = save_rows(tmp_path / "export.csv", [tags, wordings, *[map(json.dumps, ids)] * with_ids, response])
    assert items(file, "ResponseId", "why", **options) == [("R_1", "Because.")]
    assert len(items(file, "text", unit="text", input_format="questions")) == 4


def test_an_excel_export_in_spanish_gives_its_questions_and_no_timers(tmp_path):
    columns = [
        ("StartDate", "Fecha de inicio", "2025-02-01"),
        ("ResponseId", "ID de respuesta", "R_abc"),
        ("Q1_Page Submit", "Tiempo - Enviar página", 3),
        ("Q2_Operating System", "Metainformación - Sistema operativo", "Linux"),
        ("Q3_DO_1", "Orden de visualización", 1),
        ("SC0", "Puntuación", 1),
        ("SC1", "I am good at art.", 1),
        ("art_type", "Which art do you like?", 1),
    ]
    file = save_rows(tmp_path / "export.xlsx", zip(*columns, strict=True))
    assert items(file, "text") == [("I am good at art.",), ("Which art do you like?",)]


@pytest.mark.parametrize("stem", ["On a day-to-day basis:", "In my well-run class"])
def test_a_legacy_export_is_split_at_its_bare_hyphen(tmp_path, stem):
    wordings = ["ResponseID", f"{stem}-I feel self-assured.", f"{stem}-Art is fun.", "Timing-First Click"]
    file = save_rows(tmp_path / "export.csv", [["V1", "Q1_1", "Q1_2", "Q2_1"], wordings, ["R_1", 1, 2, 3]])
    assert items(file, "stem", "text") == [(stem, "I feel self-assured."), (stem, "Art is fun.")]


def test_a_google_form_has_its_items_in_the_header(tmp_path):
    header = [
        "Timestamp",
        "Email Address",
        "Art is… [fun [for me]]",
        "Art is… [hard]",
        "Say why you chose art.",
    ]
    file = save_rows(
        tmp_path / "form.csv", [header, ["1/2/2025", "a@b", "Agree", 2, "I like to draw a lot."]]
    )
    assert items(file, "stem", "text") == [
        ("Art is…", "fun [for me]"),
        ("Art is…", "hard"),
        (None, header[4]),
    ]
    assert items(file, header[4], unit="text") == [("I like to draw a lot.",)]


def test_a_coding_sheet_with_questions_for_names_is_no_form(tmp_path):
    header = ["stimulus", "Is it a reversed item?", "Which construct does it measure?"]
    file = save_rows(tmp_path / "sheet.csv", [header, ["I like to draw a lot.", "no", "IV"]])
    assert items(file, "stimulus") == [("I like to draw a lot.",)]


def test_surveymonkey_has_its_items_in_two_header_rows(tmp_path):
    rows = [
        ["Respondent ID", "Collector ID", "Art is", "", "Which do you use?", "", "Say why."],
        ["", "", "fun", "hard", "Ink", "Clay", "Open-Ended Response"],
        ["1", "5", "Agree", "Agree", "Ink", "Clay", "I like it."],
    ]
    file = save_rows(tmp_path / "monkey.csv", rows)
    expected = [("Art is", "fun"), ("Art is", "hard"), (None, "Which do you use?"), (None, "Say why.")]
    assert items(file, "stem", "text") == expected
    assert items(file, "Say why.", unit="text") == [("I like it.",)]
