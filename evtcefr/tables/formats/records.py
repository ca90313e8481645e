"""JSON Lines and JSON. Values keep their JSON types; a column of several kinds becomes text."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, repeat
from typing import Any

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.tables.cells import batch_of, in_batches, type_of
from evtcefr.tables.inputs import InputFile
from evtcefr.tables.limits import MAX_JSON_CHARACTERS, MAX_JSON_DEPTH
from evtcefr.tables.text import TextFile

Record = dict[str, Any]
_MAX_COLUMNS = 16_384
_MOST_EMPTY_CELLS = 10_000_000
_MOST_EMPTY_PER_VALUE = 50
# A column of objects keeps its structure within these bounds. Beyond them it is read as JSON text.
_MOST_NESTED_KEYS = 100
_MOST_NESTED_LEVELS = 16


def read_json_lines(file: InputFile) -> pa.RecordBatchReader:
    text = TextFile(file)
    opening = next((line for line in text.lines(most=MAX_JSON_CHARACTERS) if line.strip()), "")
    return _read_document(text) if opening.lstrip().startswith("[") else _read_lines(text)


def read_json(file: InputFile) -> pa.RecordBatchReader:
    """A list of rows, alone or inside an object; an object of columns; or JSON Lines under this name."""
    text = TextFile(file)
    opening = list(islice(filter(None, map(str.strip, text.lines(most=MAX_JSON_CHARACTERS))), 2))
    if len(opening) == 2 and all(line[0] + line[-1] == "{}" for line in opening):
        return _read_lines(text)
    return _read_document(text)


def parse_json(content: str, file: InputFile, *, line: int | None = None) -> Any:
    try:
        return json.loads(content, strict=False)
    except RecursionError as error:
        raise _too_deep(file) from error
    except json.JSONDecodeError as error:
        raise UserError(
            f"Line {line or error.lineno:,} of {file} is not valid JSON ({error.msg.removesuffix(' at')} at "
            f"character {error.colno:,}). Correct it"
            + (": each line must be one whole row." if line else ".")
        ) from error


def _read_lines(text: TextFile) -> pa.RecordBatchReader:
    def batches() -> Iterator[list[Record]]:
        lines = ((number, line) for number, line in enumerate(text.lines(), 1) if line.strip())
        for batch in in_batches(lines, lambda numbered: len(numbered[1])):
            yield [
                _record(parse_json(line, text.file, line=n), f"Line {n:,}", text.file) for n, line in batch
            ]

    return _table(batches, text.file)


def _read_document(text: TextFile) -> pa.RecordBatchReader:
    content = text.read(MAX_JSON_CHARACTERS)
    rows = _rows(parse_json(content, text.file), text.file)
    size = len(content)
    del content
    records = [_record(row, f"Entry {number:,}", text.file) for number, row in enumerate(rows, 1)]
    return _table(lambda: in_batches(records, lambda _: size // len(records)), text.file)


def _rows(document: Any, file: InputFile) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if {"columns", "data"} <= lists.keys() and all(isinstance(row, list) for row in lists["data"]):
        return [dict(zip(map(str, lists["columns"]), row, strict=True)) for row in lists["data"]]
    tables = [key for key, rows in lists.items() if rows and all(isinstance(row, dict) for row in rows)]
    if len(tables) == 1:
        return lists[tables[0]]
    if not tables and lists and len(lists) == len(document) and len(set(map(len, values))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        if all(map(str.isdecimal, values[0])) and all(each.keys() == values[0].keys() for each in values):
            # pandas writes {column: {row number: value}}.
            return [{name: cells[key] for name, cells in document.items()} for key in values[0]]
        return [{"key": key, **row} for key, row in document.items()]
    if len(lists) == 1 and isinstance(document.get("text", []), list):
        return [{name: value} for name, cells in lists.items() for value in cells]
    if not tables:
        return [document]
    raise UserError(f"{file} holds several lists of rows ({', '.join(tables)}). Save one of them by itself.")


def _record(value: Any, place: str, file: InputFile) -> Record:
    if isinstance(value, dict):
        return value
    if value is None or isinstance(value, str):
        return {"text": value}
    raise UserError(f'{place} of {file} is not a row. Write each row as an object: {{"text": "…"}}.')


def _table(batches: Callable[[], Iterable[list[Record]]], file: InputFile) -> pa.RecordBatchReader:
    """Read the rows twice, because a key may first appear, or change its type, in the last of them."""
    types: dict[str, pa.DataType] = {}
    paths: dict[str, set[tuple[str | None, ...]]] = defaultdict(set)
    count = filled = 0
    for rows in batches():
        columns = defaultdict(list)
        for row in rows:
            for name, value in row.items():
                columns[name].append(value)
        for name, values in columns.items():
            kind = type_of(values) if _has_one_shape(values, paths[name], file) else pa.string()
            types[name] = _common_type(types.get(name, pa.null()), kind)
        count += len(rows)
        filled += sum(map(len, rows))
        if len(types) > _MAX_COLUMNS:
            raise UserError(f"{file} has more than {_MAX_COLUMNS:,} keys. Give every row the same keys.")
    if count * len(types) > max(_MOST_EMPTY_CELLS, _MOST_EMPTY_PER_VALUE * filled):
        raise UserError(
            f"The {count:,} rows of {file} have {len(types):,} different keys, so nearly all cells would be "
            f"empty. The limit is {_MOST_EMPTY_PER_VALUE} cells for each value. Give every row the same keys."
        )
    if not types:
        raise UserError(f"{file} is empty: it holds no rows.")
    # Parquet cannot store an object without keys.
    schema = pa.schema([(name, pa.string() if "struct<>" in str(t) else t) for name, t in types.items()])
    return pa.RecordBatchReader.from_batches(schema, (batch_of(rows, schema) for rows in batches()))


def _has_one_shape(values: list[Any], paths: set[tuple[str | None, ...]], file: InputFile) -> bool:
    """Whether these values and a column's earlier ones have few `paths` of keys, and no long one."""
    level: list[tuple[tuple[str | None, ...], Any]] = [((), each) for each in values]
    for depth in range(MAX_JSON_DEPTH):
        nested = [(path, each) for path, each in level if isinstance(each, dict | list)]
        if not nested:
            return depth <= _MOST_NESTED_LEVELS and len(paths) <= _MOST_NESTED_KEYS
        is_followed = depth <= _MOST_NESTED_LEVELS and len(paths) <= _MOST_NESTED_KEYS
        level = [
            ((*path, key) if is_followed else (), value)
            for path, each in nested
            for key, value in (each.items() if isinstance(each, dict) else zip(repeat(None), each))
        ]
        paths.update(path for path, _ in level)
    raise _too_deep(file)


def _too_deep(file: InputFile) -> UserError:
    return UserError(
        f"Cannot read {file}: its values are nested deeper than the limit of {MAX_JSON_DEPTH} levels. "
        "Leave that key out."
    )


def _common_type(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    if pa.string() in (first, second):
        return pa.string()
    try:
        schemas = [pa.schema([("value", kind)]) for kind in (first, second)]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()
