"""Reading one sheet of an Excel workbook."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.notes import note
from evtcefr.tables.cells import column_of, in_batches, type_of
from evtcefr.tables.columns import fold, listed
from evtcefr.tables.formats.workbook_limits import check_size
from evtcefr.tables.header import (
    SAMPLE_ROWS,
    column_names,
    find_header,
    header_of,
    is_blank,
    names_texts,
    report_layout,
)
from evtcefr.tables.inputs import PLACE, InputFile
from evtcefr.tables.limits import (
    MAX_WORKBOOK_BYTES,
    check_archive,
    read_whole,
)

_LABELS = ("label", "evt", "construct", "gold")


class SeveralSheets(UserError):
    """Each sheet may be an instrument. Labelled ones may instead be splits or versions, and are not this."""


@dataclass(frozen=True)
class _Sheet:
    name: str
    rows: dict[int, list[Any]]
    """The rows that hold something, by the numbers that Excel shows."""
    merged: list[tuple[tuple[int, int], tuple[int, int]]]
    header_row: int

    @property
    def header(self) -> list[Any]:
        return self.rows.get(self.header_row) or [""] * len(next(iter(self.rows.values())))


def read_workbook(file: InputFile) -> pa.RecordBatchReader:
    sheet = _chosen_sheet(file)
    _fill_merged_cells(sheet)
    header = header_of(sheet.rows, sheet.header_row, file)
    numbers = [number for number in sheet.rows if number > sheet.header_row]
    body = [sheet.rows[number] for number in numbers]
    unnamed = [index for index, name in enumerate(header) if is_blank(name)]
    names = column_names(header, [i for i in unnamed if not all(is_blank(row[i]) for row in body)])
    report_layout(file, sheet.rows, sheet.header_row, header, names)
    types = {index: type_of([_value(row[index]) for row in body]) for index in names}
    schema = pa.schema([*zip(names.values(), types.values(), strict=True), (PLACE, pa.int64())])

    def batch_of(these: list[int]) -> pa.RecordBatch:
        rows = [sheet.rows[number] for number in these]
        columns = [column_of([_value(row[index]) for row in rows], kind) for index, kind in types.items()]
        return pa.record_batch([*columns, these], schema=schema)

    def size_of(number: int) -> int:
        return sum(len(cell) for cell in sheet.rows[number] if isinstance(cell, str))

    return pa.RecordBatchReader.from_batches(schema, map(batch_of, in_batches(numbers, size_of)))


def _chosen_sheet(file: InputFile) -> _Sheet:
    if file.asked.sheet and "workbook" in file.found:
        return _named_sheet(file.found["workbook"], file.asked.sheet, file)
    with _opened(file) as book:
        if file.asked.sheet is None:
            return _only_table(book, file)
        return _named_sheet(book, file.asked.sheet, file)


@contextmanager
def each_sheet(file: InputFile) -> Iterator[list[InputFile]]:
    """The visible sheets that hold something, as files to read while the workbook is held open."""
    with _opened(file) as book:
        yield [
            replace(file, asked=replace(file.asked, sheet=name), found={"workbook": book})
            for name in _visible(book)
            if book.get_sheet_by_name(name).height
        ]


def _opened(file: InputFile) -> CalamineWorkbook:
    content = read_whole(file.location, MAX_WORKBOOK_BYTES)
    if zipfile.is_zipfile(io.BytesIO(content)):
        check_size(file.location, check_archive(file.location, content, MAX_WORKBOOK_BYTES))
    return CalamineWorkbook.from_filelike(io.BytesIO(content))


def _visible(book: CalamineWorkbook) -> list[str]:
    sheets = (sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet)
    return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]


def _value(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell


def _load(book: CalamineWorkbook, name: str, file: InputFile) -> _Sheet:
    sheet = book.get_sheet_by_name(name)
    top, left = sheet.start or (0, 0)
    numbered = enumerate(sheet.to_python(), top + 1)
    rows = {number: row for number, row in numbered if not all(map(is_blank, row))}
    ranges = sheet.merged_cell_ranges or []
    merged = [((r0 + 1, c0 - left), (r1 + 1, c1 - left)) for (r0, c0), (r1, c1) in ranges]
    return _Sheet(name, rows, merged, find_header(dict(islice(rows.items(), SAMPLE_ROWS)), file))


def _named_sheet(book: CalamineWorkbook, requested: str, file: InputFile) -> _Sheet:
    names = book.sheet_names
    name = requested if requested in names else _by_spelling(names).get(fold(requested))
    if name is None:
        raise UserError(
            f'{file} has no sheet "{requested}". Its sheets are: {listed(names)}. Name one with '
            f"{option('sheet')}."
        )
    sheet = _load(book, name, file)
    if not sheet.rows:
        raise UserError(f'Sheet "{name}" of {file} is empty. Its sheets are: {listed(names)}.')
    return sheet


def _by_spelling(names: list[str]) -> dict[str, str]:
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    return by_number | {fold(name): name for name in names}


def _only_table(book: CalamineWorkbook, file: InputFile) -> _Sheet:
    """The one visible sheet with a text column; failing that, with several columns, or with anything."""
    visible = (_load(book, name, file) for name in _visible(book))
    sheets = [sheet for sheet in visible if sheet.rows]
    if not sheets:
        raise UserError(f"{file} is empty: no visible sheet holds anything.")
    tables = (
        [sheet for sheet in sheets if names_texts(sheet.header)]
        or [sheet for sheet in sheets if len(sheet.header) > 1]
        or sheets
    )
    if len(tables) > 1:
        kind = (
            UserError
            if any(fold(str(name)) in _LABELS for each in tables for name in each.header)
            else SeveralSheets
        )
        raise kind(
            f"{file} has several sheets with a table: {listed([sheet.name for sheet in tables])}. "
            f"Name one with {option('sheet')}."
        )
    if len(sheets) > 1:
        note(f'Reading sheet "{tables[0].name}" of {file}; {option("sheet")} chooses another.')
    return tables[0]


def _fill_merged_cells(sheet: _Sheet) -> None:
    """Give a merged cell's value to every row and named column that it covers."""
    numbers = list(sheet.rows)
    header_row = sheet.header_row
    header = sheet.header
    named = [column for column, name in enumerate(header) if not is_blank(name)] or range(len(header))
    for (top, left), (bottom, right) in sheet.merged:
        if top not in sheet.rows or not 0 <= left < len(header):
            continue
        # A heading across the whole table is not an item, and a name is not repeated along the header.
        heading = top <= header_row or (left <= named[0] and right >= named[-1])
        columns = [left] if heading else [left, *(column for column in named if left < column <= right)]
        for number in range(top, min(bottom, header_row if top <= header_row else numbers[-1]) + 1):
            for column in columns if number in sheet.rows else ():
                sheet.rows[number][column] = sheet.rows[top][left]
