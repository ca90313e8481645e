"""The items of a REDCap data dictionary."""

import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from evtcefr.notes import note
from evtcefr.tables.cells import text_table
from evtcefr.tables.columns import fold
from evtcefr.tables.formats.markup import strip_html, without_placeholders
from evtcefr.tables.formats.responses import Opened
from evtcefr.tables.inputs import InputFile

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
# {field} embeds another field's box, and [field] pipes in its answer.
_FIELD = re.compile(r"\{[a-z]\w{0,99}(?::icons)?\}|\[[a-z][a-z\d]{0,40}[_:][\w:()-]{1,60}\]")


def items_if_redcap(opened: Opened, file: InputFile) -> pa.RecordBatchReader | None:
    """The items, or None if this is no data dictionary."""
    roles = {fold(spelling): role for role, spellings in _SPELLINGS.items() for spelling in spellings}
    columns = {roles[fold(name)]: name for name in opened.sample.column_names if fold(name) in roles}
    if not {"field", "form", "type", "text"} <= columns.keys():
        return None
    note(f"{file} is a REDCap data dictionary: reading the labels of the fields that people answer.")
    rows = (row for batch in opened.rows_from(0) for row in batch.to_pylist())
    fields = ({role: str(row.get(columns.get(role)) or "").strip() for role in _SPELLINGS} for row in rows)
    return text_table(("field", "form", "section", "type", "stem", "text"), _items(fields))


def _items(fields: Iterator[dict[str, str]]) -> Iterator[dict[str, Any]]:
    form = section = ""
    stems: dict[str, str] = {}
    for field in fields:
        if not (field["form"] or field["text"]):  # a note or a total that somebody added in a spreadsheet
            continue
        heading = _wording(field["section"])
        section = heading or (section if field["form"] == form else "")
        form = field["form"]
        # REDCap keeps a matrix's header in the section header of its first field.
        stem = stems.setdefault(field["matrix"], heading) if field["matrix"] else None
        if field["type"].lower() not in _NOT_ANSWERED:
            yield {**field, "section": section, "stem": stem, "text": _wording(field["text"])}


def _wording(markup: str) -> str:
    return without_placeholders(strip_html(markup), _FIELD)
