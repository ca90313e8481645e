"""What stands around items: scales, stems, choices and numbers. Wordings are model-written."""

import docx
import pandas as pd
import pyreadstat
import pytest
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from benchmarks.quality.extraction import matches, verdicts
from evtcefr.errors import UserError
from evtcefr.storage.locations import locate
from evtcefr.tables.formats import workbook
from evtcefr.tables.inputs import Input
from evtcefr.tables.listing import list_files
from evtcefr.tables.readers import find_items
from tests import workbooks

POINTS = ["1", "2", "3", "4"]
STATEMENTS = ["I enjoy drawing maps.", "Maps are easy to read.", "I need maps for my job.", "Maps bore me."]
NUMBERED = [f"{number}. {text}" for number, text in enumerate(STATEMENTS, 1)]
STYLES = getSampleStyleSheet()


def items(file, *columns, **options):
    (found,) = list_files(Input(locate(file), **options), as_questionnaires=True)
    rows = [tuple(row.values()) for row in find_items(found).select(columns).to_pylist()]
    return rows if len(columns) > 1 else [row[0] for row in rows]


def save_word(file, parts):
    document = docx.Document()
    for part in parts:
        if isinstance(part, list):
            table = document.add_table(0, len(part[0]))
            for row in part:
                for cell, text in zip(table.add_row().cells, row, strict=True):
                    cell.text = text
        else:
            document.add_paragraph(part.lstrip("# "), "Heading 2" if part[0] == "#" else None)
    document.save(file)


def save_pdf(file, parts):
    def drawn(part):
        if isinstance(part, list):
            return Table(part, style=[("GRID", (0, 0), (-1, -1), 0.5, "black")], hAlign="LEFT", spaceBefore=9)
        style = STYLES["Heading2" if part[0] == "#" else "BodyText"].clone("spaced", spaceBefore=12)
        return Paragraph(part.lstrip("# "), style)

    SimpleDocTemplate(str(file)).build(list(map(drawn, parts)))


@pytest.fixture(params=[("a.docx", save_word), ("a.pdf", save_pdf)], ids=["Word", "PDF"])
def document(request, tmp_path):
    """Saves paragraphs, headings that begin with #, and tables."""
    name, save = request.param

    def saved(*parts):
        save(tmp_path / name, parts)
        return tmp_path / name

    return saved


def test_a_whole_survey_gives_its_items_alone(document):
    header = ["", "Statement", "Never", "Rarely", "Often", "Always"]
    file = document(
        *["# Geography Survey", "This survey takes ten minutes.", "Your teacher will not see it."],
        *["You may stop at any time.", "• I have read the information sheet and agree to take part."],
        *["# Instructions", "1. Use a blue pen.", "2. Do not fold the sheet."],
        *["# Part A: About you", "School: ________", "1. Are you a girl or a boy?", "• Girl", "• Boy"],
        *[
            "2. Do you have a desk of your own?",
            "• Yes",
            "• No",
            "3. Type of school",
            "1. State",
            "2. Private",
        ],
        *["# Part B: Interest (2 items)", "4. How much do you agree with these statements?"],
        [header, ["a)", STATEMENTS[0], *POINTS], ["b)", STATEMENTS[3], *POINTS]],
        *["# Part C: Utility value", "5. I study maps because…", "Tick one box in each row."],
        [header, ["a)", "they help me to travel.", *POINTS], ["b)", "I will need them.", *POINTS]],
        *["6. How useful are your lessons?", "• Very useful", "• Quite useful", "• Not at all useful"],
        *["7. Which atlas do you own?", "• The school atlas", "• An atlas of the world"],
        *["8. Do you have any other comments?", "Thank you for your help!"],
    )
    assert items(file, "subscale", "stem", "text", "doubt") == [
        ("Interest", None, STATEMENTS[0], None),
        ("Interest", None, STATEMENTS[3], None),
        ("Utility value", "I study maps because…", "they help me to travel.", None),
        ("Utility value", "I study maps because…", "I will need them.", None),
        ("Utility value", None, "How useful are your lessons?", None),
    ]


def test_an_item_may_begin_with_no_or_look_like_something_else(document):
    texts = ["No time to rest", "No one helps me.", "Low income", "Poor test scores", "Too much", "No fun"]
    file = document(
        *(f"{number}. {text}" for number, text in enumerate(texts, 1)),
        "7. Is it hard?",
        "a) Yes, a lot",
        "b) No, it is fine",
    )
    assert items(file, "text") == [*texts, "Is it hard?"]


