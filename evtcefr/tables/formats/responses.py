"""A survey's export holds both questions and responses. This decides which of the two a command reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import pyarrow as pa

from evtcefr.front_end import option
from evtcefr.notes import note
from evtcefr.tables.columns import fold
from evtcefr.tables.inputs import PLACE, InputFile


@dataclass(frozen=True)
class Opened:
    """A table whose first rows have been read."""

    first: pa.Table
    rest: pa.RecordBatchReader

    @classmethod
    def of(cls, table: pa.RecordBatchReader) -> Self:
        batches: list[pa.RecordBatch] = []
        while sum(map(len, batches)) < 2 and (batch := next(table, None)) is not None:
            batches.append(batch)
        return cls(pa.Table.from_batches(batches, table.schema), table)

    @property
    def sample(self) -> pa.Table:
        """Those rows, in the file's own columns."""
        return self.first.drop_columns(PLACE)

    def rows_from(self, start: int) -> pa.RecordBatchReader:
        batches: Iterator[pa.RecordBatch] = chain(self.first.slice(start).to_batches(), self.rest)
        return pa.RecordBatchReader.from_batches(self.first.schema, batches)


def wants_responses(names: Sequence[str], file: InputFile) -> bool:
    """Essays are among the responses, and so is any column of the export that the user names."""
    asked = file.asked
    if asked.input_format in ("questions", "responses"):
        return asked.input_format == "responses"
    if asked.text_column is not None:
        return fold(asked.text_column) != "text" or "text" in map(fold, names)
    return asked.unit == "text"


def responses(opened: Opened, file: InputFile, tool: str, *, header_rows: int) -> pa.RecordBatchReader:
    note(
        f"{file} is a {tool} export: reading its responses. {option('input_format', 'questions')} reads its "
        "items."
    )
    return opened.rows_from(header_rows)
