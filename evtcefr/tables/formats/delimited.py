"""CSV and TSV files. Every cell is read as the text that was typed, and an empty one as null."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location
from evtcefr.tables.cells import in_batches
from evtcefr.tables.formats.formulas import unguard
from evtcefr.tables.header import SAMPLE_ROWS, column_names, find_header, names_texts, report_layout
from evtcefr.tables.limits import MAX_RECORD_CHARACTERS
from evtcefr.tables.notes import warn
from evtcefr.tables.text import TextFile

_SEPARATORS = ",\t;|"
_ONE_COLUMN = "\N{INFORMATION SEPARATOR ONE}"
_FENCE = "```"  # around a table that was copied from Markdown
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


@dataclass(frozen=True)
class _Dialect:
    separator: str
    padded: bool = False
    quoted: bool = True


def read_delimited(file: Location) -> pa.RecordBatchReader:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    text = TextFile(file)
    dialect = _dialect(text)
    sample = _sample(text, dialect)
    if not sample:
        raise UserError(f"{file} is empty. A table needs at least a row of column names.")
    above = find_header(sample)
    header = unguard(pa.array(sample[above])).to_pylist()

    def body() -> Iterator[list[str]]:
        return _fitted(islice(_rows(text, dialect), above + 1, None), len(header), file)

    unnamed = [index for index, name in enumerate(header) if not name.strip()]
    in_use = {index for row in body() for index in unnamed if row[index].strip()} if unnamed else set()
    names = column_names(header, in_use)
    schema = pa.schema([(name, pa.string()) for name in names.values()])

    def batches() -> Iterator[pa.RecordBatch]:
        report_layout(file, above, header, names)
        for rows in in_batches(body(), lambda row: sum(map(len, row))):
            columns = [unguard(pa.array([row[i] or None for row in rows], pa.string())) for i in names]
            yield pa.record_batch(columns, schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def _rows(text: TextFile, dialect: _Dialect, *, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds something, with the number of the line on which it begins."""
    lines = text.lines()
    first = next(lines, "")
    fenced = first.startswith(_FENCE)
    reader = csv.reader(
        chain(["\n" if fenced or _EXCEL_HINT.fullmatch(first) else first], lines),
        delimiter=dialect.separator,
        skipinitialspace=dialect.padded,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        strict=strict,
    )
    line, begun = 1, False
    try:
        for row in reader:
            # In a table of one column, "" is how a missing text is told from an empty line.
            missing_text = begun and row == [""] and dialect.separator == _ONE_COLUMN
            if missing_text or (any(map(str.strip, row)) and not (fenced and row == [_FENCE])):
                begun = True
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise _QuotingError(
                f"The row that begins on line {line:,} of {text.file} has a quotation mark that is not "
                'closed where its cell ends. Put the whole cell in quotes, and write each quote in it as "".'
            ) from error


class _QuotingError(UserError):
    pass


def _sample(text: TextFile, dialect: _Dialect) -> list[list[str]]:
    return [row for _, row in islice(_rows(text, dialect, strict=False), SAMPLE_ROWS)]


def _fitted(rows: Iterable[tuple[int, list[str]]], width: int, file: Location) -> Iterator[list[str]]:
    warned = False
    for line, row in rows:
        if len(row) > width and any(map(str.strip, row[width:])):
            raise UserError(
                f"Line {line:,} of {file} has {len(row):,} cells, but the header names {width:,}. "
                "Put quotes around a text that holds the separator, or name the further columns."
            )
        if len(row) < width:
            if not warned:
                warn(f"Line {line:,} of {file} has fewer cells than the header; the rest count as empty.")
            warned = True
            row += [""] * (width - len(row))
        yield row


def _dialect(text: TextFile) -> _Dialect:
    """The separator under which the header names a text column and the rows are as wide as the header."""

    def fit(separator: str) -> tuple[bool, bool, float, int]:
        rows = _sample(text, _Dialect(separator, padded=True)) or [[""]]
        above = find_header(rows)
        header, *below = rows[above:]
        as_wide = sum(len(row) == len(header) for row in below) / max(len(below), 1)
        named = names_texts(header) and (above == 0 or as_wide > 0.5)
        return named, len(header) > 1, as_wide, len(header)

    hint = _EXCEL_HINT.fullmatch(next(text.lines(), ""))
    dialect = _Dialect(hint[1] if hint else max(_SEPARATORS, key=fit))
    rows = _sample(text, replace(dialect, padded=True)) or [[""]]
    above = find_header(rows)
    header = rows[above]
    if len(header) == 1:
        dialect = _Dialect(_ONE_COLUMN)
    elif all(name.startswith(" ") for row in _sample(text, dialect)[above : above + 1] for name in row[1:]):
        dialect = replace(dialect, padded=True)
    if dialect.separator in ("\t", _ONE_COLUMN):
        dialect = replace(dialect, quoted=_is_quoted(text, dialect, len(header)))
    return dialect


def _is_quoted(text: TextFile, dialect: _Dialect, width: int) -> bool:
    """Spreadsheets quote the cells of a TSV file as CSV does, while in most corpora a quote is just text."""
    try:
        rows = sum(1 for _ in _rows(text, dialect))
    except _QuotingError:
        plain = _rows(text, replace(dialect, quoted=False))
        if all(len(row) == width for _, row in islice(plain, find_header(_sample(text, dialect)), None)):
            return False
        raise
    # A quote that opens one row's text and a quote that ends a later row's must not swallow the rows between.
    widths = [0, 0]
    for _, row in _rows(text, replace(dialect, quoted=False)):
        widths[len(row) == width] += 1
    return width == 1 or widths[False] > 0 or widths[True] == rows
