"""What `calibrate` and `adapt` share: texts that people have labelled, and a new folder for the model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.analysis.audit.sheet import refuse_doubtful_sheet
from evtcefr.analysis.findings import Folder, Format, writing_into
from evtcefr.errors import UserError
from evtcefr.inference.columns import texts_of, were_seen
from evtcefr.metrics.confusion import Integers
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.model_store.seen import read_seen
from evtcefr.model_store.settings import SETTINGS_FILE
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.storage.output import check_apart
from evtcefr.storage.scratch import scratch_folder
from evtcefr.tables import columns
from evtcefr.tables.inputs import Input
from evtcefr.tables.rows import Rows
from evtcefr.tables.text_column import find_text_column
from evtcefr.tasks.labels import find_label_column, parse_labels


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
        text_column = find_text_column(rows.sample, given)
        label_column = find_label_column(task, rows.sample, given)
        stem_column = columns.optional_column(names, given.stem_column, flag="--stem-column", source=name)
        group_column = columns.optional_column(names, given.group_column, flag="--group-column", source=name)
        table, seen = rows.select([text_column, stem_column, label_column, group_column]), read_seen(info)
        return cls(
            texts_of(table, text_column, stem_column, task.wording),
            parse_labels(task, table[label_column], column=label_column, level_base=given.level_base),
            None if seen is None else were_seen(seen, task, table, text_column, stem_column),
            table.select([group_column] if group_column else []),
        )


@contextmanager
def new_model_folder(
    out: PathLike | Location,
    kind: str,
    tables: tuple[str, ...],
    format: Format,
    source: Input,
    original: ModelInfo,
    *,
    overwrite: bool,
) -> Iterator[tuple[Folder, Location]]:
    """Hold `out`, and give a folder of the same name to save the model in. It then joins the findings."""
    with (
        writing_into(out, kind, tables, format, source, overwrite=overwrite) as folder,
        scratch_folder() as scratch,
    ):
        where, output = folder.location, folder.output
        present = [each for each in where.children() if not each.name.startswith(".")]
        if present and not overwrite:
            raise UserError(f"--out {where} is not empty. Name a new folder, or add --overwrite.")
        check_apart(where, [where], [original.folder])
        if (where / "model" / SETTINGS_FILE).exists():
            raise UserError(f"--out {where} holds a run, whose model would hide the new one. Choose another.")
        for file in present:
            if file.name.endswith("_hashes.parquet"):  # they would pass for the new model's
                output.remove(file)
            elif file.name == "README.md":  # the card, which someone may be editing
                output.reserve(file)
        model = locate(scratch / where.parent.name / where.name)
        yield folder, model
        for file in sorted(model.children(), key=lambda file: file.name == SETTINGS_FILE):
            with output.replacing(where / file.name) as sink:
                file.send_to(sink)
