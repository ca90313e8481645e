"""What `calibrate` and `adapt` share: texts that people have labelled, and a new folder for the model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.analysis.audit.sheet import refuse_doubtful_sheet
from evtcefr.analysis.findings import Folder, Format
from evtcefr.errors import UserError
from evtcefr.inference.columns import texts_of, were_seen
from evtcefr.metrics.confusion import Integers
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.model_store.seen import read_seen
from evtcefr.storage.locations import Location, PathLike
from evtcefr.tables import columns
from evtcefr.tables.inputs import Input
from evtcefr.tables.rows import Rows
from evtcefr.tasks.labels import parse_labels


@dataclass(frozen=True)
class Rated:
    texts: list[str | None]
    """As the model reads them."""
    labels: Integers
    was_trained_on: NDArray[np.bool_] | None
    """None if the model keeps no record of its training data."""
    groups: pa.Table
    """The group column alone, or no column."""

    @classmethod
    def read(cls, given: Input, info: ModelInfo) -> Self:
        rows, task, name = Rows.at(given), info.task, given.name
        names = rows.schema.names
        refuse_doubtful_sheet(rows, name)
        text_column = columns.text_column(names, given.text_column, source=name)
        label_column = columns.label_column(
            names, given.label_column, source=name, preferred=("label", task.name, task.label_noun)
        )
        stem_column = columns.optional_column(names, given.stem_column, flag="--stem-column", source=name)
        group_column = columns.optional_column(names, given.group_column, flag="--group-column", source=name)
        table, seen = rows.select([text_column, stem_column, label_column, group_column]), read_seen(info)
        return cls(
            texts_of(table, text_column, stem_column, task.wording),
            parse_labels(task, table[label_column], column=label_column, level_base=given.level_base),
            None if seen is None else were_seen(seen, task, table, text_column, stem_column),
            table.select([group_column] if group_column else []),
        )


def new_model_folder(
    out: PathLike | Location, kind: str, tables: tuple[str, ...], format: Format, source: Location
) -> Folder:
    folder = Folder.checked(out, kind, tables, format, source)
    if folder.location.children():
        raise UserError(
            f"--out {folder.location} is not empty. `evtcefr {kind}` needs a new folder for its model."
        )
    return folder
