"""A table of training data with its columns found and its labels understood."""

import logging
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.inference.columns import texts_of
from evtcefr.metrics.leakage import group_determines_label, prompt_columns
from evtcefr.storage.locations import locate
from evtcefr.tables import columns
from evtcefr.tables.inputs import Input
from evtcefr.tables.rows import Rows
from evtcefr.tables.text_column import find_text_column
from evtcefr.tasks.labels import MISSING, find_label_column, parse_labels, usual_label_columns
from evtcefr.tasks.task import Task, Wording
from evtcefr.training.data.splits import TEST, TRAIN, VALIDATION

log = logging.getLogger(__name__)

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

    @property
    def cluster_columns(self) -> list[str]:
        """The group column, and any that names a prompt or topic."""
        named = [] if self.group_column is None else [self.group_column]
        return named + [name for name in prompt_columns(self.table.column_names) if name not in named]


def starter_data(task: Task) -> Input:
    return Input(locate(task.folder / "starter"), text_column="text", label_column="label")


def read_labelled(
    given: Input,
    task: Task,
    *,
    wording: Wording | None = None,
    split_column: str | None = None,
    needs_labels: bool = True,
) -> LabelledTable:
    is_starter = given.location.is_within(starter_data(task).location)
    name, rows = "the starter data" if is_starter else given.name, Rows.at(given)
    names = rows.schema.names

    def optional(requested: str | None, flag: str) -> str | None:
        return columns.optional_column(names, requested, flag=flag, source=name)

    text_column = find_text_column(rows.sample, given)
    label_column = None
    if needs_labels or given.label_column or usual_label_columns(task, names):
        label_column = find_label_column(task, rows.sample, given, first=task.name)
    split_column = optional(
        split_column or next((n for n in names if columns.fold(n) == "split"), None), "--split-column"
    )
    stem_column, group_column = (
        optional(given.stem_column, "--stem-column"),
        optional(given.group_column, "--group-column"),
    )
    prompts = [each for each in prompt_columns(names) if not pa.types.is_nested(rows.schema.field(each).type)]
    table = rows.select([text_column, label_column, split_column, stem_column, group_column, *prompts])
    texts = texts_of(table, text_column, stem_column, wording or task.wording)
    data = LabelledTable(
        task=task,
        name=name,
        is_starter=is_starter,
        table=table,
        texts=[text or "" for text in texts],
        labels=np.full(len(table), MISSING)
        if label_column is None
        else parse_labels(task, table[label_column], column=label_column, level_base=given.level_base),
        group_column=group_column,
        label_column=label_column,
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
    log.info('Taking the splits from column "%s".', column)
    return np.array([_SPLIT_SPELLINGS[cell.casefold()] for cell in cells], dtype=np.int64)


def _warn_of_telling_prompts(data: LabelledTable) -> None:
    for column in data.cluster_columns:
        if column != data.group_column and (share := group_determines_label(data.labels, data.table[column])):
            log.warning(
                'Column "%s" alone predicts %.0f%% of the labels, so a model can score well by recognising '
                'the topic, and fail on new ones. Hold whole prompts out with --group-column "%s".',
                column,
                100 * share,
                column,
            )