@pytest.mark.parametrize(
    ("lead_in", "stem"),
    [
        ("You should fill in one circle for each item below, on the following scale:", None),
        ("To what extent do you agree with the following statements?", None),
        ("Read each line and choose what fits you best:", None),
        ("The original wording of the instrument follows:", None),
        ("Think of last term. In my geography class…", "In my geography class…"),
        ("During the past week:", "During the past week:"),
        ("How often does this happen in class? Please tick one box.", "How often does this happen in class?"),
    ],
)
def test_a_stem_is_what_items_complete_or_answer_and_no_instruction(document, lead_in, stem):
    assert items(document(lead_in, *NUMBERED), "stem", "text") == [(stem, text) for text in STATEMENTS]


def test_a_stem_and_a_scale_end_where_the_numbers_begin_again(document):
    file = document("# Cost", "1. Maps tire me.", "# Interest", "In class…", *NUMBERED[:2], "1. I like art.")
    assert items(file, "subscale", "stem") == [("Cost", None), *[("Interest", "In class…")] * 2, (None, None)]


@pytest.mark.parametrize(
    "heading", ["Pupil version", "Part 2", "Total score", "Measure", "Tell us your views"]
)
def test_a_heading_that_names_no_scale_gives_none_and_ends_the_last(document, heading):
    file = document(
        "# Maps", "# Interest", NUMBERED[0], f"# {heading}", NUMBERED[1], "# Utility", NUMBERED[2]
    )
    assert items(file, "subscale") == ["Interest", None, "Utility"]


def test_a_lone_heading_is_a_title(document):
    assert items(document("# Northfield School", "# Map Attitudes", *NUMBERED), "subscale") == [None] * 4


@pytest.mark.parametrize(
    ("head", "cells", "is_first", "expected"),
    [
        ("Construct", ["Ease", "", "Task value", ""], True, ["Ease", "Ease", "Task value", "Task value"]),
        ("Measure", ["Fun", "Ease", "Use", "Boredom"], False, ["Fun", "Ease", "Use", "Boredom"]),
        ("Source", ["Smith", "Smith", "Jones", "Jones"], False, [None] * 4),
    ],
)
def test_a_column_beside_the_items_may_name_their_scales(document, head, cells, is_first, expected):
    rows = [[head, "Item"], *map(list, zip(cells, NUMBERED, strict=True))]
    file = document([row if is_first else row[::-1] for row in rows])
    assert items(file, "subscale", "text") == list(zip(expected, STATEMENTS, strict=True))


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        (
            "Interest (items 1, 4R); Ease of use (items 2-3)",
            ["Interest", "Ease of use", "Ease of use", "Interest"],
        ),
        ("Total score: items 1, 2, 3 and 4", [None] * 4),
        ("Mild: 1-2. Severe: 3-4.", [None] * 4),
        ("Items " + "1 , " * 50, [None] * 4),
    ],
)
def test_a_key_names_subscales_and_neither_totals_nor_bands(document, key, expected):
    assert items(document(*NUMBERED, "# Scoring", key), "subscale") == expected


@pytest.mark.parametrize(
    ("numbers", "doubts"),
    [
        ([1, 2, 4, 8], [None, None, "Number 3 was not found.", "Numbers 5 to 7 were not found."]),
        ([1, 3, 2, 4], [None] * 4),
        ([1, 2, 1, 3], [None, None, None, "Number 2 was not found."]),
    ],
)
def test_a_gap_in_the_numbering_is_a_doubt(document, numbers, doubts):
    lines = (f"{number}. {text}" for number, text in zip(numbers, STATEMENTS, strict=True))
    assert items(document(*lines), "doubt") == doubts


def test_two_lists_side_by_side_are_read_in_turn(document):
    file = document([["1.", STATEMENTS[0], "3.", STATEMENTS[2]], ["2.", STATEMENTS[1], "4.", STATEMENTS[3]]])
    assert items(file, "text") == STATEMENTS


