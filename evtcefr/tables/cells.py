"""Python values, as JSON and workbooks give them, to Arrow columns that change none of them."""

import datetime as dt
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from evtcefr.errors import UserError
from evtcefr.tables.limits import BATCH_BYTES, BATCH_ROWS

T = TypeVar("T")
MEANS_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "nat", "null"})
"""What R, pandas, Excel and databases write for no value, in lower case."""
_NOT_IN_TEXT = re.compile("[\x00-\x08\x0e-\x1b\udc80-\udcff]")
_UNFIT = (pa.ArrowException, OverflowError, UnicodeError)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    if isinstance(value, bytes):
        return value.decode() if _spells_text(value) else value.hex()
    return str(value)


def _spells_text(value: bytes) -> bool:
    """Impala and older Hive store text in Parquet without saying that it is text."""
    return _NOT_IN_TEXT.search(value.decode(errors="surrogateescape")) is None


def type_of(values: Sequence[Any]) -> pa.DataType:
    """The type that holds all of `values`: text, where they are of several kinds."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {dt.date, dt.datetime}:
        return pa.timestamp("us")
    if kinds == {str} or (len(kinds) > 1 and kinds != {int, float}):
        return pa.string()
    try:
        return pa.array(values).type
    except _UNFIT:
        return pa.string()


def column_of(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    if pa.types.is_timestamp(kind):
        values = [dt.datetime.combine(v, dt.time()) if type(v) is dt.date else v for v in values]
    try:
        return pa.array(values, kind)
    except _UNFIT:
        if kind != pa.string():
            raise
    # JSON can spell half of a surrogate pair, which UTF-8 cannot.
    return pa.array([v if v is None else as_text(v).encode(errors="replace") for v in values], kind)


def in_batches(rows: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    """`rows` in lists of bounded length and size."""
    batch: list[T] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += size_of(row)
        if len(batch) == BATCH_ROWS or size >= BATCH_BYTES:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def text_table(names: Sequence[str], rows: Iterable[dict[str, Any]]) -> pa.RecordBatchReader:
    """A stream of `rows`, whose values are text. An empty value is null."""
    schema = pa.schema([(name, pa.string()) for name in names])
    filled = ({name: row.get(name) or None for name in names} for row in rows)
    batches = in_batches(filled, lambda row: sum(len(value or "") for value in row.values()))
    return pa.RecordBatchReader.from_batches(schema, (batch_of(batch, schema) for batch in batches))


def batch_of(rows: Sequence[dict[str, Any]], schema: pa.Schema) -> pa.RecordBatch:
    columns = [column_of([row.get(field.name) for row in rows], field.type) for field in schema]
    return pa.record_batch(columns, schema=schema)


def values_of(column: pa.Array) -> list[Any]:
    """A column's values as Python objects; a 32-bit 0.1 is 0.1, not 0.10000000149."""
    if pa.types.is_float32(column.type):
        column = column.cast(pa.string()).cast(pa.float64())
    values: list[Any] = column.to_pylist()
    if isinstance(next((value for value in values if value is not None), None), bytes):
        is_text = all(value is None or _spells_text(value) for value in values)
        return [v if v is None else v.decode() if is_text else v.hex() for v in values]
    if pa.types.is_timestamp(column.type) and column.type.unit == "ns":
        return [v.to_pydatetime() if getattr(v, "nanosecond", None) == 0 else v for v in values]
    return values


def single_values(column: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    """`column` with one value a row. Annotation tools write a label as a list of one."""
    is_list = pa.types.is_list(column.type) or pa.types.is_large_list(column.type)
    if is_list and not pa.types.is_nested(column.type.value_type):
        sizes = pc.list_value_length(column)
        if (row := pc.index(pc.greater(sizes, 1), True).as_py()) >= 0:
            raise UserError(f'Column "{name}" has several values in data row {row + 1:,}. Keep one a row.')
        return pc.list_element(pc.if_else(pc.equal(sizes, 1), column, None), 0)
    if pa.types.is_nested(column.type):
        raise UserError(f'Column "{name}" holds {column.type}, not one value a row. Name another.')
    return column
