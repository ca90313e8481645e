"""Parquet, streamed so that memory does not depend on the size of a file or of its row groups."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from evtcefr.storage.locations import Location
from evtcefr.tables.limits import BATCH_BYTES, BATCH_ROWS, MIB


def read_parquet(file: Location, *, start: int = 0) -> pa.RecordBatchReader:
    """The rows from number `start` on. Row groups that end before it are not read."""
    parquet = pq.ParquetFile(
        file.fs.open_input_file(file.path), buffer_size=MIB, pre_buffer=False, page_checksum_verification=True
    )

    def batches() -> Iterator[pa.RecordBatch]:
        to_skip = start
        for index in range(parquet.num_row_groups):
            group = parquet.metadata.row_group(index)
            if to_skip >= group.num_rows:
                to_skip -= group.num_rows
                continue
            rows = min(BATCH_ROWS, 1 + BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1))
            for batch in parquet.iter_batches(rows, row_groups=[index], use_threads=False):
                if to_skip < batch.num_rows:
                    yield batch.slice(to_skip)
                to_skip = max(0, to_skip - batch.num_rows)

    return pa.RecordBatchReader.from_batches(parquet.schema_arrow, batches())


def write_parquet(table: pa.RecordBatchReader, sink: pa.NativeFile) -> None:
    with pq.ParquetWriter(sink, table.schema, compression="zstd", write_page_checksum=True) as writer:
        for batch in table:
            writer.write_batch(batch)
