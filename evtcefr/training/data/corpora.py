"""Several tables of training data as one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from evtcefr.reports.wording import listing
from evtcefr.training.data.labelled_table import LabelledTable
from evtcefr.training.data.splits import TRAIN

_GROUP = "group"


def joined(tables: Sequence[LabelledTable]) -> LabelledTable:
    """Their rows end to end. A table without a split column is all for training."""
    if len(tables) == 1:
        return tables[0]
    named = {each.group_column for each in tables if each.group_column}
    group_column = _GROUP if len(named) > 1 else next(iter(named), None)
    splits = [
        np.full(len(each.texts), TRAIN) if each.given_splits is None else each.given_splits for each in tables
    ]
    soft_labels = [each.soft_labels for each in tables if each.soft_labels is not None]
    return replace(
        tables[0],
        name=listing([each.name for each in tables]),
        is_starter=all(each.is_starter for each in tables),
        table=pa.concat_tables([_clusters(each, group_column) for each in tables], promote_options="default"),
        texts=[text for each in tables for text in each.texts],
        labels=np.concatenate([each.labels for each in tables]),
        scores=np.concatenate([each.ratings for each in tables]),
        soft_labels=np.concatenate(soft_labels) if soft_labels else None,
        group_column=group_column,
        given_splits=np.concatenate(splits)
        if any(each.given_splits is not None for each in tables)
        else None,
        groups_may_straddle=all(each.groups_may_straddle for each in tables),
    )


def _clusters(data: LabelledTable, group_column: str | None) -> pa.Table:
    """What its rows cluster by, as text, since another table's ids may be of another type."""
    columns = {name: data.table[name] for name in data.cluster_columns}
    if group_column is not None and data.group_column is not None:
        columns[group_column] = data.table[data.group_column]
    as_text = {name: column.cast(pa.large_string()) for name, column in columns.items()}
    return pa.table({"data_row": np.arange(1, len(data.texts) + 1)} | as_text)
