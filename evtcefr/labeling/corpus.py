"""The input of a labeling run, checked before any model loads."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evtcefr.inference.columns import LabelSettings, check_free, fields_of
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.reading import LAYOUT
from evtcefr.storage.manifests import InputSummary
from evtcefr.tables.inputs import Input, InputFile
from evtcefr.tables.merging import conform
from evtcefr.tables.opening import for_each
from evtcefr.tables.readers import naming_file_in_errors, open_file
from evtcefr.terminal import ProgressBar
from evtcefr.texts.texts import Texts

# A row with no text still takes some work, and so does carrying the other columns along.
_WEIGHT_OF_A_ROW, _BYTES_CARRIED_PER_WEIGHT = 16, 64


class Stretch(NamedTuple):
    """Consecutive rows, and the work of labeling them, in about bytes of text."""

    rows: int
    weight: int


@dataclass(frozen=True)
class Corpus:
    source: Input
    files: Sequence[InputFile]
    columns: pa.Schema
    """The files' own columns, merged."""
    trace: Sequence[pa.Field]
    """The two columns that name each row's file and its number there, or none."""
    settings: LabelSettings
    """With nothing left to the model."""

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([*self.columns, *self.trace], self.columns.metadata)

    def batches(self, files: Sequence[InputFile]) -> Iterator[pa.RecordBatch]:
        for file in files:
            rows_before = 0
            for batch in open_file(file):
                yield self.traced(batch, file, rows_before)
                rows_before += len(batch)

    def checked_batches(self, files: Sequence[InputFile], bar: ProgressBar) -> Iterator[pa.RecordBatch]:
        """For the first pass, which finds a fault in the last row before the hours that labeling takes."""
        for file in files:
            for batch in self.batches([file]):
                # A binary column may hold bytes that are not UTF-8.
                with naming_file_in_errors(file.location):
                    for name in self.settings.columns.names:
                        batch[name].cast(pa.large_string())
                bar.advance(len(batch))
                yield batch

    def traced(self, batch: pa.RecordBatch, file: InputFile, rows_before: int) -> pa.RecordBatch:
        """A batch of `file` in `schema`."""
        batch = conform(batch, file, self.columns)
        if not self.trace:
            return batch
        numbers = pa.array(np.arange(1, len(batch) + 1) + rows_before)
        return pa.record_batch(
            [*batch.columns, pa.repeat(file.name, len(batch)), numbers], schema=self.schema
        )

    def weigh(self, batch: pa.RecordBatch) -> Stretch:
        lengths = pc.binary_length(batch[self.settings.text_column].cast(pa.large_string()))
        carried = batch.nbytes // _BYTES_CARRIED_PER_WEIGHT + _WEIGHT_OF_A_ROW * len(batch)
        return Stretch(len(batch), (pc.sum(lengths).as_py() or 0) + carried)

    def summary(self) -> InputSummary:
        """Its fingerprint follows the files' names and contents, so a copy elsewhere is the same input."""
        files = for_each(lambda file: {"name": file.name, "sha256": _digest(file)}, self.files)
        given = self.source
        # Options that are not given leave the fingerprint as release 0.1.0 had it.
        options = {name: each for name in LAYOUT if (each := getattr(given, name)) is not None}
        fingerprint = digest_of([given.sheet, files, *([options] if options else [])])
        return InputSummary(given.address, given.sheet, fingerprint, list(files), options or None)


def check_corpus(texts: Texts, info: ModelInfo, asked: LabelSettings, *, traced: bool) -> Corpus:
    """Settle what `asked` leaves to the model, and refuse an input that has the output's columns."""
    prefix = (asked.prefix or info.task.name).rstrip("_")
    settings = LabelSettings(
        text_column=texts.columns.text,
        stem_column=texts.columns.stem,
        threshold=info.threshold if asked.threshold is None else asked.threshold,
        long=asked.long or info.task.long,
        prefix=prefix,
    )
    trace = []
    if traced:
        trace = [pa.field(f"{prefix}_source_file", pa.string()), pa.field(f"{prefix}_source_row", pa.int64())]
    added = fields_of(info, prefix)
    check_free(texts.names, [*added, *trace], prefix, texts.name)
    return Corpus(texts.given, texts.files, texts.rows.schema, trace, settings)


def digest_of(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _digest(file: InputFile) -> str:
    with naming_file_in_errors(file):
        return digest_of(file.problem) if file.problem else file.location.sha256()
