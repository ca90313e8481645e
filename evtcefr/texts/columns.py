"""The one rule for which columns a model reads. It needs only the first rows of a table."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.model_store.seen import Seen
from evtcefr.notes import note
from evtcefr.storage.manifests import Settings
from evtcefr.tables.cells import MEANS_MISSING
from evtcefr.tables.columns import fold, named_column, usual_column
from evtcefr.tables.content import is_code, words_in
from evtcefr.tables.formats.markup import holds_html, without_html
from evtcefr.tables.inputs import Input
from evtcefr.tables.text_column import find_text_column
from evtcefr.tasks.task import Task, Wording, after_stem

_USUAL_STEMS = ("stem", "item_stem", "question_stem")
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.null())
# What a column says if it tells whether a subject is one of science, technology, engineering and maths.
_YES_OR_NO = frozenset({"yes", "no", "y", "n", "true", "false", "stem", "nonstem", "notstem"})


@dataclass(frozen=True)
class TextColumns:
    text: str
    stem: str | None = None
    keeps_markup: bool = False
    """Whether HTML in a cell counts as text, as it did in what release 0.1.0 stored."""

    @property
    def names(self) -> list[str]:
        return [self.text] if self.stem is None else [self.text, self.stem]

    def texts_in(self, table: pa.Table, wording: Wording = after_stem) -> list[str | None]:
        """Each row's text, after its stem if it has one.

        With a task's `wording`, this is what its model reads; without, what a person should see.
        """
        stems = [None] * len(table) if self.stem is None else _cells(table, self.stem, self.keeps_markup)
        pairs = zip(_cells(table, self.text, self.keeps_markup), stems, strict=True)
        return [text and wording(text, stem) for text, stem in pairs]

    def for_a_predictor(self, table: pa.Table, task: Task) -> pa.Array | pa.ChunkedArray:
        """A Predictor applies the task's wording itself, but a stem needs it before the two are joined."""
        if self.stem is None:
            return without_html(table[self.text])
        return pa.array(self.texts_in(table, task.wording), pa.large_string())

    def were_seen(self, table: pa.Table, task: Task, seen: Seen) -> NDArray[np.bool_]:
        """Which rows a model has `seen`: with or without their stem, and as any release has read them."""
        markups = {False, holds_html(table[self.text])}
        columns = [TextColumns(self.text, *each) for each in product({None, self.stem}, markups)]
        readings = product(columns, (task.wording, task.wording_of_version_1))
        return np.any([seen.has_texts(each.texts_in(table, wording)) for each, wording in readings], axis=0)


def settle_columns(sample: pa.Table, asked: Input, recorded: Settings | None = None) -> TextColumns:
    """The columns that were asked for, else those `recorded` with the labels, else the obvious ones."""
    names = sample.column_names
    earlier_text = usual_column(names, [recorded.text_column]) if recorded and recorded.text_column else None
    text = earlier_text if earlier_text and asked.text_column is None else find_text_column(sample, asked)

    stem = None
    if asked.stem_column is not None:
        stem = named_column(names, asked.stem_column, named_by="stem_column", source=asked.name)
    elif not asked.no_stem and recorded and text == earlier_text:
        stem = _recorded_stem(names, recorded, asked)
    elif not asked.no_stem and asked.unit == "item":
        stem = _obvious_stem(sample, text, asked)

    if stem == text:
        raise UserError(
            f'Column "{text}" cannot be both the texts and their stems. Leave {option("stem_column")} out.'
        )
    columns = TextColumns(text, stem)
    for name in columns.names:
        if not _holds_text(kind := sample.schema.field(name).type):
            raise UserError(f'Column "{name}" of {asked.name} holds {kind}, not text. Name another column.')
        if holds_html(sample[name]):
            note(f'Column "{name}" holds HTML. Its words are read without the markup.')
    return columns


def _recorded_stem(names: list[str], recorded: Settings, asked: Input) -> str | None:
    if recorded.stem_column is not None:
        return usual_column(names, [recorded.stem_column])
    if asked.unit == "item" and (unread := usual_column(names, _USUAL_STEMS)):
        note(
            f'The items of {asked.name} were labelled without column "{unread}", and so are read without it. '
            f"{option('stem_column', unread)} labels them again, each after its stem."
        )
    return None


def _obvious_stem(sample: pa.Table, text: str, asked: Input) -> str | None:
    """In education research, a column of this name may also say whether a subject is a STEM subject."""
    name = usual_column([each for each in sample.column_names if each != text], _USUAL_STEMS)
    if name is None:
        return None
    cells = _cells(sample, name) if _holds_text(sample.schema.field(name).type) else ["0"]
    stems = {cell.strip() for cell in cells if cell and cell.strip().casefold() not in MEANS_MISSING}
    if not stems:
        return name
    if all(is_code(stem) or fold(stem) in _YES_OR_NO for stem in stems):
        note(f'Column "{name}" holds no sentences, so it is not read as the items\' stems.')
        return None
    leads_on = any(stem.endswith(("…", "...", ":", "?", ",")) for stem in stems)
    items = [item for item, stem in zip(_cells(sample, text), cells, strict=True) if item and stem]
    are_whole = all(item.lstrip()[:1].isupper() for item in items)
    if are_whole and not leads_on and max(map(words_in, stems)) < 3:
        raise UserError(
            f'Column "{name}" of {asked.name} may hold the beginnings of the items, or something else, such '
            f"as their subjects. Add {option('stem_column', name)} to read each item after it, or "
            f"{option('no_stem', True)}."
        )
    note(f'Reading each item after its stem in column "{name}". {option("no_stem", True)} leaves stems out.')
    return name


def _holds_text(kind: pa.DataType) -> bool:
    return (kind.value_type if pa.types.is_dictionary(kind) else kind) in _TEXT_TYPES


def _cells(table: pa.Table, column: str, keeps_markup: bool = False) -> list[str | None]:
    texts = table[column].cast(pa.large_string()) if keeps_markup else without_html(table[column])
    cells: list[str | None] = texts.to_pylist()
    return cells
