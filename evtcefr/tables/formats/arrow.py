"""Arrow's own files, and the streams that Hugging Face's ``save_to_disk`` writes under the same suffix."""

from collections.abc import Iterator

import pyarrow as pa

from evtcefr.storage.locations import Location
from evtcefr.tables.limits import BATCH_ROWS

_BEGINS_A_FILE = b"ARROW1\0\0"


def read_arrow(file: Location) -> pa.RecordBatchReader:
    stream = file.fs.open_input_file(file.path)
    stored: Iterator[pa.RecordBatch]
    if stream.read_at(len(_BEGINS_A_FILE), 0) == _BEGINS_A_FILE:
        reader = pa.ipc.open_file(stream)
        stored = map(reader.get_batch, range(reader.num_record_batches))
    else:
        stream.seek(0)
        reader = stored = pa.ipc.open_stream(stream)
    batches = (
        batch.slice(start, BATCH_ROWS) for batch in stored for start in range(0, len(batch), BATCH_ROWS)
    )
    return pa.RecordBatchReader.from_batches(reader.schema, batches)
