"""Any supported file, folder or glob as one Arrow table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

import pyarrow as pa

from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.tables.inputs import Input, InputFile
from evtcefr.tables.listing import list_files
from evtcefr.tables.merging import conform, merge_schemas
from evtcefr.tables.readers import open_file

T = TypeVar("T")
R = TypeVar("R")
_FILES_AT_ONCE = 8


def read_table(source: Input | PathLike | Location) -> pa.Table:
    """All rows of `source`, its files in order of name."""
    files = _files_of(source)
    tables = for_each(lambda file: open_file(file).read_all(), files)
    schema = merge_schemas(files, [table.schema for table in tables])
    pairs = zip(files, tables, strict=True)
    return pa.Table.from_batches(
        [conform(batch, file, schema) for file, table in pairs for batch in table.to_batches()], schema
    )


def open_table(source: Input | PathLike | Location) -> pa.RecordBatchReader:
    """The rows of `read_table` as a stream, which holds only workbooks and JSON documents whole."""
    files = _files_of(source)
    return open_files(files, merge_schemas(files, schemas_of(files)))


def schemas_of(files: Sequence[InputFile]) -> Sequence[pa.Schema]:
    known = [file.schema for file in files if file.schema is not None]
    return known if len(known) == len(files) else for_each(lambda file: open_file(file).schema, files)


def open_files(files: Sequence[InputFile], schema: pa.Schema) -> pa.RecordBatchReader:
    """`schema` is that of all the files, merged."""

    def batches() -> Iterator[pa.RecordBatch]:
        for file in files:
            yield from (conform(batch, file, schema) for batch in open_file(file))

    return pa.RecordBatchReader.from_batches(schema, batches())


def _files_of(source: Input | PathLike | Location) -> list[InputFile]:
    return list_files(source if isinstance(source, Input) else Input(locate(source)))


def for_each(work: Callable[[T], R], files: Iterable[T]) -> Sequence[R]:
    """`work` on several files at once, since remote storage is slow to answer."""
    pool = ThreadPoolExecutor(_FILES_AT_ONCE)
    try:
        # In the caller's context, so that the notes and the spelling of options are its own.
        futures = [pool.submit(copy_context().run, work, file) for file in files]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
