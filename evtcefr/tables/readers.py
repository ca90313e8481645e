"""Which reader opens a file, and what a person is told when it fails."""

import posixpath
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from xml.etree.ElementTree import ParseError

import pyarrow as pa
from python_calamine import CalamineError

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location
from evtcefr.tables.formats.delimited import read_delimited
from evtcefr.tables.formats.efcamdat import read_efcamdat
from evtcefr.tables.formats.essays import read_essay, read_lines
from evtcefr.tables.formats.parquet import read_parquet
from evtcefr.tables.formats.qualtrics import read_qsf
from evtcefr.tables.formats.qualtrics_export import items_if_qualtrics
from evtcefr.tables.formats.records import read_json, read_json_lines
from evtcefr.tables.formats.redcap import items_if_redcap
from evtcefr.tables.formats.workbook import read_workbook
from evtcefr.tables.inputs import Input
from evtcefr.tables.limits import CODECS

_TEXT_FORMATS = {
    ".csv": "delimited", ".tsv": "delimited", ".tab": "delimited", ".jsonl": "jsonl", ".ndjson": "jsonl",
    ".json": "json", ".qsf": "qsf", ".xml": "efcamdat", ".txt": "lines",
}  # fmt: skip
_BINARY_FORMATS = {
    ".parquet": "parquet", ".pq": "parquet", ".xlsx": "workbook", ".xlsm": "workbook", ".xls": "workbook",
    ".docx": "essay",
}  # fmt: skip
SUFFIXES = ".parquet, .csv, .tsv, .xlsx, .jsonl, .json, .txt, .docx, .qsf and .xml"
_READERS: dict[str, Callable[[Location], pa.RecordBatchReader]] = {
    "parquet": read_parquet,
    "jsonl": read_json_lines,
    "json": read_json,
    "qsf": read_qsf,
    "efcamdat": read_efcamdat,
    "lines": read_lines,
}
_DAMAGE = (
    OSError, ValueError, EOFError, RuntimeError, pa.ArrowException, zipfile.BadZipFile, zlib.error,
    CalamineError, ParseError,
)  # fmt: skip


@dataclass(frozen=True)
class InputFile:
    location: Location
    name: str
    """Its path below the folder that was asked for."""
    format: str
    asked: Input
    """The input that this file is part of, with its options."""
    partition: dict[str, pa.Scalar] = field(default_factory=dict)
    """The values that folders named ``key=value`` give to all of its rows."""


def format_of(file: Location) -> str | None:
    if file.suffix in CODECS:
        return _TEXT_FORMATS.get(file.at(posixpath.splitext(file.path)[0]).suffix)
    if not file.suffix:
        # Hive and Athena give their Parquet files no suffix.
        with blaming(file), file.fs.open_input_file(file.path) as stream:
            return "parquet" if stream.read(4) == b"PAR1" else None
    return (_TEXT_FORMATS | _BINARY_FORMATS).get(file.suffix)


def open_file(file: InputFile) -> pa.RecordBatchReader:
    location = file.location
    with blaming(location):
        if file.format in ("workbook", "delimited"):
            table = (
                read_workbook(location, file.asked.sheet)
                if file.format == "workbook"
                else read_delimited(location)
            )
            table = items_if_qualtrics(items_if_redcap(table, location), location)
        elif file.format == "essay":
            table = read_essay(location, file.name)
        else:
            table = _READERS[file.format](location)

    def batches() -> Iterator[pa.RecordBatch]:
        with blaming(location):
            for batch in table:
                batch.validate(full=True)
                yield batch

    return pa.RecordBatchReader.from_batches(table.schema, batches())


@contextmanager
def blaming(file: Location) -> Iterator[None]:
    """Turn a library's complaint about `file` into a message that names it."""
    try:
        yield
    except UnicodeError as error:
        raise UserError(
            f"{file} is not text, or has mixed or unusual encodings. Save it as UTF-8."
        ) from error
    except _DAMAGE as error:
        raise UserError(
            f"Cannot read {file}: {str(error).strip().rstrip('.')}. Check that it is whole, readable "
            "and in the format that its name says; save it again or leave it out."
        ) from error
