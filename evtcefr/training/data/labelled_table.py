"""A table of training data with its columns found and its labels understood."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.front_end import either, option
from evtcefr.metrics.leakage import group_determines_label, prompt_columns
from evtcefr.notes import note, warn
from evtcefr.storage.locations import Location, locate
from evtcefr.tables.columns import usual_column
from evtcefr.tables.opening import schemas_of
from evtcefr.tables.rows import Rows
from evtcefr.tasks.labels import MISSING, usual_label_columns
from evtcefr.tasks.task import Task, Wording
from evtcefr.texts.groups import PEOPLE
from evtcefr.texts.texts import Texts
from evtcefr.training.data.ratings import rating_columns, read_ratings
from evtcefr.training.data.soft_labels import read_soft_labels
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
    scores: NDArray[np.float64] | None = None
    """Ratings that say more than `labels`: between levels, or on a rubric, whose rows have no label."""
    are_levels: bool = True
    soft_labels: NDArray[np.float32] | None = None
    """(rows, outputs) the probabilities to learn. The `labels` still decide the splits and the figures."""

    @property
    def ratings(self) -> NDArray[np.float64]:
        """Each row's score, or else its label; NaN if it has neither."""
        return np.where(self.labels == MISSING, np.nan, self.labels) if self.scores is None else self.scores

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
    rater_columns: Sequence[str] = (),
    a1_and_c2: Sequence[float] = (),
    takes_rubrics: bool = False,
    soft_labels: str | None = None,
) -> LabelledTable:
    task, rows = given.task, given.rows
    is_starter = given.given.location.is_within(starter_data(task))
    name = "the starter data" if is_starter else given.name
    texts = given.as_read(wording)
    label_column, labels, scores, are_levels = None, np.full(len(texts), MISSING), None, True
    has_labels = (
        needs_labels or rater_columns or given.given.label_column or usual_label_columns(task, given.names)
    )
    if has_labels and task.ordinal:
        ratings = read_ratings(given, rating_columns(given, rater_columns), a1_and_c2)
        label_column = ratings.columns[0] if len(ratings.columns) == 1 else "mean rating"
        scores, are_levels = ratings.scores, ratings.are_levels
        if are_levels:
            labels = np.nan_to_num(np.floor(scores + 0.5), nan=MISSING).astype(np.int64)
        elif not takes_rubrics:
            raise UserError(
                f'Column "{ratings.columns[0]}" of {name} holds numbers. If they are levels, say which is '
                f"{task.labels[0]} with {either('level_base', (0, 1))}. For scores on a rubric, train the "
                "recipe cefr-ratings."
            )
    elif rater_columns:
        raise UserError(f"These labels have no mean. Name the agreed ones with {option('label_column')}.")
    elif has_labels:
        label_column = given.label_column(first=task.name)
        labels = given.labels_in(label_column)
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
        labels=labels,
        scores=scores,
        are_levels=are_levels,
        soft_labels=read_soft_labels(given, soft_labels, labels != MISSING) if soft_labels else None,
        group_column=group_column,
        label_column=label_column,
        groups_may_straddle=given.given.group_column is None
        and not usual_column([group_column or ""], PEOPLE),
        given_splits=None if split_column is None else _parse_splits(given, split_column),
    )
    if label_column is not None:
        _warn_of_telling_prompts(data)
    return data


def _parse_splits(given: Texts, column: str) -> NDArray[np.int64]:
    """In a folder, a file without the column is all for training."""
    cells = [(cell or "").strip() for cell in pc.cast(given.cells(column), pa.large_string()).to_pylist()]
    if "" in cells:
        start = 0
        for file in given.files:
            own = Rows.of_files([file], schemas_of([file]))
            if usual_column(own.schema.names, [column]) is None:
                note(f'{file.location.name} has no column "{column}", so its rows are for training.')
                cells[start : start + own.count] = ["train"] * own.count
            start += own.count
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
