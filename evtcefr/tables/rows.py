"""Rows to go through more than once. A corpus is streamed, since its texts need not fit into memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.tables.cells import single_values
from evtcefr.tables.inputs import Input
from evtcefr.tables.limits import BATCH_ROWS, MIB
from evtcefr.tables.reading import open_table
from evtcefr.tables.text_column import first_rows

CORPUS_ROWS = 20_000
"""Beyond this many rows, an input is labelled through Ray Data, and no longer held in memory."""
_MOST_BYTES_KEPT = 128 * MIB


class Rows:
    """A table that can be read through any number of times."""

    def __init__(
        self, schema: pa.Schema, open_stream: Callable[[], pa.RecordBatchReader], *, is_corpus: bool = False
    ) -> None:
        self.schema = schema
        self._open_stream = open_stream
        self.is_corpus = is_corpus

    @classmethod
    def of(cls, table: pa.Table) -> "Rows":
        return cls(table.schema, partial(table.to_reader, BATCH_ROWS))

    @classmethod
    def at(cls, source: Input) -> "Rows":
        """Anything smaller than a corpus is read once and kept, unless its cells are very long."""
        stream = open_table(source)
        batches = []
        count = 0
        size = 0
        for batch in stream:
            count += len(batch)
            size += batch.nbytes
            if count > CORPUS_ROWS:
                return cls(stream.schema, partial(open_table, source), is_corpus=True)
            if size <= _MOST_BYTES_KEPT:
                batches.append(batch)
        if size > _MOST_BYTES_KEPT:
            return cls(stream.schema, partial(open_table, source))
        return cls.of(pa.Table.from_batches(batches, stream.schema))

    @cached_property
    def sample(self) -> pa.Table:
        return first_rows(self._open_stream(), self.schema)

    def batches(self) -> Iterator[tuple[slice, pa.Table]]:
        """Each batch, after the slice of all rows that it is."""
        start = 0
        for batch in self._open_stream():
            yield slice(start, start + len(batch)), pa.Table.from_batches([batch])
            start += len(batch)

    def select(self, names: Iterable[str | None]) -> pa.Table:
        """The named columns of all rows; a name may be None or repeated."""
        schema = pa.schema(self.schema.field(name) for name in dict.fromkeys(names) if name is not None)
        table = pa.Table.from_batches((batch.select(schema.names) for batch in self._open_stream()), schema)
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

    def with_columns(self, added: Mapping[str, pa.Array]) -> pa.RecordBatchReader:
        """Every row, and last the `added` columns, which replace any of the same names."""
        kept = [field for field in self.schema if field.name not in added]
        schema = pa.schema([*kept, *(pa.field(name, column.type) for name, column in added.items())])
        tables = (
            pa.table(
                [*(batch[field.name] for field in kept), *(each[these] for each in added.values())],
                schema=schema,
            )
            for these, batch in self.batches()
        )
        return pa.RecordBatchReader.from_batches(
            schema, (batch for table in tables for batch in table.to_batches())
        )

    def check_plain(self, names: Iterable[str | None]) -> list[pa.Field]:
        """The fields of the named columns, none of which may hold lists or records."""
        fields = [self.schema.field(name) for name in dict.fromkeys(names) if name is not None]
        for field in fields:
            if pa.types.is_nested(field.type):
                raise UserError(
                    f'Column "{field.name}" holds {field.type}, not one value a row. Name another.'
                )
        return fields
