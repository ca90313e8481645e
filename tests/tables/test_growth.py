"""Small files that would unpack to something huge."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks.layouts import save_rows
from evtcefr.errors import UserError
from evtcefr.tables import limits
from evtcefr.tables.formats.markup import strip_html
from evtcefr.tables.opening import open_table, read_table
from evtcefr.tables.writing import write_table

PASSAGE = "A passage that every student read. " * 900


def json_lines(file, rows):
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def nested(depth):
    return '{"text": "a", "more": ' + '{"k": ' * depth + "1" + "}" * (depth + 1)


@pytest.mark.parametrize("in_a_record", [False, True])
def test_a_long_cell_on_every_parquet_row_comes_in_small_batches(tmp_path, in_a_record):
    passages = pa.DictionaryArray.from_arrays([0] + [1] * 4999, ["short", PASSAGE])
    column = pa.StructArray.from_arrays([passages], ["passage"]) if in_a_record else passages
    table = pa.table({"text": ["I agree."] * 5000, "passage": column})
    pq.write_table(table, tmp_path / "a.parquet", store_schema=False)
    sizes = [(len(batch), batch.nbytes) for batch in open_table(tmp_path / "a.parquet")]
    assert sum(rows for rows, _ in sizes) == 5000
    assert max(size for _, size in sizes) < 5 * limits.BATCH_BYTES < 5000 * len(PASSAGE) / 3


def test_a_workbook_may_repeat_a_long_text_up_to_a_limit(tmp_path):
    def book(rows):
        return save_rows(tmp_path / "a.xlsx", [["text", "passage"], *[["I agree.", PASSAGE]] * rows])

    assert max(batch.nbytes for batch in open_table(book(1000))) < 1.1 * limits.BATCH_BYTES
    with pytest.raises(UserError, match=r"repeats long texts on many rows, 2\d\d MiB in all.* 256 MiB"):
        read_table(book(9000))


def test_objects_whose_keys_vary_are_read_as_json_text(tmp_path):
    rows = [{"text": "a", "alike": {"n": row}, "varied": {f"k{row}": 1}} for row in range(500)]
    found = read_table(json_lines(tmp_path / "a.jsonl", rows)).to_pylist()
    assert found[7] == {"text": "a", "alike": {"n": 7}, "varied": '{"k7": 1}'}


def test_rows_that_share_no_keys_are_refused(tmp_path):
    with pytest.raises(UserError, match=r"4,000 rows .* 4,001 different keys"):
        read_table(json_lines(tmp_path / "a.jsonl", ({"text": "a", f"k{row}": 1} for row in range(4000))))


def test_deep_json_can_be_written_as_parquet_and_read_again(tmp_path):
    (tmp_path / "a.jsonl").write_text(nested(60))
    write_table(read_table(tmp_path / "a.jsonl"), tmp_path / "a.parquet")
    assert json.loads(read_table(tmp_path / "a.parquet")["more"][0].as_py()) == json.loads(nested(60))["more"]


@pytest.mark.parametrize("depth", [150, 900, 50_000])
def test_deeper_json_is_refused_with_the_limit(tmp_path, depth):
    (tmp_path / "a.json").write_text(nested(depth))
    with pytest.raises(UserError, match="nested deeper than the limit of 100"):
        read_table(tmp_path / "a.json")


@pytest.mark.parametrize("separator", ",\t")
def test_a_cell_of_many_lines_past_the_limit_is_named_as_that(tmp_path, separator):
    cell = ("a" * 999 + "\n") * (limits.MAX_RECORD_CHARACTERS // 1000 + 1)
    with pytest.raises(UserError, match=r"line 2 .* a cell longer than the limit"):
        read_table(save_rows(tmp_path / "a.csv", [["id", "text"], ["1", cell]], separator))


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ("a<br>" * 20_000, " ".join("a" * 20_000)),
        ("<div>" * 20_000 + "deep", "deep"),
        ("x < y, <3 and <b title='1 > 0'>bold</b><!-- <p>not this</p> -->", "x < y, <3 and bold"),
        ("<script>if (a<b) go()</script>Maths<![if !supportLists]> is <![x fun", "Maths is <![x fun"),
    ],
    ids=range(4),
)
def test_html_gives_the_words_that_a_browser_shows(markup, shown):
    assert strip_html(markup) == shown
