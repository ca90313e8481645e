"""The input of a labeling run, checked before any model loads."""

import hashlib
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evtcefr.errors import UserError
from evtcefr.inference.columns import LabelSettings, added_fields
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.storage.locations import Location
from evtcefr.storage.manifests import InputSummary
from evtcefr.tables import columns
from evtcefr.tables.inputs import LAYOUT_OPTIONS, Input, InputFile
from evtcefr.tables.merging import conform, merge_schemas, spelling_in
from evtcefr.tables.questionnaires.reader import SCHEMA as ITEM_COLUMNS
from evtcefr.tables.readers import naming_file_in_errors, open_file
from evtcefr.tables.reading import for_each
from evtcefr.tables.text_column import find_text_column, first_rows
from evtcefr.terminal import ProgressBar

log = logging.getLogger(__name__)

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.null())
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
                    for name in filter(None, (self.settings.text_column, self.settings.stem_column)):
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
        files = for_each(lambda file: {"name": file.name, "sha256": _digest(file.location)}, self.files)
        given = self.source
        # Options that are not given leave the fingerprint as release 0.1.0 had it.
        options = {name: each for name in LAYOUT_OPTIONS if (each := getattr(given, name)) is not None}
        fingerprint = digest_of([given.sheet, files, *([options] if options else [])])
        return InputSummary(given.address, given.sheet, fingerprint, list(files), options or None)


def check_corpus(
    given: Input, files: Sequence[InputFile], info: ModelInfo, asked: LabelSettings, *, traced: bool
) -> Corpus:
    """Read every file's columns, and settle what `given` and `asked` leave open."""
    source = given.location
    schemas = for_each(lambda file: open_file(file).schema, files)
    merged = merge_schemas(files, schemas)
    batches = (conform(batch, file, merged) for file in files for batch in open_file(file))
    text = find_text_column(first_rows(batches if given.text_column is None else (), merged), given)
    stem = given.stem_column
    if stem is not None:
        stem = columns.named_column(merged.names, stem, flag="--stem-column", source=source)
    if (
        stem is None
        and info.task.unit == "item"
        and text == "text"
        and set(ITEM_COLUMNS.names) <= set(merged.names)
    ):
        stem = "stem"  # These rows were found in questionnaires, where a stem is a part of its items.
    elif stem is None and info.task.unit == "item" and "stem" in merged.names and text != "stem":
        log.warning(
            'Items are read without the column "stem". To put each after its stem, add --stem-column stem.'
        )
    if stem == text:
        raise UserError(f'Column "{text}" cannot be both the texts and their stems. Leave --stem-column out.')
    for name in filter(None, (text, stem)):
        _check_holds_text(merged.field(name), source)
    for file, schema in zip(files, schemas, strict=True):
        if spelling_in(schema.names, text, merged) is None:
            raise UserError(
                f'{file.location} has no column "{text}". Its columns are: {columns.listed(schema.names)}. '
                "Rename its column of texts, or leave the file out."
            )

    prefix = (asked.prefix or info.task.name).rstrip("_")
    trace = [pa.field(f"{prefix}_source_file", pa.string()), pa.field(f"{prefix}_source_row", pa.int64())]
    trace = trace if traced else []
    # DuckDB and Excel's tables do not tell names apart by letter case.
    fields = added_fields(info.task, prefix, calibrated=info.calibration is not None)
    added = {field.name.casefold() for field in (*fields, *trace)}
    if taken := [name for name in merged.names if name.casefold() in added]:
        raise UserError(
            f"{source} already has the output's columns: {columns.listed(taken)}. "
            f"Give the new ones other names with --prefix, such as --prefix {prefix}2."
        )
    threshold = info.threshold if asked.threshold is None else asked.threshold
    settings = replace(
        asked,
        text_column=text,
        stem_column=stem,
        threshold=threshold,
        long=asked.long or info.task.long,
        prefix=prefix,
    )
    return Corpus(given, files, merged, trace, settings)


def digest_of(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _digest(file: Location) -> str:
    with naming_file_in_errors(file):
        return file.sha256()


def _check_holds_text(field: pa.Field, source: Location) -> None:
    if (field.type.value_type if pa.types.is_dictionary(field.type) else field.type) not in _TEXT_TYPES:
        raise UserError(
            f'Column "{field.name}" of {source} holds {field.type}, not text. Name another column.'
        )
