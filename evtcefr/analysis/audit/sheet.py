"""The sheet that a coder fills in. Each row says which draw it is from, so any format or order will do."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evtcefr.analysis.audit.codebook import codebook_rows
from evtcefr.analysis.audit.population import Hashes, Population
from evtcefr.errors import UserError
from evtcefr.front_end import option, standing_in
from evtcefr.labeling.labelled import Labelled
from evtcefr.metrics.confusion import Integers
from evtcefr.model_store.seen import hashes
from evtcefr.notes import note, warn
from evtcefr.reports.wording import count
from evtcefr.storage.locations import Location
from evtcefr.tables import columns
from evtcefr.tables.formats.markup import holds_html
from evtcefr.tables.formats.workbook_writer import CHOICES, CODEBOOK, WRAP
from evtcefr.tables.frames import Readable, locate_source
from evtcefr.tables.inputs import Input
from evtcefr.tables.opening import read_table
from evtcefr.tables.rows import Rows
from evtcefr.tasks.labels import MISSING, find_label_column, parse_labels
from evtcefr.tasks.task import Task
from evtcefr.texts.columns import TextColumns
from evtcefr.texts.texts import Texts

FORMAT_VERSION = 1
ID_COLUMN = "audit_id"
OWN_COLUMNS = ("text", "label", "note", ID_COLUMN)
CODERS = ("first_coders_label", "second_coders_label")
"""The columns by which a sheet of settled disagreements is known."""
_ID = re.compile(r"v1-(random|doubtful)-n(\d{1,9})-seed(\d{1,10})-([0-9a-f]{12})-([0-9a-f]{16})")


@dataclass(frozen=True)
class Draw:
    kind: str
    """Either "random" or "doubtful"."""
    size: int
    seed: int
    corpus: str
    """The `Population.fingerprint`."""

    def id_of(self, row: int) -> str:
        return f"v{FORMAT_VERSION}-{self.kind}-n{self.size}-seed{self.seed}-{self.corpus}-{row:016x}"


def blank_sheet(task: Task, draw: Draw, ids: Hashes, texts: Sequence[str | None], kept: pa.Table) -> pa.Table:
    """It holds nothing of the model's, not even in a hidden column."""
    fields = [
        pa.field("text", pa.large_string(), metadata={WRAP: b""}),
        pa.field("label", pa.string(), metadata={CHOICES: "\n".join(task.labels)}),
        pa.field("note", pa.string(), metadata={WRAP: b""}),
        *kept.schema,
        pa.field(ID_COLUMN, pa.string()),
    ]
    empty = [None] * len(ids)
    return pa.table(
        [texts, empty, empty, *kept.columns, list(map(draw.id_of, ids.tolist()))],
        schema=pa.schema(fields, {CODEBOOK: json.dumps(codebook_rows(task))}),
    )


@dataclass(frozen=True)
class CodedSheet:
    name: str
    draw: Draw
    members: Integers
    """Each row of the sheet, as a member of the population."""
    labels: Integers
    """`MISSING` where it is uncoded."""
    label_column: str
    settles: bool

    @classmethod
    def read(
        cls,
        file: Location,
        table: pa.Table,
        labelled: Labelled,
        population: Population,
        label_column: str | None,
    ) -> Self:
        """`table` is what `read_sheet` gave."""
        name, task = file.name, labelled.task
        draws, ids = _parse_ids(table[ID_COLUMN], name)
        if len(draws) > 1:
            raise UserError(
                f"{name} mixes the rows of {len(draws)} samples. Keep each in a sheet of its own."
            )
        members = population.members(ids)
        if draws[0].corpus != population.fingerprint:
            raise UserError(
                f"{name} was drawn from another corpus than {labelled.name}, or rows or texts have changed "
                f"since: {int((members >= 0).sum()):,} of its {count(len(ids), 'row')} are there. Name the "
                "corpus that `audit sample` was given."
            )
        if (members < 0).any():
            raise UserError(
                f"In {name}, the {ID_COLUMN} of data row {members.argmin() + 1:,} was changed. Put it back."
            )
        if len(repeats := np.setdiff1d(np.arange(len(ids)), np.unique(ids, return_index=True)[1])):
            raise UserError(
                f"In {name}, data row {repeats[0] + 1:,} repeats an earlier {ID_COLUMN}. Keep one of them."
            )
        _check_texts(table, name, hashes(labelled.texts.at(population.positions[members])), labelled)
        label_column = find_label_column(task, table, Input(file, label_column=label_column))
        labels = parse_labels(task, table[label_column], column=label_column)
        return cls(name, draws[0], members, labels, label_column, set(CODERS) <= set(table.column_names))

    def coded(self) -> tuple[Integers, Integers]:
        """The members that have a code, and their codes."""
        if (self.labels == MISSING).all():
            raise UserError(
                f'{self.name} has no coded row. Fill in its column "{self.label_column}", and save it.'
            )
        return self.members[self.labels != MISSING], self.labels[self.labels != MISSING]


