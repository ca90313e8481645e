"""How the files of a labeling run are read: their columns, checked before any model loads, and their rows."""

import hashlib
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evtcefr.inference.columns import LabelSettings, check_free, fields_of
from evtcefr.labeling.selection import Condition, Selection
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.tables.columns import fold
from evtcefr.tables.formats.parquet import RowGroup, read_parquet, row_groups
from evtcefr.tables.inputs import InputFile
from evtcefr.tables.merging import conform
from evtcefr.tables.partitions import keys_in_names
from evtcefr.tables.readers import naming_file_in_errors, open_file
from evtcefr.texts.columns import TextColumns
from evtcefr.texts.texts import Texts

# A row with no text still takes some work, and so does carrying the other columns along.
_WEIGHT_OF_A_ROW, _BYTES_CARRIED_PER_WEIGHT = 16, 64
_ALL_ROWS = range(sys.maxsize)


class Stretch(NamedTuple):
    """Consecutive rows, and the work of labeling them, in about bytes of text."""

    rows: int
    weight: int


@dataclass(frozen=True)
class Corpus:
    merged: pa.Schema
    """The files' own columns."""
    columns: pa.Schema
    """Those of them that are kept."""
    trace: Sequence[pa.Field]
    """The two columns that name each row's file and its number there, or none."""
    added: Sequence[pa.Field]
    """The model's columns."""
    selection: Selection
    conditions: Sequence[Condition]
    settings: LabelSettings
    """With nothing left to the model."""

    @property
    def schema(self) -> pa.Schema:
        """Of the rows that are read."""
        return pa.schema([*self.columns, *self.trace], self.columns.metadata)

    @property
    def labelled_schema(self) -> pa.Schema:
        return pa.schema([*self.schema, *self.added], self.columns.metadata)

    def batches(self, files: Sequence[InputFile]) -> Iterator[pa.RecordBatch]:
        """The rows that meet the conditions."""
        for file in files:
            is_narrowed = self.conditions and is_parquet(file)
            for rows in ranges_to_read(self.row_groups(file)) if is_narrowed else [_ALL_ROWS]:
                yield from map(self.matching, self.read(file, rows))

    def row_groups(self, file: InputFile) -> list[RowGroup]:
        """Those of a Parquet file."""
        wanted = {each.column: each.values for each in self.conditions}
        with naming_file_in_errors(file):
            return row_groups(file.location, wanted, self.merged)

    def read(self, file: InputFile, rows: range = _ALL_ROWS) -> Iterator[pa.RecordBatch]:
        """In `schema`, whether they meet the conditions or not. Only Parquet can be read in part."""
        with naming_file_in_errors(file):
            if is_parquet(file):
                table = read_parquet(file.location, start=rows.start, is_wanted=self._is_kept)
            else:
                table = open_file(file)
            names = list(filter(self._is_kept, table.schema.names))
            row = rows.start
            for whole in table:
                batch = whole.select(names).slice(0, min(len(whole), rows.stop - row))
                batch.validate(full=True)
                yield self._traced(batch, file, row)
                row += len(batch)
                if row == rows.stop:
                    return

    def matching(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        for condition in self.conditions:
            batch = condition.rows_of(batch)
        return batch

    def weigh(self, batch: pa.RecordBatch, file: InputFile) -> Stretch:
        """This also finds bytes that are not UTF-8, which a binary column may hold."""
        with naming_file_in_errors(file):
            texts, *_ = [batch[name].cast(pa.large_string()) for name in self.settings.columns.names]
        carried = batch.nbytes // _BYTES_CARRIED_PER_WEIGHT + _WEIGHT_OF_A_ROW * len(batch)
        return Stretch(len(batch), (pc.sum(pc.binary_length(texts)).as_py() or 0) + carried)

    def _is_kept(self, name: str) -> bool:
        """`name` is as one file spells it."""
        if self.merged.get_field_index(name) >= 0:
            return self.columns.get_field_index(name) >= 0
        return fold(name) in map(fold, self.columns.names)

    def _traced(self, batch: pa.RecordBatch, file: InputFile, rows_before: int) -> pa.RecordBatch:
        batch = conform(batch, file, self.columns)
        if not self.trace:
            return batch
        numbers = pa.array(np.arange(1, len(batch) + 1) + rows_before)
        return pa.record_batch(
            [*batch.columns, pa.repeat(file.name, len(batch)), numbers], schema=self.schema
        )


def is_parquet(file: InputFile) -> bool:
    """Whether its rows are read as they are stored."""
    return file.format == "parquet" and not file.is_questionnaire


def ranges_to_read(groups: Sequence[RowGroup]) -> list[range]:
    """The rows of the groups that may meet the conditions, with neighbours joined."""
    ranges: list[range] = []
    for rows in (group.rows for group in groups if group.may_match and group.rows):
        if ranges and ranges[-1].stop == rows.start:
            ranges[-1] = range(ranges[-1].start, rows.stop)
        else:
            ranges.append(rows)
    return ranges


def settled(asked: LabelSettings, info: ModelInfo) -> LabelSettings:
    """With what `asked` leaves to the model."""
    return replace(
        asked,
        threshold=info.threshold if asked.threshold is None else asked.threshold,
        long=asked.long or info.task.long,
        prefix=(asked.prefix or info.task.name).rstrip("_"),
    )


def check_corpus(
    texts: Texts,
    columns: TextColumns,
    info: ModelInfo,
    asked: LabelSettings,
    selection: Selection,
    *,
    traced: bool,
) -> Corpus:
    """Refuse an input that has the output's columns, or lacks those of the `selection`."""
    settings = replace(settled(asked, info), text_column=columns.text, stem_column=columns.stem)
    prefix = str(settings.prefix)
    merged = texts.rows.schema
    conditions = selection.conditions(merged, texts.name)
    needed = {*columns.names, *keys_in_names(texts.files), *(each.column for each in conditions)}
    kept = selection.kept(merged, needed, texts.name)
    trace = []
    if traced:
        trace = [pa.field(f"{prefix}_source_file", pa.string()), pa.field(f"{prefix}_source_row", pa.int64())]
    added = fields_of(info, prefix)
    check_free(kept.names, [*added, *trace], prefix, texts.name)
    return Corpus(merged, kept, trace, added, selection, conditions, settings)


def digest_of(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def digest_of_columns(schema: pa.Schema) -> str:
    return digest_of([[field.name, str(field.type), field.nullable] for field in schema])
