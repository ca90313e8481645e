import json

import pandas as pd
import pytest

from evtcefr.errors import UserError
from evtcefr.tables.limits import BATCH_ROWS
from evtcefr.tables.opening import read_table

ROWS = [{"id": "007", "text": "café\u2028two", "n": 1}, {"id": "2024-01-31", "text": None, "n": 2}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.fixture
def read(tmp_path):
    def read(content, name="rows.jsonl", encoding="utf-8"):
        (tmp_path / name).write_text(content, encoding)
        return read_table(tmp_path / name).to_pylist()

    return read


@pytest.mark.parametrize("name", ["rows.json", "rows.jsonl"])
@pytest.mark.parametrize(
    "content", [LINES, "\n" + LINES.replace("\n", "\r\n \n"), json.dumps(ROWS, indent=2)]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lines_and_lists_are_read_under_either_name(read, content, name, encoding):
    assert read(content, name, encoding) == ROWS


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"version": 2, "tags": ["a"], "items": ROWS}),
        json.dumps({name: [row[name] for row in ROWS] for name in ROWS[0]}),
        pd.DataFrame(ROWS).to_json(),
        pd.DataFrame(ROWS).to_json(orient="split"),
    ],
)
def test_the_usual_shapes_of_a_json_table_give_the_same_rows(read, content):
    assert read(content, "rows.json") == ROWS


def test_bare_strings_are_texts(read):
    assert read('["a", null]', "rows.json") == read('"a"\nnull\n') == [{"text": "a"}, {"text": None}]


def test_a_key_or_type_that_first_appears_late_is_kept(read):
    rows = read('{"id": 1, "x": 1}\n' * BATCH_ROWS + '{"id": "b", "x": 0.5, "meta": {"tags": ["t"]}}\n')
    assert rows[0] == {"id": "1", "x": 1, "meta": None}
    assert rows[-1] == {"id": "b", "x": 0.5, "meta": {"tags": ["t"]}}


def test_values_that_fit_no_type_become_their_json_text(read):
    rows = read('{"a": true, "b": 123456789012345678901, "c": {}, "d": "cut \\ud83d"}\n{"a": 2}\n')
    assert rows[0] == {"a": "true", "b": "123456789012345678901", "c": "{}", "d": "cut ?"}


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (LINES + '{"id": 3,\n', "a.jsonl", "Line 3 .* is not valid JSON"),
        (LINES + "5\n", "a.jsonl", "Line 3 .* is not a row"),
        (
            '{"train": [{"text": "a"}], "test": [{"text": "b"}]}',
            "a.json",
            r"several lists of rows \(train, test",
        ),
        ("[" * 100_000, "a.json", "Cannot read"),
        ("[]", "a.json", "is empty"),
    ],
    ids=range(5),
)
def test_faults_are_named(read, content, name, message):
    with pytest.raises(UserError, match=message):
        read(content, name)
