"""Data frames of pandas, Polars and Arrow, as a command's input. None of the first two is imported here."""

import shutil
import tempfile
import weakref
from typing import Any, Protocol, TypeAlias, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from evtcefr.errors import UserError, writing_to
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.tables.cells import column_of, type_of


class Frame(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


F = TypeVar("F", bound=Frame)
Readable: TypeAlias = PathLike | Location | Frame
FRAME_NAME = "data frame"


def is_frame(source: object) -> bool:
    """Whether `source` is a table with named columns, as against a path or one column."""
    return hasattr(source, "__arrow_c_stream__") and hasattr(source, "columns")


def locate_source(source: Readable) -> Location:
    """A frame is saved in a private temporary file, which lasts as long as the location that is returned."""
    if isinstance(source, Location | str) or hasattr(source, "__fspath__"):
        return locate(source)  # type: ignore[arg-type]
    table = as_table(source)
    folder = tempfile.mkdtemp(prefix="evtcefr-")
    file = locate(folder) / FRAME_NAME
    weakref.finalize(file, shutil.rmtree, folder, ignore_errors=True)
    with writing_to(f"the temporary folder {folder}"):
        pq.write_table(table, file.path)
    return file


def as_table(frame: Any) -> pa.Table:
    if not is_frame(frame):
        raise UserError(f"Give a path, or a pandas, Polars or Arrow table, and not a {type(frame).__name__}.")
    if _library_of(frame) == "pandas":
        frame = frame.reset_index() if any(set(frame.index.names) - {*frame.columns}) else frame
        return pa.table([_from_pandas(column) for _, column in frame.items()], list(map(str, frame.columns)))
    return pa.table(frame.to_arrow() if _library_of(frame) == "polars" else frame)


def with_columns(frame: F, added: pa.Table) -> F:
    """A new frame of the same kind, with its index, and with the `added` columns last."""
    given: Any = frame
    if _library_of(frame) == "pandas":
        return given.assign(**{name: column.array for name, column in added.to_pandas().items()})
    if _library_of(frame) == "polars":
        return given.hstack(type(given)(added))
    for name, column in zip(added.column_names, added.columns, strict=True):
        given = given.append_column(name, column.combine_chunks())
    return given


def _library_of(frame: object) -> str | None:
    packages = (kind.__module__.partition(".")[0] for kind in type(frame).__mro__)
    return next((each for each in packages if each in ("pandas", "polars")), None)


def _from_pandas(column: Any) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, UnicodeError, OverflowError):  # values of several kinds, which become text
        values = column.astype(object).where(column.notna(), None).tolist()
        return column_of(values, type_of(values))
