"""An evaluation's rows. They are streamed, since a corpus's texts need not fit into memory."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.tables.limits import BATCH_ROWS
from evtcefr.tables.reading import open_table
from evtcefr.tables.storage import Location

CORPUS_ROWS = 20_000
"""Beyond this many rows, the input is labelled through Ray Data and the predictions are Parquet."""


class Rows:
    """A table that can be read through any number of times."""

    def __init__(self, schema: pa.Schema, open_stream: Callable[[], pa.RecordBatchReader]) -> None:
        self.schema, self._open_stream = schema, open_stream

    @classmethod
    def of(cls, table: pa.Table) -> "Rows":
        return cls(table.schema, partial(table.to_reader, BATCH_ROWS))

    @classmethod
    def at(cls, source: Location, sheet: str | None = None) -> "Rows":
        """Anything smaller than a corpus is read once and kept."""
        stream, batches, count = open_table(source, sheet=sheet), [], 0
        for batch in stream:
            batches.append(batch)
            count += len(batch)
            if count > CORPUS_ROWS:
                return cls(stream.schema, partial(open_table, source, sheet=sheet))
        return cls.of(pa.Table.from_batches(batches, stream.schema))

    def batches(self) -> Iterator[tuple[slice, pa.Table]]:
        """Each batch, after the slice of all rows that it is."""
        start = 0
        for batch in self._open_stream():
            yield slice(start, start + len(batch)), pa.Table.from_batches([batch])
            start += len(batch)

    def select(self, names: Iterable[str | None]) -> pa.Table:
        """The named columns of all rows; a name may be None or repeated."""
        schema = pa.schema(self.check_plain(names))
        return pa.Table.from_batches((batch.select(schema.names) for batch in self._open_stream()), schema)

    def check_plain(self, names: Iterable[str | None]) -> list[pa.Field]:
        """The fields of the named columns, none of which may hold lists or records."""
        fields = [self.schema.field(name) for name in dict.fromkeys(names) if name is not None]
        for field in fields:
            if pa.types.is_nested(field.type):
                raise UserError(
                    f'Column "{field.name}" holds {field.type}, not one value a row. Name another.'
                )
        return fields
