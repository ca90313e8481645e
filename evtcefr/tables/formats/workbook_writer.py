"""Writing an Excel workbook in which text stays text and numbers stay numbers."""

import datetime as dt
import json
import math
import shutil
from decimal import Decimal
from typing import Any

import pyarrow as pa
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from evtcefr.errors import UserError, writing_to
from evtcefr.storage.scratch import scratch_folder
from evtcefr.tables.cells import as_text, values_of

MAX_ROWS, MAX_COLUMNS, MAX_CELL_CHARACTERS = 1_048_575, 16_384, 32_767
CHOICES, WRAP, CODEBOOK = b"evtcefr.choices", b"evtcefr.wrap", b"evtcefr.codebook"
_DIGITS = 15
_TIME_FORMATS = {dt.datetime: "yyyy-mm-dd hh:mm:ss", dt.date: "yyyy-mm-dd", dt.time: "hh:mm:ss"}
_REMEDY = "Write .csv or .parquet instead."


def check_fits_sheet(batch: pa.RecordBatch | pa.Table, rows_before: int) -> None:
    """Refuse what Excel would cut off."""
    if rows_before + batch.num_rows > MAX_ROWS or batch.num_columns > MAX_COLUMNS:
        raise UserError(f"An Excel sheet holds {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. {_REMEDY}")
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if pa.types.is_primitive(column.type):
            continue
        for row, value in enumerate(values_of(column), rows_before + 1):
            if len(as_text(value).encode("utf-16-le")) > 2 * MAX_CELL_CHARACTERS:
                raise UserError(
                    f'Data row {row:,} of column "{name}" is longer than the {MAX_CELL_CHARACTERS:,} '
                    f"characters that an Excel cell holds. {_REMEDY}"
                )


def write_workbook(table: pa.RecordBatchReader, sink: pa.NativeFile) -> None:
    """A column with `CHOICES` in its metadata gets a drop-down list, and one with `WRAP` wraps its text.

    A table's `CODEBOOK`, rows of text in JSON, becomes a second sheet. The choices are its first cells under
    the header, since a list that is spelt out can hold no comma and only 255 characters.
    """
    with scratch_folder(FileCreateError) as scratch:
        path = scratch / "table.xlsx"
        book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        _fill(book, table)
        if codebook := (table.schema.metadata or {}).get(CODEBOOK):
            _add_codebook(book, json.loads(codebook))
        book.close()
        with writing_to("the output"), path.open("rb") as written:
            shutil.copyfileobj(written, sink)


def _fill(book: xlsxwriter.Workbook, table: pa.RecordBatchReader) -> None:
    sheet = book.add_worksheet()
    styles = {kind: book.add_format({"num_format": pattern}) for kind, pattern in _TIME_FORMATS.items()}
    sheet.freeze_panes(1, 0)
    sheet.set_row(0, None, book.add_format({"bold": True}))
    for column, name in enumerate(table.schema.names):
        _write_text(sheet, 0, column, name)
    row = 0
    for batch in table:
        check_fits_sheet(batch, row)
        columns = [values_of(column) for column in batch.columns]
        if row == 0:
            for index, (field, values) in enumerate(zip(table.schema, columns, strict=True)):
                shown = (field.name, *_choices(field), *values[:200])
                wraps = WRAP in (field.metadata or {})
                style = book.add_format({"text_wrap": True, "valign": "top"}) if wraps else None
                sheet.set_column(index, index, min(max(len(as_text(each)) for each in shown) + 2, 70), style)
        for values_in_row in zip(*columns, strict=True):
            row += 1
            for column, value in enumerate(values_in_row):
                _write_cell(sheet, row, column, value, styles)
    for index, field in enumerate(table.schema):
        if row and (choices := _choices(field)):
            source = f"=Codebook!$A$2:$A${len(choices) + 1}"
            sheet.data_validation(1, index, row, index, {"validate": "list", "source": source})


def _add_codebook(book: xlsxwriter.Workbook, rows: list[list[str]]) -> None:
    sheet = book.add_worksheet("Codebook")
    wrapped = book.add_format({"text_wrap": True, "valign": "top"})
    sheet.set_column(0, 1, 22, wrapped)
    sheet.set_column(2, 3, 70, wrapped)
    sheet.set_row(0, None, book.add_format({"bold": True}))
    for number, row in enumerate(rows):
        for column, text in enumerate(row):
            if text:
                _write_text(sheet, number, column, text[:MAX_CELL_CHARACTERS])


def _choices(field: pa.Field) -> list[str]:
    return (field.metadata or {}).get(CHOICES, b"").decode().splitlines()


def _write_cell(sheet: Any, row: int, column: int, value: Any, styles: dict[Any, Any]) -> None:
    if value is None:
        return
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif _is_exact_in_excel(value):
        sheet.write_number(row, column, value)
    elif type(value) in styles and not getattr(value, "tzinfo", None) and getattr(value, "year", 1901) > 1900:
        sheet.write_datetime(row, column, value, styles[type(value)])
    else:
        _write_text(sheet, row, column, as_text(value))


def _is_exact_in_excel(value: Any) -> bool:
    if isinstance(value, int | Decimal):
        return len(Decimal(value).as_tuple().digits) <= _DIGITS
    return isinstance(value, float) and math.isfinite(value)


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would copy such a text into the file as markup. In pieces it is escaped.
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, column, text)
