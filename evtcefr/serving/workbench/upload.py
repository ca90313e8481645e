"""The uploaded files, read as a command reads them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from evtcefr.analysis.progress.wide import with_a_row_for_each_text
from evtcefr.errors import UserError
from evtcefr.inference.columns import added_fields, traits_among
from evtcefr.labeling.labels_for import PlaceForLabels, Wanted, labels_for
from evtcefr.metrics.confusion import Integers
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.notes import note, taking_notes, warn
from evtcefr.reading import Reading
from evtcefr.serving.workbench.models import SilentModel
from evtcefr.serving.workbench.options import MAX_ROWS
from evtcefr.storage.locations import locate
from evtcefr.storage.manifests import FILE_MANIFEST_SUFFIX
from evtcefr.storage.scratch import scratch_folder
from evtcefr.tables.columns import fold
from evtcefr.tasks.labels import MISSING
from evtcefr.tasks.task import Task
from evtcefr.texts.texts import Texts

_MOST_TEXT_BYTES = 64 << 20


@dataclass(frozen=True)
class Checked:
    """Texts to label, and the labels that a person has given some of them."""

    texts: Texts
    coded: Integers
    has_waves_in_columns: bool = False

    @classmethod
    def of(cls, files: Texts, info: ModelInfo) -> Self:
        """A table that this page or `label` wrote keeps people's labels, and loses the model's."""
        lengthwise = with_a_row_for_each_text(files) if info.task.unit == "text" else None
        texts = lengthwise or files
        _ = texts.columns
        _check_size(texts)
        earlier = _earlier_results(texts)
        if not earlier:
            return cls(texts, np.full(texts.rows.count, MISSING), lengthwise is not None)
        with scratch_folder() as scratch:
            wanted = Wanted(model=SilentModel(info), through_ray=False)
            coded = labels_for(texts, wanted, PlaceForLabels(locate(scratch / "labels"), None)).coded
        note(f"{texts.name} is labelled again. The labels that a person gave stay theirs.")
        table = texts.rows.stream().read_all().drop_columns(earlier)
        return cls(texts.rearranged(table, texts.columns, texts.places), coded)


def open_upload(files: Sequence[Path], reading: Reading, task: Task) -> Texts:
    """A command stops at a table that it cannot read. Here that is named and left out, if others can be."""
    data = [file for file in files if not file.name.endswith(FILE_MANIFEST_SUFFIX)] or list(files)
    texts = _texts_in(data, reading, task)
    if len(data) == 1:
        return texts
    with suppress(UserError):
        _ = texts.rows.is_corpus, texts.has_texts
        return texts
    faults = {file: fault for file in data if (fault := _fault_of(_texts_in([file], reading, task)))}
    if len(faults) in (0, len(data)):
        return texts
    for file, fault in faults.items():
        warn(f"Going on without {file.name}. {fault}")
        file.unlink()
    return _texts_in([file for file in data if file not in faults], reading, task)


def _texts_in(files: Sequence[Path], reading: Reading, task: Task) -> Texts:
    return Texts(files[0] if len(files) == 1 else Path(os.path.commonpath(files)), reading, task)


@taking_notes()
def _fault_of(texts: Texts) -> str | None:
    try:
        _ = texts.rows.is_corpus, texts.columns
    except UserError as error:
        return str(error)
    return None


def _check_size(texts: Texts) -> None:
    size = 0
    for rows, batch in texts.rows.batches():
        size += batch.nbytes
        if rows.stop > MAX_ROWS or size > _MOST_TEXT_BYTES:
            raise UserError(
                f"This page takes at most {MAX_ROWS:,} rows and {_MOST_TEXT_BYTES >> 20} MB of text. Split "
                "the file, or use `evtcefr label`."
            )
    if not texts.rows.count:
        raise UserError(f"{texts.name} has no rows.")


def _earlier_results(texts: Texts) -> list[str]:
    """Their columns. A lone column such as evt_label is the user's own."""
    prefix = texts.task.name
    added = added_fields(texts.task, calibrated=True, traits=traits_among(texts.names, prefix))
    names = [field.name for field in added] + [f"{prefix}_final_label", f"{prefix}_final_source"]
    ours = set(map(fold, names))
    if not {fold(f"{prefix}_label"), fold(f"{prefix}_confidence")} <= set(map(fold, texts.names)):
        return []
    return [name for name in texts.names if fold(name) in ours]
