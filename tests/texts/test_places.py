import numpy as np
import openpyxl
import pytest

from evtcefr.reading import Reading
from evtcefr.tasks import CEFR
from evtcefr.texts.texts import Texts

ROWS = [["Class 7b"], [], ["name", "essay"], ["Ann", "I like\nmy dog."], [], ["Bo", "I like my cat."]]


def places(source):
    texts = Texts(source, Reading(), CEFR)
    assert not any("place" in name for name in texts.names)
    return texts.places.in_words(np.arange(texts.rows.count))


def save(file):
    if file.suffix == ".csv":
        file.write_text("".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in ROWS))
    else:
        book = openpyxl.Workbook()
        for row in ROWS:
            book.active.append(row)
        book.save(file)
    return file


@pytest.mark.parametrize("name", ["class.csv", "class.xlsx"])
def test_a_row_has_the_number_that_a_spreadsheet_shows(name, tmp_path):
    assert places(save(tmp_path / name)) == ["row 4", "row 6"]


def test_a_row_of_one_of_several_files_names_its_file(tmp_path):
    save(tmp_path / "a.csv")
    (tmp_path / "b.csv").write_text("name,essay\nCy,I like my fish.\n")
    assert places(tmp_path) == ["row 4 of a.csv", "row 6 of a.csv", "row 2 of b.csv"]


def test_rows_that_nothing_numbers_are_counted(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "One."}\n\n{"text": "Two."}\n')
    assert places(tmp_path / "a.jsonl") == ["row 1", "row 2"]
