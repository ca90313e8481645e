"""Rows to go through more than once. A corpus is streamed, since its texts need not fit into memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.tables.cells import single_values
from evtcefr.tables.inputs import Input, InputFile
from evtcefr.tables.limits import BATCH_ROWS, MIB
from evtcefr.tables.listing import list_files
from evtcefr.tables.merging import merge_schemas
from evtcefr.tables.opening import open_files, schemas_of
from evtcefr.tables.text_column import first_rows

CORPUS_ROWS = 20_000
"""Beyond this many rows, an input is labelled through Ray Data, and no longer held in memory."""
_MOST_BYTES_KEPT = 128 * MIB


class Rows:
    """A table that can be read through any number of times."""

    def __init__(self, schema: pa.Schema, open_stream: Callable[[], pa.RecordBatchReader]) -> None:
        self.schema = schema
        self._open_stream = open_stream

    @classmethod
    def of(cls, table: pa.Table) -> "Rows":
        return cls(table.schema, partial(table.to_reader, BATCH_ROWS))

    @classmethod
    def of_files(cls, files: Sequence[InputFile], schemas: Sequence[pa.Schema]) -> "Rows":
        schema = merge_schemas(files, schemas)
        return cls(schema, partial(open_files, files, schema))

    @classmethod
    def at(cls, source: Input) -> "Rows":
        files = list_files(source)
        return cls.of_files(files, schemas_of(files))

    @cached_property
    def is_corpus(self) -> bool:
        """Finding out reads the first rows. If they are all, and fit into memory, they are kept."""
        batches = []
        count = 0
        size = 0
        for batch in self._open_stream():
            count += len(batch)
            size += batch.nbytes
            if count > CORPUS_ROWS:
                return True
            if size <= _MOST_BYTES_KEPT:
                batches.append(batch)
        if size <= _MOST_BYTES_KEPT:
            self._open_stream = partial(pa.Table.from_batches(batches, self.schema).to_reader, BATCH_ROWS)
        return False

    @cached_property
    def count(self) -> int:
        return sum(map(len, self.stream()))

    def stream(self) -> pa.RecordBatchReader:
        _ = self.is_corpus  # so that a small table is read only once
        return self._open_stream()

    @cached_property
    def sample(self) -> pa.Table:
        return first_rows(self._open_stream(), self.schema)

    def batches(self) -> Iterator[tuple[slice, pa.Table]]:
        """Each batch, after the slice of all rows that it is."""
        start = 0
        for batch in self.stream():
            yield slice(start, start + len(batch)), pa.Table.from_batches([batch])
            start += len(batch)

    def select(self, names: Iterable[str | None]) -> pa.Table:
        """The named columns of all rows; a name may be None or repeated."""
        schema = pa.schema(self.schema.field(name) for name in dict.fromkeys(names) if name is not None)
        table = pa.Table.from_batches((batch.select(schema.names) for batch in self.stream()), schema)
        for index, name in enumerate(schema.names):
            table = table.set_column(index, name, single_values(table[name], name))
        return table

    def take(self, positions: NDArray[np.int64], names: Iterable[str | None]) -> pa.Table:
        """The named columns of the rows at `positions`, in that order."""
        schema = pa.schema(self.check_plain(names))
        order = np.argsort(positions)
        if not schema.names:
            return schema.empty_table()
        ascending = positions[order]
        parts = []
        for these, batch in self.batches():
            first, last = np.searchsorted(ascending, [these.start, these.stop])
            parts.append(batch.select(schema.names).take(ascending[first:last] - these.start))
        return pa.concat_tables(parts).take(np.argsort(order))

    def with_columns(self, added: Mapping[str, pa.Array | pa.ChunkedArray]) -> "Rows":
        """These rows with the `added` columns: each in the place of one of its name, or else last."""
        fields = {field.name: field for field in self.schema}
        fields |= {name: pa.field(name, column.type) for name, column in added.items()}
        schema = pa.schema(fields.values())

        def batches() -> Iterator[pa.RecordBatch]:
            for these, batch in self.batches():
                columns = [added[name][these] if name in added else batch[name] for name in fields]
                yield from pa.table(columns, schema=schema).to_batches()

        return Rows(schema, lambda: pa.RecordBatchReader.from_batches(schema, batches()))

    def check_plain(self, names: Iterable[str | None]) -> list[pa.Field]:
        """The fields of the named columns, none of which may hold lists or records."""
        fields = [self.schema.field(name) for name in dict.fromkeys(names) if name is not None]
        for field in fields:
            if pa.types.is_nested(field.type):
                raise UserError(
                    f'Column "{field.name}" holds {field.type}, not one value a row. Name another.'
                )
        return fields