def locate_sheets(coded: Readable | Sequence[Readable]) -> list[Location]:
    return (
        list(map(locate_source, coded))
        if isinstance(coded, list | tuple)
        else [locate_source(cast(Readable, coded))]
    )


def read_sheet(file: Location, sheet: str | None) -> pa.Table:
    with standing_in(sheet="coded_sheet"):
        table = read_table(Input(file, sheet=sheet))
    names = [
        ID_COLUMN if columns.fold(name) == columns.fold(ID_COLUMN) else name for name in table.column_names
    ]
    if names.count(ID_COLUMN) != 1 or not len(table):
        raise UserError(
            f"{file.name} has no rows with an {ID_COLUMN}, so nothing shows that it is a random sample, or "
            "of what. Code a sheet from `evtcefr audit sample`, and keep that column."
        )
    return table.rename_columns(names)


def as_drawn_from(corpus: Texts, sheet: pa.Table, name: str) -> Texts:
    """The corpus, read so that the most of the sheet's ids are its texts'. The sheet may be an older one."""
    ids = _parse_ids(sheet[ID_COLUMN], name)[1]

    def ids_found(texts: Texts) -> int:
        return int(np.isin(ids, np.concatenate([ids[:0], *map(hashes, texts.as_shown())])).sum())

    columns = corpus.columns
    if columns.stem is None and not holds_html(corpus.rows.sample[columns.text]):
        return corpus
    older = (corpus.as_release_0_1_read_them(with_stems=each) for each in (True, False))
    best = max(corpus, *older, key=ids_found)
    if best.columns.stem != columns.stem:
        note(f"{name} was drawn from the items without their stems, so they are read without.")
    return best


def refuse_doubtful_sheet(rows: Rows, name: str) -> None:
    for column in (each for each in rows.schema.names if columns.fold(each) == columns.fold(ID_COLUMN)):
        if pc.any(pc.match_substring(rows.select([column])[column].cast(pa.string()), "-doubtful-")).as_py():
            raise UserError(
                f"{name} holds the model's most doubtful rows, which are not a random sample. Draw one with "
                f"`evtcefr audit sample`, without {option('doubtful')}."
            )


def _parse_ids(column: pa.ChunkedArray, name: str) -> tuple[list[Draw], Hashes]:
    """The draws, and each row's id. A draw of the same seed and a larger size includes a smaller one."""
    sizes: dict[tuple[str, int, str], int] = {}
    ids = []
    for row, cell in enumerate(column.cast(pa.string()).to_pylist(), start=1):
        cell = (cell or "").strip().lower()
        if re.match(rf"v(?!{FORMAT_VERSION}-)\d+-", cell):
            raise UserError(f"{name} was drawn by a later evtcefr. Upgrade evtcefr.")
        if not (found := _ID.fullmatch(cell)):
            raise UserError(
                f"In {name}, data row {row:,} has no valid {ID_COLUMN}. A row that was added by hand is not "
                "part of the sample: remove it, or put its id back."
            )
        key = found[1], int(found[3]), found[4]
        sizes[key] = max(sizes.get(key, 0), int(found[2]))
        ids.append(int(found[5], 16))
    draws = [Draw(kind, size, seed, corpus) for (kind, seed, corpus), size in sizes.items()]
    return draws, np.array(ids, dtype=np.uint64)


def _check_texts(table: pa.Table, name: str, expected: Hashes, labelled: Labelled) -> None:
    """Sorting only some columns of a spreadsheet would give each code to another row."""
    if (column := next((each for each in table.column_names if columns.fold(each) == "text"), None)) is None:
        return
    found = hashes(TextColumns(column).texts_in(table))
    if len(moved := np.flatnonzero((found != expected) & np.isin(found, expected))):
        raise UserError(
            f"In {name}, the text of data row {moved[0] + 1:,} belongs to another row's {ID_COLUMN}, as if "
            "only some columns were sorted. Undo that, and sort all columns together."
        )
    if edited := int((found != expected).sum()):
        warn(f"In {name}, {count(edited, 'text')} changed. The codes count for the original texts.")
