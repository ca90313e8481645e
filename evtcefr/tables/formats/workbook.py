"""Reading one sheet of an Excel workbook."""

import io
import re
import zipfile
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location
from evtcefr.tables.cells import column_of, type_of
from evtcefr.tables.columns import fold, listed
from evtcefr.tables.header import SAMPLE_ROWS, column_names, find_header, is_blank, names_texts, report_layout
from evtcefr.tables.limits import (
    BATCH_ROWS,
    MAX_WORKBOOK_BYTES,
    MAX_WORKBOOK_CELLS,
    MIB,
    check_archive,
    read_whole,
)
from evtcefr.tables.notes import note

_FILLED_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]{0,200}(?<!/)>""")


@dataclass(frozen=True)
class _Sheet:
    name: str
    rows: dict[int, list[Any]]
    """The rows that hold something, by their number."""
    merged: list[tuple[tuple[int, int], tuple[int, int]]]
    above: int
    """How many of `rows` stand above the header."""

    @property
    def header(self) -> list[Any]:
        return self.rows[list(self.rows)[self.above]]


def read_workbook(file: Location, sheet: str | None) -> pa.RecordBatchReader:
    content = read_whole(file, MAX_WORKBOOK_BYTES)
    if zipfile.is_zipfile(io.BytesIO(content)):
        _check_extent(file, check_archive(file, content, MAX_WORKBOOK_BYTES))
    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        chosen = _only_table(book, file) if sheet is None else _named_sheet(book, sheet, file)
    _fill_merged_cells(chosen)
    header, body = chosen.header, list(chosen.rows.values())[chosen.above + 1 :]
    unnamed = [index for index, name in enumerate(header) if is_blank(name)]
    names = column_names(header, [i for i in unnamed if not all(is_blank(row[i]) for row in body)])
    report_layout(file, chosen.above, header, names)
    columns = {name: [_value(row[index]) for row in body] for index, name in names.items()}
    table = pa.table({name: column_of(cells, type_of(cells)) for name, cells in columns.items()})
    return table.to_reader(BATCH_ROWS)


def _value(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell


def _load(book: CalamineWorkbook, name: str) -> _Sheet:
    sheet = book.get_sheet_by_name(name)
    top, left = sheet.start or (0, 0)
    rows = {number: row for number, row in enumerate(sheet.to_python(), top) if not all(map(is_blank, row))}
    merged = [((r0, c0 - left), (r1, c1 - left)) for (r0, c0), (r1, c1) in sheet.merged_cell_ranges or []]
    return _Sheet(name, rows, merged, find_header(list(rows.values())[:SAMPLE_ROWS]))


def _named_sheet(book: CalamineWorkbook, requested: str, file: Location) -> _Sheet:
    names = book.sheet_names
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    by_spelling = by_number | {fold(name): name for name in names}
    name = requested if requested in names else by_spelling.get(fold(requested))
    if name is None:
        raise UserError(
            f'{file} has no sheet "{requested}". Its sheets are: {listed(names)}. Name one with --sheet.'
        )
    sheet = _load(book, name)
    if not sheet.rows:
        raise UserError(f'Sheet "{name}" of {file} is empty. Its sheets are: {listed(names)}.')
    return sheet


def _only_table(book: CalamineWorkbook, file: Location) -> _Sheet:
    """The one visible sheet with a text column; failing that, with several columns, or with anything."""
    visible = (
        _load(book, sheet.name)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    )
    sheets = [sheet for sheet in visible if sheet.rows]
    if not sheets:
        raise UserError(f"{file} is empty: no visible sheet holds anything.")
    tables = (
        [sheet for sheet in sheets if names_texts(sheet.header)]
        or [sheet for sheet in sheets if len(sheet.header) > 1]
        or sheets
    )
    if len(tables) > 1:
        raise UserError(
            f"{file} has several sheets with a table: {listed([sheet.name for sheet in tables])}. "
            "Name one with --sheet."
        )
    if len(sheets) > 1:
        note(f'Reading sheet "{tables[0].name}" of {file}; --sheet chooses another.')
    return tables[0]


def _fill_merged_cells(sheet: _Sheet) -> None:
    """Give a merged cell's value to every row and named column that it covers."""
    numbers = list(sheet.rows)
    header_row, header = numbers[sheet.above], sheet.header
    named = [column for column, name in enumerate(header) if not is_blank(name)]
    for (top, left), (bottom, right) in sheet.merged:
        if top not in sheet.rows or not 0 <= left < len(header):
            continue
        # A heading across the whole table is not an item, and a name is not repeated along the header.
        heading = top <= header_row or (left <= named[0] and right >= named[-1])
        columns = [left] if heading else [left, *(column for column in named if left < column <= right)]
        for number in range(top, min(bottom, header_row if top <= header_row else numbers[-1]) + 1):
            for column in columns if number in sheet.rows else ():
                sheet.rows[number][column] = sheet.rows[top][left]


def _check_extent(file: Location, archive: zipfile.ZipFile) -> None:
    """A sheet is held as a full rectangle, so one stray cell far from the table could take all memory."""
    for part in archive.infolist():
        if "/media/" in part.filename:
            continue
        letters, rows, tail = set(), 0, b""
        with archive.open(part) as stream:
            while block := stream.read(MIB):
                cells = _FILLED_CELL.findall(tail + block)
                letters |= {column for column, _ in cells}
                rows = max([rows, *(int(row) for _, row in cells)])
                tail = block[-256:]
        columns = max(map(_column_number, letters), default=0)
        if rows * columns > MAX_WORKBOOK_CELLS:
            raise UserError(
                f"A sheet of {file} spans {rows:,} rows and {columns:,} columns, and the limit is "
                f"{MAX_WORKBOOK_CELLS:,} cells. Delete any stray cells far from the table, or save it as CSV."
            )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters.upper()[::-1]))
