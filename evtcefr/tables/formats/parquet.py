"""Parquet, streamed so that memory does not depend on the size of a file or of its row groups."""

import operator
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from itertools import accumulate, pairwise
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evtcefr.storage.locations import Location
from evtcefr.tables.formats.pandas_index import with_named_index
from evtcefr.tables.limits import BATCH_BYTES, BATCH_ROWS, MIB

_MOST_DECODED_BYTES = 4 * BATCH_BYTES
_COMPARABLE = (
    pa.string(), pa.large_string(), pa.bool_(), pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.date32(),
)  # fmt: skip


class RowGroup(NamedTuple):
    rows: range
    may_match: bool


def row_groups(file: Location, wanted: Mapping[str, pa.Array], schema: pa.Schema) -> list[RowGroup]:
    """From the footer alone, whose statistics may show that a group has none of a column's `wanted` values.

    They are asked only of columns that the file has as `schema` has them.
    """
    from pyarrow import dataset

    fragment = dataset.ParquetFileFormat().make_fragment(file.path, file.fs)
    sizes = [group.num_rows for group in fragment.row_groups]
    stored = fragment.physical_schema
    for column, values in wanted.items():
        is_alike = column in stored.names and stored.field(column).type == schema.field(column).type
        if is_alike and len(values) and not values.null_count and stored.field(column).type in _COMPARABLE:
            fragment = fragment.subset(reduce(operator.or_, (pc.field(column) == each for each in values)))
    possible = {group.id for group in fragment.row_groups}
    edges = pairwise(accumulate(sizes, initial=0))
    return [RowGroup(range(*rows), index in possible) for index, rows in enumerate(edges)]


def read_parquet(
    file: Location, *, start: int = 0, is_wanted: Callable[[str], bool] | None = None
) -> pa.RecordBatchReader:
    """The rows from number `start` on. Earlier row groups and unwanted columns are not read."""
    stream = file.fs.open_input_file(file.path)
    parquet = pq.ParquetFile(
        stream,
        buffer_size=MIB,
        pre_buffer=False,
        page_checksum_verification=True,
        coerce_int96_timestamp_unit="us",  # Spark's unit. Nanoseconds reach only from 1677 to 2262.
    )
    schema = parquet.schema_arrow
    names = None
    if is_wanted is not None and not all(map(is_wanted, schema.names)):
        names = list(filter(is_wanted, schema.names))
        schema = pa.schema(map(schema.field, names), schema.metadata)

    def batches() -> Iterator[pa.RecordBatch]:
        to_skip = start
        for index in range(parquet.num_row_groups):
            group = parquet.metadata.row_group(index)
            if to_skip >= group.num_rows:
                to_skip -= group.num_rows
                continue
            rows = min(BATCH_ROWS, 1 + BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1))
            rows = min(rows, 1 + _MOST_DECODED_BYTES // _widest_row(stream, parquet.metadata, index, names))
            for batch in parquet.iter_batches(rows, row_groups=[index], columns=names, use_threads=False):
                if to_skip < batch.num_rows:
                    yield (batch if names is None else batch.select(names)).slice(to_skip)
                to_skip = max(0, to_skip - batch.num_rows)

    table = pa.RecordBatchReader.from_batches(schema, batches())
    return with_named_index(table, parquet.metadata.num_rows, start)


def _widest_row(stream: pa.NativeFile, footer: pq.FileMetaData, index: int, names: list[str] | None) -> int:
    """In bytes. A row group stores a repeated text once, so its size says little about its rows' size."""
    group = footer.row_group(index)
    if group.total_byte_size * min(group.num_rows, BATCH_ROWS) <= _MOST_DECODED_BYTES:
        return 1
    chunks = [group.column(number) for number in range(group.num_columns)]
    texts = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    listed = [chunk.path_in_schema for chunk in texts if chunk.has_dictionary_page]
    probe = pq.ParquetFile(stream, metadata=footer, read_dictionary=listed, buffer_size=MIB, pre_buffer=False)
    first = next(probe.iter_batches(1, row_groups=[index], columns=names, use_threads=False))
    return 1 + sum(map(_widest, first.columns))


def _widest(column: pa.Array) -> int:
    if isinstance(column, pa.DictionaryArray):
        return pc.max(pc.binary_length(column.dictionary.cast(pa.large_binary()))).as_py() or 0
    if isinstance(column, pa.StructArray):
        return sum(map(_widest, column.flatten()))
    if isinstance(column, pa.ListArray | pa.LargeListArray):
        return _widest(column.values) * max(len(column.values), 1)
    return int(column.nbytes)


def write_parquet(table: pa.RecordBatchReader, sink: pa.NativeFile) -> None:
    with pq.ParquetWriter(sink, table.schema, compression="zstd", write_page_checksum=True) as writer:
        for batch in table:
            writer.write_batch(batch)
