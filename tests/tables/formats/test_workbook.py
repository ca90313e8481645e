import datetime as dt
import zipfile

import openpyxl
import pyarrow as pa
import pytest

from evtcefr.errors import UserError
from evtcefr.storage.locations import locate
from evtcefr.tables.inputs import Input
from evtcefr.tables.opening import read_table
from evtcefr.tables.text_column import find_text_column
from evtcefr.tasks import CEFR
from evtcefr.tasks.labels import find_label_column
from tests.workbooks import workbook


def test_cells_keep_their_types_and_a_mixed_column_is_text(tmp_path):
    rows = [
        ["code", "n", "loading", "mixed", "day", "reversed"],
        ["007", 1, 0.5, 12, dt.date(2024, 1, 31), True],
        ["NA", None, 2, "1-5", dt.date(2024, 2, 1), False],
    ]
    table = read_table(workbook(tmp_path / "a.xlsx", items=rows))
    assert table.schema.types == [pa.string(), pa.int64(), pa.float64(), pa.string(), pa.date32(), pa.bool_()]
    assert list(table.to_pylist()[0].values()) == ["007", 1, 0.5, "12", dt.date(2024, 1, 31), True]
    assert table["n"].to_pylist() == [1, None]


def test_merged_cells_are_filled_under_a_merged_title(tmp_path):
    rows = [
        [],
        [None, "Item pool"],
        [None, "Instrument", "Item"],
        [None, "MSLQ", "I expect to do well."],
        [],
        [None, None, "I like the subject."],
        [None, "Further items"],
        [None, None, "No instrument."],
    ]
    file = workbook(tmp_path / "a.xlsx", merged=["B2:C2", "B4:B6", "B7:C7"], pool=rows)
    assert read_table(file).to_pydict() == {
        "Instrument": ["MSLQ", "MSLQ", "Further items", None],
        "Item": ["I expect to do well.", "I like the subject.", None, "No instrument."],
    }


def test_a_name_merged_over_both_rows_of_a_header_names_its_column(tmp_path):
    rows = [["Scale", "Details"], [None, "Item", "Source"], ["Cost", "It is hard.", "ours"]]
    file = workbook(tmp_path / "a.xlsx", merged=["A1:A2", "B1:C1"], pool=rows)
    assert read_table(file).to_pylist() == [{"Scale": "Cost", "Item": "It is hard.", "Source": "ours"}]


def test_the_sheet_with_the_texts_is_found_and_a_choice_is_never_guessed(tmp_path):
    notes, first, second = [["Read me"], ["Some notes"]], [["text"], ["one"]], [["text"], ["two"]]
    assert read_table(workbook(tmp_path / "a.xlsx", notes=notes, wave=first)).to_pylist() == [{"text": "one"}]
    file = workbook(tmp_path / "b.xlsx", First=first, Second=second)
    with pytest.raises(
        UserError, match=r"several sheets with a table: First, Second\. Name one with `sheet`"
    ):
        read_table(file)
    assert (
        read_table(Input(locate(file), sheet="second"))
        == read_table(Input(locate(file), sheet="2"))
        == pa.table({"text": ["two"]})
    )
    with pytest.raises(UserError, match=r'no sheet "Third"\. Its sheets are: First, Second'):
        read_table(Input(locate(file), sheet="Third"))


def test_the_cleaned_efcamdat_subcorpus_needs_no_column_named(tmp_path):
    names = ["writing_id", "learner_id", "l1", "cefr", "level", "topic_id", "date", "text", "text_corrected"]
    row = [1, 77, "German", "A2", 4, 26, dt.datetime(2012, 3, 4, 10), "I has a dog.", "I have a dog."]
    table = read_table(workbook(tmp_path / "final.xlsx", data=[names, row]))
    assert list(table.to_pylist()[0].values()) == row
    assert find_text_column(table, Input(locate("a"))) == "text"
    assert find_label_column(CEFR, table, Input(locate("a"))) == "cefr"


def test_a_stray_cell_that_would_take_all_memory_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "text", "stray"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(UserError, match="spans 1,048,576 rows and 16,384 columns"):
        read_table(tmp_path / "a.xlsx")


@pytest.mark.parametrize("name", ["bomb.xlsx", "bomb.docx"])
def test_an_archive_that_expands_too_far_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * (40 << 20))
    with pytest.raises(UserError, match="more than 200 times its size"):
        read_table(tmp_path / name)