def test_word_counts_on_from_the_number_that_a_list_starts_at(tmp_path):
    document = docx.Document()
    numbering = document.part.numbering_part.element
    plain = numbering.num_having_numId(document.styles["List Number"].element.pPr.numPr.numId.val)
    restarted = numbering.add_num(plain.abstractNumId.val)
    restarted.add_lvlOverride(0).add_startOverride(11)
    for text, listing in zip(STATEMENTS, [plain, plain, restarted, restarted], strict=True):
        paragraph = document.add_paragraph(text).paragraph_format.element
        paragraph.get_or_add_pPr().get_or_add_numPr().get_or_add_numId().val = listing.numId
    document.save(tmp_path / "a.docx")
    assert items(tmp_path / "a.docx", "number") == ["1", "2", "11", "12"]


def test_a_bare_number_and_a_far_scale_leave_the_wording_whole(tmp_path):
    rows = [
        ("Maps will help me to get a", "good job."),
        ("No trip lasts more than 10", "days."),
        ("Lost again and", "again"),
    ]
    canvas = Canvas(str(tmp_path / "a.pdf"))
    for number, (first, second) in enumerate(rows, 1):
        top = 700 - 40 * number
        canvas.drawString(72, top, f"{number} {first}")
        canvas.drawString(82, top - 14, second)
        canvas.drawString(400, top, "1    2    3    4    5")
    canvas.save()
    expected = [(str(number), " ".join(row)) for number, row in enumerate(rows, 1)]
    assert items(tmp_path / "a.pdf", "number", "text") == expected


def test_items_in_several_columns_are_all_read(tmp_path):
    rows = [["Wave", "Fun", "Use", "Notes"], [1, *STATEMENTS[::2], "I changed this."], [2, *STATEMENTS[1::2]]]
    sheets = {"Read me": [["Maps"], ["Each row is one wave."], ["Each column is one topic."]], "Maps": rows}
    found = items(workbooks.workbook(tmp_path / "a.xlsx", Sheet=[], **sheets), "text", "column", "Wave")
    assert found == list(zip(STATEMENTS, ["Fun", "Fun", "Use", "Use"], "1212", strict=True))


def test_lists_side_by_side_in_a_sheet_keep_their_own_numbers(tmp_path):
    rows = [["No", "Item"] * 2, [1, STATEMENTS[0], 3, STATEMENTS[2]], [2, STATEMENTS[1], 4, STATEMENTS[3]]]
    found = items(workbooks.workbook(tmp_path / "a.xlsx", Sheet=[], Maps=rows), "number", "text")
    assert found == list(zip("1234", STATEMENTS, strict=True))


def test_a_workbook_is_opened_once_for_all_its_sheets(tmp_path, monkeypatch):
    file = workbooks.workbook(
        tmp_path / "a.xlsx", Sheet=[], **{f"Scale {n}": [["item"], [STATEMENTS[0]]] for n in range(9)}
    )
    checks = []
    monkeypatch.setattr(workbook, "check_size", lambda *given: checks.append(given))
    assert items(file, "instrument") == [f"Scale {n}" for n in range(9)]
    assert len(checks) == 1


def save_spss(file, labels):
    answers = pd.DataFrame({f"q{number}": [1] for number in range(len(labels))})
    pyreadstat.write_sav(answers, str(file), column_labels=labels)
    return file


def test_spss_labels_are_read_in_the_encoding_that_is_asked_for(tmp_path):
    file = save_spss(tmp_path / "a.sav", ["I don^t like maps at all."])
    file.write_bytes(file.read_bytes().replace(b"n^t", b"n\x92t"))
    assert items(file, "text", encoding="cp1252") == ["I don’t like maps at all."]
    with pytest.raises(UserError, match="encoding"):
        items(file, "text")


@pytest.mark.parametrize("encoding", [None, "utf-8"])
def test_an_spss_label_that_fills_its_256_bytes_is_doubted(tmp_path, encoding):
    file = save_spss(tmp_path / "a.sav", ["I enjoy a " + "café " * 60, "I like " + "maps " * 45])
    assert items(file, "doubt", encoding=encoding) == ["Its label may be cut off.", None]


def test_an_instruction_in_spss_labels_is_no_stem(tmp_path):
    labels = [f"Please rate these statements. - {text}" for text in STATEMENTS]
    assert items(save_spss(tmp_path / "a.sav", labels), "stem", "text") == [
        (None, each) for each in STATEMENTS
    ]


def test_the_benchmark_counts_an_invented_subscale_as_wrong():
    matched = matches(["Name", *STATEMENTS], STATEMENTS)
    given = ["Fun", "fun", "Fun", None, "Use"]
    assert verdicts(given, {"Fun": [1, 4], "Use": [3]}, matched) == {0: False, 1: True, 2: False, 4: False}
