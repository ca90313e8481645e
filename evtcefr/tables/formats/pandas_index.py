"""pandas stores an index of evenly spaced numbers only as a note in a file's metadata."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa


def with_named_index(table: pa.RecordBatchReader, rows: int, start: int = 0) -> pa.RecordBatchReader:
    """`table` holds a file's `rows` from number `start` on. A named index becomes its last column."""
    try:
        described = table.schema.pandas_metadata
        (index,) = described["index_columns"]
        name = index["name"]
        numbers = range(index["start"], index["stop"], index["step"])
        column = {"name": name, "field_name": str(name), "pandas_type": "int64", "numpy_type": "int64"}
        columns: list[dict[str, Any]] = [*described["columns"], column | {"metadata": None}]
    except (TypeError, ValueError, KeyError):  # no pandas wrote the file, or its index is stored as columns
        return table
    # A program that has dropped rows since may have kept the note.
    if name is None or str(name) in table.schema.names or len(numbers) != rows:
        return table
    note = json.dumps(described | {"index_columns": [str(name)], "columns": columns})
    schema = table.schema.append(pa.field(str(name), pa.int64()))
    schema = schema.with_metadata(table.schema.metadata | {b"pandas": note.encode()})

    def batches() -> Iterator[pa.RecordBatch]:
        row = start
        for batch in table:
            values = numbers.start + numbers.step * np.arange(row, row + len(batch), dtype=np.int64)
            yield pa.record_batch([*batch.columns, values], schema=schema)
            row += len(batch)

    return pa.RecordBatchReader.from_batches(schema, batches())
