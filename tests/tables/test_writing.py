import csv
import datetime as dt
import json
import random
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pytest

from evtcefr.errors import UserError
from evtcefr.tables.opening import read_table
from evtcefr.tables.writing import WRITERS, write_table

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1+1", " =1+1", "'=1+1", "{=1+1}", "- a list", "-1+1"]
TEXTS = [
    *FORMULAS,
    *(
        "007",
        "NA",
        "None",
        "1-5",
        "-5",
        "'-5",
        "-",
        "a;=1+1",
        'a "b",\nc',
        "é😀",
        "http://a.example",
        "_x0041_",
    ),
    "<r><t>a</t></r>",
    "bell\x07",
]


@pytest.mark.parametrize("suffix", WRITERS)
def test_text_survives_a_round_trip(tmp_path, suffix):
    rng = random.Random(0)
    pieces = [*"=+-@'\",;\t\n 1é_<&", "\r\n"]
    texts = TEXTS + ["".join(rng.choices(pieces, k=rng.randint(1, 5))) for _ in range(1000)]
    table = pa.table({"text": [*texts, None], "=name": ["x"] * (len(texts) + 1)})
    write_table(table, tmp_path / f"a{suffix}")
    assert read_table(tmp_path / f"a{suffix}").to_pydict() == table.to_pydict()


def test_no_csv_cell_begins_as_a_formula_and_numbers_stay_numbers(tmp_path):
    numbers = pa.array([-0.1] * len(FORMULAS), pa.float32())
    write_table(
        pa.table({"=text": FORMULAS, "n": numbers, "typed": ["-5"] * len(FORMULAS)}), tmp_path / "a.csv"
    )
    assert (
        (tmp_path / "a.csv")
        .read_bytes()
        .startswith(b'\xef\xbb\xbf"\'=text","n","typed"\r\n"\'=1+1",-0.1,"-5"')
    )
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert not [row for row in csv.reader(stream) if row[0].lstrip()[0] in "=+-@"]


def test_no_workbook_cell_is_a_formula(tmp_path):
    write_table(pa.table({"=text": FORMULAS}), tmp_path / "a.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ["=text", *FORMULAS]]


MOMENT = dt.datetime(2024, 1, 31, 12, 30)
VALUES = {
    "count": 3,
    "id": 2**60 + 1,
    "nan": float("nan"),
    "price": Decimal("1.50"),
    "yes": True,
    "moment": MOMENT,
    "zoned": MOMENT.replace(tzinfo=dt.UTC),
    "old": dt.date(1850, 1, 1),
    "tags": ["a", "b"],
    "none": None,
}


def test_a_workbook_holds_as_text_what_excel_would_change(tmp_path):
    table = pa.Table.from_pylist([VALUES]).append_column("ns", pa.array([MOMENT], pa.timestamp("ns")))
    write_table(table, tmp_path / "a.xlsx")
    assert [cell.value for cell in openpyxl.load_workbook(tmp_path / "a.xlsx").active[2]] == [
        *(3, "1152921504606846977", "nan", 1.5, True, MOMENT, "2024-01-31 12:30:00+00:00", "1850-01-01"),
        *('["a", "b"]', None, MOMENT),
    ]


def test_json_lines_are_strict_json(tmp_path):
    write_table(pa.Table.from_pylist([VALUES | {"text": "a\u2028b"}]), tmp_path / "a.jsonl")
    (line,) = (tmp_path / "a.jsonl").read_text().splitlines()
    row = json.loads(line)
    assert (row["id"], row["nan"], row["tags"], row["text"]) == (2**60 + 1, None, ["a", "b"], "a\u2028b")


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_failed_write_leaves_the_earlier_file_whole(tmp_path, suffix):
    file, table = tmp_path / f"a{suffix}", pa.table({"text": ["earlier"]})
    write_table(table, file)

    def batches():
        yield pa.record_batch({"text": ["later"]})
        raise OSError("No space left on device")

    with pytest.raises(UserError, match=r"Cannot write .*No space left"):
        write_table(pa.RecordBatchReader.from_batches(table.schema, batches()), file)
    assert read_table(file) == table
    assert list(tmp_path.iterdir()) == [file]


def test_what_a_workbook_would_cut_off_is_refused(tmp_path):
    with pytest.raises(UserError, match='Data row 2 of column "text" is longer than the 32,767'):
        write_table(pa.table({"text": ["a", "😀" * 16_384]}), tmp_path / "a.xlsx")
    rows = pa.table({"n": pa.nulls(1_048_576, pa.int8())}).to_reader()
    with pytest.raises(UserError, match="holds 1,048,575 rows"):
        write_table(rows, tmp_path / "a.xlsx")
