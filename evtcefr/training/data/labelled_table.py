"""A table of training data with its columns found and its labels understood."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.metrics.leakage import group_determines_label, prompt_columns
from evtcefr.notes import note, warn
from evtcefr.storage.locations import Location, locate
from evtcefr.tables.columns import usual_column
from evtcefr.tasks.labels import MISSING, usual_label_columns
from evtcefr.tasks.task import Task, Wording
from evtcefr.texts.groups import PEOPLE
from evtcefr.texts.texts import Texts
from evtcefr.training.data.splits import TEST, TRAIN, VALIDATION

_SPLIT_SPELLINGS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("validation", "valid", "val", "dev", "development"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
}


@dataclass(frozen=True)
class LabelledTable:
    task: Task
    name: str
    is_starter: bool
    table: pa.Table
    texts: list[str]
    """As the model reads them, with their stems; empty for a null."""
    labels: NDArray[np.int64]
    group_column: str | None = None
    given_splits: NDArray[np.int64] | None = None
    label_column: str | None = "label"
    groups_may_straddle: bool = False
    """Whether the user's own splits may share a group: a prompt or instrument that they did not name."""

    @property
    def cluster_columns(self) -> list[str]:
        """The group column, and any that names a prompt or topic."""
        named = [] if self.group_column is None else [self.group_column]
        return named + [name for name in prompt_columns(self.table.column_names) if name not in named]


def starter_data(task: Task) -> Location:
    return locate(task.folder / "starter")


def read_labelled(
    given: Texts,
    *,
    wording: Wording | None = None,
    split_column: str | None = None,
    needs_labels: bool = True,
) -> LabelledTable:
    task, rows = given.task, given.rows
    is_starter = given.given.location.is_within(starter_data(task))
    name = "the starter data" if is_starter else given.name
    texts = given.as_read(wording)
    label_column = None
    if needs_labels or given.given.label_column or usual_label_columns(task, given.names):
        label_column = given.label_column(first=task.name)
    split_column = given.column("split_column", split_column, ["split"])
    # The starter data's topics are no groups, and the published recipes split it by rows.
    group_column = None if is_starter and given.given.group_column is None else given.group_column
    prompts = [
        each for each in prompt_columns(given.names) if not pa.types.is_nested(rows.schema.field(each).type)
    ]
    table = rows.select([given.columns.text, split_column, group_column, *prompts])
    data = LabelledTable(
        task=task,
        name=name,
        is_starter=is_starter,
        table=table,
        texts=[text or "" for text in texts],
        labels=np.full(len(table), MISSING) if label_column is None else given.labels_in(label_column),
        group_column=group_column,
        label_column=label_column,
        groups_may_straddle=given.given.group_column is None
        and not usual_column([group_column or ""], PEOPLE),
        given_splits=None if split_column is None else _parse_splits(table, split_column),
    )
    if label_column is not None:
        _warn_of_telling_prompts(data)
    return data


def _parse_splits(table: pa.Table, column: str) -> NDArray[np.int64]:
    cells = [(cell or "").strip() for cell in pc.cast(table[column], pa.large_string()).to_pylist()]
    for row, cell in enumerate(cells, start=1):
        if cell.casefold() not in _SPLIT_SPELLINGS:
            raise UserError(
                f'Column "{column}" gives each row\'s split, but data row {row:,} says "{cell[:24]}". '
                "Write train, validation or test there, or rename the column."
            )
    note(f'Taking the splits from column "{column}".')
    return np.array([_SPLIT_SPELLINGS[cell.casefold()] for cell in cells], dtype=np.int64)


def _warn_of_telling_prompts(data: LabelledTable) -> None:
    for column in data.cluster_columns:
        if column != data.group_column and (share := group_determines_label(data.labels, data.table[column])):
            warn(
                f'Column "{column}" alone predicts {share:.0%} of the labels, so a model can score well by '
                "recognising the topic, and fail on new ones. Hold whole prompts out with "
                f"{option('group_column', column)}."
            )
