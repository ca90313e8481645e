"""Any file of a questionnaire as rows of items, all with the same first columns."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.notes import note, warn
from evtcefr.tables.cells import as_text, batch_of
from evtcefr.tables.columns import fold, is_text_name, listed
from evtcefr.tables.formats.pdf import read_pdf
from evtcefr.tables.formats.word import WordFile
from evtcefr.tables.formats.workbook import each_sheet
from evtcefr.tables.inputs import InputFile
from evtcefr.tables.limits import MAX_ITEMS_IN_A_FILE
from evtcefr.tables.questionnaires import phrases
from evtcefr.tables.questionnaires.blocks import block_of, blocks_of_table
from evtcefr.tables.questionnaires.finding import Item, items_among
from evtcefr.tables.questionnaires.pdf_blocks import pdf_blocks
from evtcefr.tables.questionnaires.variables import labelled_variables
from evtcefr.tables.questionnaires.word_blocks import word_blocks
from evtcefr.tables.text_column import content_of, find_text_column, is_about_the_text

SCHEMA = pa.schema(
    dict.fromkeys(("instrument", "subscale", "number", "stem", "text"), pa.string())
    | {"reversed": pa.bool_(), "file": pa.string(), "page": pa.int32(), "doubt": pa.string()}
)
# A table's own columns that are one of ours under another name.
_ALSO_CALLED = {
    "instrument": ("instrument", "questionnaire", "survey", "form"),
    "subscale": ("subscale", "scale", "dimension", "factor", "block", "section"),
    "number": ("number", "no", "nr", "#", "itemno", "itemnumber", "exporttag", "field"),
    "stem": ("stem",),
    "reversed": ("reversed", "reverse", "reversecoded", "reversescored"),
    "file": ("file",),
    "page": ("page",),
    "doubt": ("doubt",),
}
_COPY = re.compile(r"[ _]?\d{1,3}$")
_EXPLAINS = re.compile("definition|description|rationale|explanation|translation|doubt", re.IGNORECASE)
_SHEETS_OF_NOTES = ("readme", "notes", "instructions", "info", "about", "references", "changelog")
_YES = ("true", "yes", "y", "1", "r", "x")

Row = dict[str, Any]
Open = Callable[[InputFile], pa.RecordBatchReader]
"""Reads a file as the table that it is."""


def items_of(file: InputFile, open_table: Open) -> pa.Table:
    named = {"instrument": posixpath.splitext(file.name)[0], "file": file.name}
    rows = [
        named | {key: value for key, value in row.items() if value is not None}
        for row in _rows(file, open_table)
    ]
    if not rows:
        raise UserError(
            f"Found no item in {file}: nothing in it is a numbered, tabled or labelled statement or question."
        )
    own = dict.fromkeys(name for row in rows for name in row if name not in SCHEMA.names)
    return pa.Table.from_batches(
        [batch_of(rows, pa.schema([*SCHEMA, *((name, pa.string()) for name in own)]))]
    )


def _rows(file: InputFile, open_table: Open) -> Iterable[Row]:
    location = file.location
    if location.suffix == ".pdf":
        return map(asdict, items_among(pdf_blocks(read_pdf(location).pages)))
    if location.suffix == ".docx":
        return map(asdict, items_among(word_blocks(WordFile(location))))
    if location.suffix in (".sav", ".zsav", ".dta"):
        return map(asdict, labelled_variables(file))
    if file.format == "lines":
        lines = _whole(file, open_table)["text"].to_pylist()
        found = items_among(list(map(block_of, lines)))
        return map(asdict, found if any(item.number for item in found) else map(_item, lines))
    if file.format == "workbook" and file.asked.sheet is None:
        with each_sheet(file) as sheets:
            if len(sheets) > 1:
                return list(_sheets_rows(sheets, open_table))
    return _table_rows(file, open_table)


def _sheets_rows(sheets: list[InputFile], open_table: Open) -> Iterator[Row]:
    for sheet in sheets:
        name = sheet.asked.sheet or ""
        if fold(name) in _SHEETS_OF_NOTES:
            warn(f'Left out sheet "{name}" of {sheet}, as notes. {option("sheet", name)} reads it.')
            continue
        try:
            rows = _table_rows(sheet, open_table)
        except UserError:
            warn(f'Found no item in sheet "{name}" of {sheet}.')
            continue
        yield from (row | {"instrument": row.get("instrument") or name} for row in rows)


def _table_rows(file: InputFile, open_table: Open) -> list[Row]:
    table = _whole(file, open_table)
    if not file.asked.text_column and len(columns := _columns_of_items(table, file)) > 1:
        note(f"Reading the items of {file} from several columns: {listed(columns)}. Each row names its own.")
        return [row for column in columns for row in _rows_of_one_among(table, column, columns, file)]
    try:
        text = find_text_column(table, replace(file.asked, location=file.location), quietly=True)
    except UserError:
        if file.format != "workbook" or file.asked.text_column or not (items := _laid_out(file, open_table)):
            raise
        return list(map(asdict, items))
    return _column_rows(table, text, file)


def _columns_of_items(table: pa.Table, file: InputFile) -> list[str]:
    """Those that hold statements. Beside a column named for its items, only its namesakes count."""

    def holds_statements(name: str) -> bool:
        cells = [cell for cell in table[name].to_pylist() if isinstance(cell, str) and cell.strip()]
        statements = sum(map(phrases.is_a_statement, cells))
        return statements > len(cells) / 2 and not content_of(table[name]).is_repeated

    names = [
        name
        for name in table.column_names
        if name != file.asked.stem_column and not is_about_the_text(name) and not _EXPLAINS.search(name)
    ]
    named = [
        name for name in names if is_text_name(_COPY.sub("", name)) and not content_of(table[name]).is_codes
    ]
    # Of "Question" and "Answer", only one holds the items.
    if len({fold(_COPY.sub("", name)) for name in named}) > 1:
        return []
    return [name for name in named or names if holds_statements(name)]


def _rows_of_one_among(table: pa.Table, column: str, columns: list[str], file: InputFile) -> list[Row]:
    """Lists may stand side by side, each with its own "No." or "Scale". The second of a name ends in _2."""
    copy = found[0] if (found := _COPY.search(column)) else ""
    names = [name for name in table.column_names if name not in columns]
    shared = {name: name for name in names if not (_COPY.search(name) and _COPY.sub("", name) in names)}
    own = {name: name + copy for name in shared if name + copy in names}
    part = pa.table({name: table[source] for name, source in (shared | own | {column: column}).items()})
    return [row | {"column": column} for row in _column_rows(part, column, file)]


def _column_rows(table: pa.Table, text: str, file: InputFile) -> list[Row]:
    spelt = {fold(name): name for name in table.column_names if name != text}
    ours = {
        role: next((spelt[each] for each in names if each in spelt), None)
        for role, names in _ALSO_CALLED.items()
    }
    ours["stem"] = file.asked.stem_column if file.asked.stem_column in table.column_names else ours["stem"]
    rows = []
    for cells in table.to_pylist():
        cells = {name: as_text(value).strip() for name, value in cells.items() if value is not None}
        if wording := cells.pop(text, ""):
            given: Row = {role: cells.pop(name) for role, name in ours.items() if name in cells}
            item = _item(wording)
            given["reversed"] = item.reversed or given.get("reversed", "").lower() in _YES
            given["page"] = (
                int(given["page"]) if given.get("page", "").isdecimal() and len(given["page"]) < 7 else None
            )
            own = {
                f"{name}_2" if fold(name) in SCHEMA.names else name: value for name, value in cells.items()
            }
            rows.append(asdict(item) | given | own)
    return rows


def _laid_out(file: InputFile, open_table: Open) -> list[Item]:
    """A sheet that was made to be filled in, and has no row of column names."""
    grid = _whole(replace(file, asked=replace(file.asked, header_row=0)), open_table).to_pylist()
    rows = [[block_of("" if cell is None else as_text(cell)) for cell in row.values()] for row in grid]
    return items_among(list(blocks_of_table(rows)))


def _whole(file: InputFile, open_table: Open) -> pa.Table:
    reader = open_table(file)
    batches = []
    rows = 0
    for batch in reader:
        batches.append(batch)
        if (rows := rows + len(batch)) > MAX_ITEMS_IN_A_FILE:
            raise UserError(
                f"{file} has more than {MAX_ITEMS_IN_A_FILE:,} rows, the limit for a questionnaire."
            )
    return pa.Table.from_batches(batches, reader.schema)


def _item(wording: str) -> Item:
    marker, number, rest = phrases.split_marker(wording)
    text, is_reversed, tag = phrases.without_marks(rest)
    return Item(text or wording, number if marker == "number" else None, tag, reversed=is_reversed)
