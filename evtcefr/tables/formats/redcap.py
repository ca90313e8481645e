"""The items of a REDCap data dictionary."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from evtcefr.storage.locations import Location
from evtcefr.tables.cells import text_table
from evtcefr.tables.columns import fold
from evtcefr.tables.notes import note
from evtcefr.tables.text import strip_html

# Each column's name in a downloaded dictionary, and in one from the API.
_SPELLINGS = {
    "field": ("Variable / Field Name", "field_name"),
    "form": ("form_name",),
    "section": ("section_header",),
    "type": ("field_type",),
    "text": ("field_label",),
    "matrix": ("matrix_group_name",),
}
_NOT_ANSWERED = {"descriptive", "calc", "file", "sql"}


def items_if_redcap(table: pa.RecordBatchReader, file: Location) -> pa.RecordBatchReader:
    """The items, if `table` is a data dictionary; else `table` as it is."""
    roles = {fold(spelling): role for role, spellings in _SPELLINGS.items() for spelling in spellings}
    columns = {roles[fold(name)]: name for name in table.schema.names if fold(name) in roles}
    if not {"field", "form", "type", "text"} <= columns.keys():
        return table
    note(f"{file} is a REDCap data dictionary: reading the labels of the fields that people answer.")
    rows = (row for batch in table for row in batch.to_pylist())
    fields = ({role: str(row.get(columns.get(role)) or "").strip() for role in _SPELLINGS} for row in rows)
    return text_table(("field", "form", "section", "type", "stem", "text"), _items(fields))


def _items(fields: Iterator[dict[str, str]]) -> Iterator[dict[str, Any]]:
    form = section = ""
    stems: dict[str, str] = {}
    for field in fields:
        if not (field["form"] or field["text"]):  # a note or a total that somebody added in a spreadsheet
            continue
        heading = strip_html(field["section"])
        section = heading or (section if field["form"] == form else "")
        form = field["form"]
        # REDCap keeps a matrix's header in the section header of its first field.
        stem = stems.setdefault(field["matrix"], heading) if field["matrix"] else None
        if field["type"].lower() not in _NOT_ANSWERED:
            yield {**field, "section": section, "stem": stem, "text": strip_html(field["text"])}
