"""What a person has changed on the page: texts edited, added and removed, and labels overruled."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from evtcefr.errors import UserError
from evtcefr.inference.prediction import MAX_CHARACTERS
from evtcefr.metrics.confusion import Integers
from evtcefr.notes import warn
from evtcefr.reports.wording import count, listing
from evtcefr.serving.workbench.options import MAX_ROWS
from evtcefr.serving.workbench.upload import Checked
from evtcefr.tables.columns import usual_column
from evtcefr.tasks.labels import MISSING
from evtcefr.texts.places import ADDED, Places
from evtcefr.texts.roles import USUAL_INSTRUMENTS, USUAL_SCALES, USUAL_SUBSCALES
from evtcefr.texts.texts import Texts


class Correction(BaseModel):
    """None leaves a cell as it is. An added row follows `row`, and shares its instrument, scale and stem."""

    model_config = ConfigDict(extra="forbid", str_max_length=MAX_CHARACTERS)

    row: int = Field(ge=0)
    """Its place among the texts that were read, counted from 0."""
    action: Literal["change", "add", "remove"] = "change"
    text: str | None = None
    stem: str | None = None
    scale: str | None = None
    label: str | None = None
    """An empty one gives the row back to the model."""

    @property
    def mark(self) -> str | None:
        if self.action == "add":
            return "added"
        return None if self.text is None and self.stem is None and self.scale is None else "edited"


def read_corrections(content: bytes, texts: Texts) -> list[Correction]:
    try:
        corrections = TypeAdapter(list[Correction]).validate_json(content)
    except ValidationError:
        raise UserError(
            "The field corrections must be a file with a JSON list, as the page sends it."
        ) from None
    if sum(each.action == "add" for each in corrections) > MAX_ROWS - texts.rows.count:
        raise UserError(f"This page takes at most {MAX_ROWS:,} rows, those that you add included.")
    for each in corrections:
        if each.row >= texts.rows.count or each.label not in (None, "", *texts.task.labels):
            raise UserError("A correction names a row or a label that is not there. Choose the files again.")
    return corrections


def corrected(checked: Checked, corrections: Sequence[Correction]) -> Checked:
    texts = checked.texts
    rows = _rows_after(corrections, texts.rows.count)
    if not rows:
        raise UserError("Every row has been removed. Put one back.")
    coded = np.array([_label(row, checked) for row in rows], np.int64)
    marks = [row.mark for row in rows]
    done = {
        "edited": marks.count("edited"),
        "added": marks.count("added"),
        "removed": texts.rows.count + marks.count("added") - len(rows),
    }
    if not any(done.values()):
        return replace(checked, coded=coded)
    changes = [f"{verb} {count(number, texts.task.unit)}" for verb, number in done.items() if number]
    warn(f"On the web page, a person {listing(changes)}.")
    origins = np.array([row.row for row in rows], np.int64)
    is_added = np.array([row.action == "add" for row in rows])
    table = _table(texts, rows, origins, is_added)
    return replace(
        checked, texts=texts.rearranged(table, texts.columns, _places(texts, origins, is_added)), coded=coded
    )


def _rows_after(corrections: Sequence[Correction], total: int) -> list[Correction]:
    """A correction for each row that is left, in order. Most of them change nothing."""
    own = {each.row: each for each in corrections if each.action != "add"}
    kept = (own.get(row) or Correction(row=row) for row in range(total))
    added = (each for each in corrections if each.action == "add")
    return sorted((each for each in (*kept, *added) if each.action != "remove"), key=lambda each: each.row)


def _label(row: Correction, checked: Checked) -> int:
    if row.label is None and row.action == "change":
        return int(checked.coded[row.row])
    return checked.texts.task.labels.index(row.label) if row.label else MISSING


def _table(texts: Texts, rows: Sequence[Correction], origins: Integers, is_added: np.ndarray) -> pa.Table:
    whole = texts.rows.stream().read_all()
    scale = usual_column(texts.names, USUAL_SUBSCALES)
    wider = (usual_column(texts.names, names) for names in (USUAL_SCALES, USUAL_INSTRUMENTS))
    shared = (texts.columns.stem, scale, *wider, "file")
    unshared = pa.array(origins, mask=is_added)
    columns = {name: whole[name].take(origins if name in shared else unshared) for name in texts.names}
    by_hand = f"{texts.task.name}_by_hand"
    for attribute, name in {
        "text": texts.columns.text,
        "stem": texts.columns.stem,
        "scale": scale,
        "mark": by_hand,
    }.items():
        typed = pa.chunked_array([[getattr(row, attribute) for row in rows]], pa.large_string())
        if name is not None and typed.null_count < len(typed):
            columns[name] = (
                typed.fill_null(columns[name].cast(pa.large_string())) if name in columns else typed
            )
    return pa.table(columns)


def _places(texts: Texts, origins: Integers, is_added: np.ndarray) -> Places:
    places = texts.places.take(origins)
    # A questionnaire's items are known by their own numbers, and their rows are only counted.
    numbers = np.arange(1, len(origins) + 1) if texts.are_questionnaires else places.rows
    return replace(places, rows=np.where(is_added, ADDED, numbers))
