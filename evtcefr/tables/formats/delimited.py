"""CSV and TSV files. Every cell is read as the text that was typed, and an empty one as null."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.notes import warn
from evtcefr.tables.cells import in_batches
from evtcefr.tables.columns import is_text_name
from evtcefr.tables.content import Content, is_code, words_in
from evtcefr.tables.formats.formulas import unguard
from evtcefr.tables.header import (
    SAMPLE_ROWS,
    column_names,
    could_be_names,
    find_header,
    header_of,
    names_texts,
    report_layout,
)
from evtcefr.tables.inputs import PLACE, InputFile
from evtcefr.tables.limits import MAX_RECORD_CHARACTERS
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
    row_names: bool = False
    """R's write.table leaves the first column out of the header, and puts a backslash before a quote."""


class _Row(NamedTuple):
    number: int
    """As a spreadsheet shows it."""
    line: int
    cells: list[str]


def read_delimited(file: InputFile) -> pa.RecordBatchReader:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    text = TextFile(file)
    dialect = _dialect_of_r(text) or _dialect(text)
    sample = _sample(text, dialect)
    if not sample:
        raise UserError(f"{file} is empty. A table needs at least a row of column names.")
    number = find_header(sample, file)
    header = unguard(pa.array(header_of(sample, number, file))).to_pylist()

    def body() -> Iterator[_Row]:
        return _fitted((row for row in _rows(text, dialect) if row.number > number), len(header), text)

    unused = {index for index, name in enumerate(header) if not name.strip()}
    unnamed = set(unused)
    for row in body() if unused else ():
        if not (unused := {index for index in unused if not row.cells[index].strip()}):
            break
    names = column_names(header, unnamed - unused)
    schema = pa.schema([*((name, pa.string()) for name in names.values()), (PLACE, pa.int64())])

    def batches() -> Iterator[pa.RecordBatch]:
        report_layout(file, sample, number, header, names)
        for rows in in_batches(body(), lambda row: sum(map(len, row.cells)) + 8 * len(row.cells)):
            columns = [unguard(pa.array([row.cells[i] or None for row in rows], pa.string())) for i in names]
            yield pa.record_batch([*columns, [row.number for row in rows]], schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def _rows(text: TextFile, dialect: _Dialect, *, strict: bool = True) -> Iterator[_Row]:
    """Each row that holds something."""
    lines = text.lines()
    first = next(lines, "")
    fenced = first.startswith(_FENCE)
    hinted = bool(_EXCEL_HINT.fullmatch(first))
    if dialect.row_names:
        first = f'""{dialect.separator}{first}'
        lines = (line.replace('\\"', '""') for line in lines)
    reader = csv.reader(
        chain(["\n" if fenced or hinted else first], lines),
        delimiter=dialect.separator,
        skipinitialspace=dialect.padded,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        strict=strict,
    )
    line = 1
    begun = False
    try:
        for number, row in enumerate(reader, 0 if hinted else 1):
            # In a table of one column, "" is how a missing text is told from an empty line.
            missing_text = begun and row == [""] and dialect.separator == _ONE_COLUMN
            if missing_text or (any(map(str.strip, row)) and not (fenced and row == [_FENCE])):
                begun = True
                yield _Row(number, line, row)
            line = reader.line_num + 1
    except csv.Error as error:
        place = f"The row that begins on line {line:,} of {text.file}"
        if strict and "field limit" in str(error):
            raise _QuotingError(
                f"{place} has a cell longer than the limit of {MAX_RECORD_CHARACTERS:,} characters. Shorten "
                "it, or check that its closing quotation mark is there."
            ) from error
        if strict:
            raise _QuotingError(
                f"{place} has a quotation mark that is not closed where its cell ends. Put the whole cell in "
                'quotes, and write each quote in it as "".'
            ) from error


class _QuotingError(UserError):
    pass


def _sample(text: TextFile, dialect: _Dialect) -> dict[int, list[str]]:
    """The first rows by their numbers, from the header on if that is given."""
    rows = (
        row for row in _rows(text, dialect, strict=False) if row.number >= (text.file.asked.header_row or 0)
    )
    return {row.number: row.cells for row in islice(rows, SAMPLE_ROWS)}


def _header_and_below(text: TextFile, dialect: _Dialect) -> tuple[int, list[str], list[list[str]]]:
    """Without a header, the first row stands in for it."""
    rows = _sample(text, dialect) or {1: [""]}
    number = find_header(rows, text.file)
    header, *below = [row for each, row in rows.items() if each >= number] or [[""]]
    return sum(each < number for each in rows), header, below


def _fitted(rows: Iterable[_Row], width: int, text: TextFile) -> Iterator[_Row]:
    file = text.file
    first_short = None
    line = 0
    for number, line, row in rows:
        if len(row) > width and any(map(str.strip, row[width:])):
            remedy = "Put quotes around a text that holds the separator, or name the further columns."
            if len(row) == width + 1:
                remedy += " If the first column holds row names, as R writes them, give it a name too."
            raise UserError(
                f"Line {line:,} of {file} has {len(row):,} cells, but the header names {width:,}. {remedy}"
            )
        if len(row) < width:
            first_short = first_short or line
            row += [""] * (width - len(row))
        yield _Row(number, line, row)
    if first_short == line and not deque(text.lines(), maxlen=1)[0].endswith(("\n", "\r")):
        raise UserError(
            f"{file} seems to be cut short: it ends in the middle of line {line:,}, which has fewer cells "
            "than the header. Save or download it again, or complete that line."
        )
    if first_short:
        warn(f"Line {first_short:,} of {file} has fewer cells than the header; the rest count as empty.")


def _dialect_of_r(text: TextFile) -> _Dialect | None:
    """Every row has one cell more than the header, and begins with a name of its own."""
    is_quoted = all(line.startswith('"') for line in islice(text.lines(), 2))
    for separator in "\t,; " if is_quoted else "\t":
        dialect = _Dialect(separator, quoted=is_quoted, row_names=True)
        header, *below = list(_sample(text, dialect).values()) or [[]]
        names = [row[0] for row in below if len(row) == len(header) and is_code(row[0])]
        is_named = text.file.asked.header_row in (None, 1) and could_be_names(header)
        if below and is_named and len(set(names)) == len(below) and not names_texts(below[0]):
            # The further cell may also be empty, or half of a quoted one that holds a tab.
            quoted = list(_sample(text, replace(dialect, quoted=True)).values())[1:]
            is_filled = any(row[-1].strip() for row in below) or _has_texts_one_further(header, below)
            # R writes an empty text as "", which a mere separator at the end of a line lacks.
            is_marked = any(line.rstrip().endswith(f'{separator}""') for line in islice(text.lines(), 1, 3))
            is_further = (is_filled or is_marked) and any(len(row) == len(header) for row in quoted)
            return dialect if is_further else None
    return None


def _has_texts_one_further(header: list[str], below: list[list[str]]) -> bool:
    """Whether the sentences stand under the text column's name only once the rows' names are counted."""
    columns = [Content.of(column) for column in zip(*below, strict=True)]
    named = (index for index, name in enumerate(header) if is_text_name(name))
    return any(columns[index].is_prose and not columns[index - 1].is_prose for index in named)


def _dialect(text: TextFile) -> _Dialect:
    """The separator under which the header names a text column and the rows are as wide as the header."""

    def fit(separator: str) -> tuple[bool, bool, float, bool, int]:
        above, header, below = _header_and_below(text, _Dialect(separator, padded=True))
        as_wide = sum(len(row) == len(header) for row in below) / max(len(below), 1)
        named = names_texts(header) and (above == 0 or as_wide > 0.5)
        # Without a header, a sentence's commas may fit as well as the tabs do.
        return named, len(header) > 1, as_wide, separator == "\t" and not could_be_names(header), len(header)

    hint = _EXCEL_HINT.fullmatch(next(text.lines(), ""))
    separators = hint[1] if hint else "\t" if text.file.asked.input_format == "tsv" else _SEPARATORS
    dialect = _Dialect(max(separators, key=fit))
    _, header, below = _header_and_below(text, replace(dialect, padded=True))
    unpadded = _header_and_below(text, dialect)[1]
    is_spaced = all(name.startswith(" ") for name in unpadded[1:])
    # The commas in a list of sentences are each followed by a space.
    is_one_sentence = is_spaced and not names_texts(header) and words_in(" ".join(header)) > 4
    if len(header) == 1 or (is_one_sentence and any(len(row) != len(header) for row in below)):
        dialect = _Dialect(_ONE_COLUMN)
        header = header[:1]
    elif is_spaced:
        dialect = replace(dialect, padded=True)
    if dialect.separator in ("\t", _ONE_COLUMN):
        dialect = replace(dialect, quoted=_is_quoted(text, dialect, len(header)))
    return dialect


def _is_quoted(text: TextFile, dialect: _Dialect, width: int) -> bool:
    """Spreadsheets quote the cells of a TSV file as CSV does, while in most corpora a quote is just text."""
    try:
        rows = sum(1 for _ in _rows(text, dialect))
    except _QuotingError as error:
        if "limit" in str(error.__cause__):
            raise
        plain = _rows(text, replace(dialect, quoted=False))
        number = find_header(_sample(text, dialect), text.file)
        if all(len(row.cells) == width for row in plain if row.number >= number):
            return False
        raise
    # A quote that opens one row's text and a quote that ends a later row's must not swallow the rows between.
    fits = Counter(len(row.cells) == width for row in _rows(text, replace(dialect, quoted=False)))
    return width == 1 or fits[False] > 0 or fits[True] == rows
