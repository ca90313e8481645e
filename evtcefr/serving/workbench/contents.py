"""What the page shows of an upload: each file's count, each row with its details, and the obvious columns."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from evtcefr.analysis.align.command import USUAL_TITLES
from evtcefr.analysis.progress.wide import WAVE, obvious_groups
from evtcefr.analysis.rate.students import students_of
from evtcefr.errors import UserError
from evtcefr.inference.prediction import MAX_CHARACTERS
from evtcefr.notes import taking_notes
from evtcefr.serving.workbench.upload import Checked
from evtcefr.tables.cells import as_text, values_of
from evtcefr.tables.columns import usual_column
from evtcefr.tables.formats.essays import essay_text
from evtcefr.tables.formats.workbook import each_sheet
from evtcefr.tables.listing import list_files
from evtcefr.tables.questionnaires.reader import SCHEMA
from evtcefr.tables.readers import naming_file_in_errors, open_file
from evtcefr.tasks.labels import MISSING
from evtcefr.terminal import shortened
from evtcefr.texts.columns import TextColumns
from evtcefr.texts.roles import USUAL_INSTRUMENTS, USUAL_INTENDED, USUAL_SUBSCALES
from evtcefr.texts.texts import Texts

_PREVIEW_ROWS, _PREVIEW_COLUMNS = 5, 40
_DETAILS = {
    "instrument": USUAL_INSTRUMENTS,
    "scale": USUAL_SUBSCALES,
    "number": ("number", "no", "item_id", "item_no", "id"),
    "page": ("page",),
    "doubt": ("doubt",),
}
_DETAILS_OF_ESSAYS = {"when": (WAVE, "date"), "doubt": ("problem",)}
_DOCUMENTS_TRIED, _ITEMS_OF_A_QUESTIONNAIRE = 3, 5


def layout_of(files: Texts) -> dict[str, Any]:
    """What a person needs to choose the column of texts, if that is unclear."""
    sample = files.rows.sample.slice(0, _PREVIEW_ROWS)
    shown = [_cells(column, 120) for column in sample.columns[:_PREVIEW_COLUMNS]]
    ours = [*SCHEMA.names, "problem"] if files.are_questionnaires or _are_essays(files) else []
    return {
        "columns": files.names,
        "preview": list(zip(*shown, strict=True)),
        "choices": [name for name in files.names if name not in ours],
    }


def sheets_of(files: Texts) -> list[str]:
    with suppress(UserError):
        if len(files.files) == 1 and files.files[0].format == "workbook":
            with naming_file_in_errors(files.files[0]), each_sheet(files.files[0]) as sheets:
                return [str(sheet.asked.sheet) for sheet in sheets]
    return []


def contents_of(files: Texts, checked: Checked, uploaded: Sequence[Path]) -> dict[str, Any]:
    texts = checked.texts
    everything = np.arange(texts.rows.count)
    own_files = texts.cells("file").cast(pa.string()) if "file" in texts.names else texts.places.files
    names = None if own_files is None else own_files.to_pylist()
    are_documents = files.are_questionnaires or _are_essays(files)
    details = _details(checked) | {"place": names if are_documents else texts.places.in_words(everything)}
    return {
        "text_column": texts.columns.text,
        "stem_column": texts.columns.stem,
        "texts": [(each or "")[: MAX_CHARACTERS + 1] for each in texts.at(everything)],
        "rows": texts.places.rows.tolist(),
        "files": names or [files.name] * texts.rows.count,
        "details": details,
        "counts": _counts(files, texts.rows.count, uploaded),
        "report_columns": [name for name in texts.names if name not in texts.columns.names],
        "obvious": _obvious(checked),
    }


@taking_notes()
def may_be_essays(files: Texts) -> bool:
    """Whether documents that give hardly an item are mostly paragraphs of several sentences."""
    if files.task.unit != "item":
        return False
    with suppress(UserError):
        if not files.are_questionnaires:
            return False
        if files.cells("doubt").null_count >= _ITEMS_OF_A_QUESTIONNAIRE * len(files.files):
            return False
    paragraphs = []
    with suppress(UserError):
        documents = [file for file in list_files(replace(files.given, unit="text")) if file.format == "essay"]
        for file in documents[:_DOCUMENTS_TRIED]:
            with naming_file_in_errors(file):
                paragraphs += essay_text(file).splitlines()
    prose = [each for each in paragraphs if re.search(r"[a-z]{2}[.!?]\s+[A-Z]", each)]
    return 2 * sum(map(len, prose)) > sum(map(len, paragraphs))


def _are_essays(files: Texts) -> bool:
    return not files.are_questionnaires and all(file.format == "essay" for file in files.files)


def _details(checked: Checked) -> dict[str, Any]:
    """By name, a cell for each row."""
    texts = checked.texts
    plain = [field.name for field in texts.rows.schema if not pa.types.is_nested(field.type)]
    usual = _DETAILS if texts.task.unit == "item" else _DETAILS_OF_ESSAYS
    columns = {detail: usual_column(plain, names) for detail, names in usual.items()}
    details: dict[str, Any] = {
        detail: _cells(texts.cells(column), 300) for detail, column in columns.items() if column
    }
    if texts.columns.stem is not None:
        table = texts.rows.select(texts.columns.names)
        for detail, column in (("text", texts.columns.text), ("stem", texts.columns.stem)):
            details[detail] = [(each or "")[:MAX_CHARACTERS] for each in TextColumns(column).texts_in(table)]
    if texts.task.unit == "text" and (names := _names(texts, plain)):
        details["name"] = names
    details["label"] = ["" if each == MISSING else texts.task.labels[each] for each in checked.coded]
    return details


def _names(texts: Texts, columns: Sequence[str]) -> list[str] | None:
    """The students, as the class report calls them, or else the texts' titles."""
    with suppress(UserError):  # a report asks who is who
        _, names, found = students_of(texts, None)
        if found:
            return names
    title = usual_column(columns, USUAL_TITLES)
    return _cells(texts.cells(title), 200) if title else None


def _counts(files: Texts, total: int, uploaded: Sequence[Path]) -> list[int]:
    """How many rows each uploaded file gives."""
    if files.given.location.is_file():
        return [total if file == Path(files.given.location.path) else 0 for file in uploaded]
    if _are_essays(files):  # each is slow to read again, and has a row even if it has no text
        by_name = Counter(files.cells("file").filter(files.cells("text").is_valid()).to_pylist())
    else:
        by_name = Counter({file.name: sum(map(len, open_file(file))) for file in files.files})
    counts = {Path(file.location.path): by_name[file.name] for file in files.files}
    return [counts.get(file, 0) for file in uploaded]


def _obvious(checked: Checked) -> dict[str, str | None]:
    """What the page suggests where a command would use no column unasked."""
    texts = checked.texts
    filled = [name for name in texts.names if texts.rows.sample[name].null_count < len(texts.rows.sample)]
    return {
        "scale_column": usual_column(filled, USUAL_SUBSCALES),
        "intended_column": usual_column(filled, USUAL_INTENDED),
        "by": next(iter(obvious_groups(texts)), None),
    }


def _cells(column: pa.ChunkedArray, most: int) -> list[str]:
    return [
        shortened("" if cell is None else as_text(cell), most) for cell in values_of(column.combine_chunks())
    ]
