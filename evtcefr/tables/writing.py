"""A table to one file, in the format that its suffix names. The file appears whole or not at all."""

import csv
import io
import json
import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import pyarrow as pa

from evtcefr.errors import UserError, writing_to
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.storage.output import Output
from evtcefr.tables.cells import as_text, values_of
from evtcefr.tables.formats.formulas import guard
from evtcefr.tables.formats.parquet import write_parquet
from evtcefr.tables.formats.workbook_writer import write_workbook
from evtcefr.tables.limits import BATCH_ROWS


def write_table(
    table: pa.Table | pa.RecordBatchReader, destination: PathLike | Location, output: Output | None = None
) -> None:
    """With an `output`, the file appears together with the command's others."""
    file = locate(destination)
    if file.suffix not in WRITERS:
        raise UserError(f"Cannot write {file}. End its name with one of {', '.join(WRITERS)}.")
    if file.is_folder():
        raise UserError(f"{file} is a folder. Give the file another name.")
    with writing_to(file), output.replacing(file) if output else file.replacing() as sink:
        WRITERS[file.suffix](table.to_reader(BATCH_ROWS) if isinstance(table, pa.Table) else table, sink)


def _write_delimited(table: pa.RecordBatchReader, sink: pa.NativeFile, separator: str) -> None:
    def write(columns: Iterable[list[Any]]) -> None:
        lines = io.StringIO()
        # Every text is quoted, so that an Excel that expects semicolons cannot start a cell in mid-text.
        writer = csv.writer(lines, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows(zip(*map(_guarded, columns), strict=True))
        sink.write(lines.getvalue().encode())

    # Without the byte-order mark Excel takes UTF-8 for a local code page.
    sink.write("\N{ZERO WIDTH NO-BREAK SPACE}".encode())
    write([name] for name in table.schema.names)
    for batch in table:
        write(map(values_of, batch.columns))


def _guarded(values: list[Any]) -> list[Any]:
    if all(value is None or type(value) in (int, float) for value in values):
        return values
    return guard(pa.array([v if v is None else as_text(v) for v in values], pa.large_string())).to_pylist()


def _write_json_lines(table: pa.RecordBatchReader, sink: pa.NativeFile) -> None:
    for batch in table:
        rows = zip(*map(values_of, batch.columns), strict=True)
        records = (_finite(dict(zip(table.schema.names, row, strict=True))) for row in rows)
        lines = "".join(json.dumps(record, ensure_ascii=False, default=as_text) + "\n" for record in records)
        # Some readers would end a line at these.
        for separator in "\x85\u2028\u2029":
            lines = lines.replace(separator, f"\\u{ord(separator):04x}")
        sink.write(lines.encode())


def _finite(value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


WRITERS: dict[str, Callable[[pa.RecordBatchReader, pa.NativeFile], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".xlsx": write_workbook,
    ".jsonl": _write_json_lines,
    ".parquet": write_parquet,
}
