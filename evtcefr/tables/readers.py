"""Which reader opens a file, and what a person is told when it fails."""

import posixpath
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from xml.etree.ElementTree import ParseError

import pyarrow as pa
from python_calamine import CalamineError

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.notes import note, warn
from evtcefr.reading import INPUT_FORMATS
from evtcefr.storage.locations import Location
from evtcefr.tables.cells import text_table
from evtcefr.tables.formats.arrow import read_arrow
from evtcefr.tables.formats.delimited import read_delimited
from evtcefr.tables.formats.efcamdat import read_efcamdat
from evtcefr.tables.formats.essays import LooksLikeATable, essay_text, is_one_essay, is_table, read_lines
from evtcefr.tables.formats.forms import items_if_form
from evtcefr.tables.formats.parquet import read_parquet
from evtcefr.tables.formats.qualtrics import read_qsf
from evtcefr.tables.formats.qualtrics_export import items_if_qualtrics
from evtcefr.tables.formats.records import read_json, read_json_lines
from evtcefr.tables.formats.redcap import items_if_redcap
from evtcefr.tables.formats.responses import Opened
from evtcefr.tables.formats.workbook import SeveralSheets, read_workbook
from evtcefr.tables.inputs import PLACE, Input, InputFile
from evtcefr.tables.limits import CODECS
from evtcefr.tables.questionnaires.reader import SCHEMA, items_of
from evtcefr.tables.text import TextFile

_TEXT_FORMATS = {
    ".csv": "delimited", ".tsv": "delimited", ".tab": "delimited", ".jsonl": "jsonl", ".ndjson": "jsonl",
    ".json": "json", ".qsf": "qsf", ".xml": "efcamdat", ".txt": "lines",
}  # fmt: skip
_BINARY_FORMATS = {
    ".parquet": "parquet", ".pq": "parquet", ".xlsx": "workbook", ".xlsm": "workbook", ".xls": "workbook",
    ".docx": "essay", ".pdf": "essay", ".sav": "variables", ".zsav": "variables", ".dta": "variables",
    ".arrow": "arrow", ".feather": "arrow",
}  # fmt: skip
_ONLY_ESSAYS = (".odt", ".rtf", ".html", ".htm")
_OTHER_WORD_PROCESSORS = (".doc", ".pages", ".wps", ".wpd", ".gdoc", ".dot", ".dotx", ".docm")
SUFFIXES = (
    ".parquet, .arrow, .csv, .tsv, .xlsx, .jsonl, .json, .txt, .docx, .pdf, .sav, .dta, .qsf and .xml, and "
    "for essays .odt, .rtf and .html"
)
_READERS: dict[str, Callable[[InputFile], pa.RecordBatchReader]] = {
    "parquet": lambda file: read_parquet(file.location),
    "arrow": lambda file: read_arrow(file.location),
    "delimited": lambda file: _items_if_survey(read_delimited(file), file),
    "workbook": lambda file: _items_if_survey(read_workbook(file), file),
    "jsonl": read_json_lines,
    "json": read_json,
    "qsf": read_qsf,
    "efcamdat": read_efcamdat,
    "lines": read_lines,
    "essay": lambda file: _read_essay(file),
}
_DAMAGE = (
    OSError, ValueError, EOFError, RuntimeError, pa.ArrowException, zipfile.BadZipFile, zlib.error,
    CalamineError, ParseError,
)  # fmt: skip


def format_by_name(name: str, asked: Input) -> str | None:
    """The reader that was asked for, or else the one that the file's name suggests."""
    if asked.input_format and (named := INPUT_FORMATS[asked.input_format]):
        return named
    stem, suffix = posixpath.splitext(name.lower())
    if suffix in CODECS:
        return _TEXT_FORMATS.get(posixpath.splitext(stem)[1])
    if suffix in _ONLY_ESSAYS and asked.unit != "item":
        return "essay"
    return (_TEXT_FORMATS | _BINARY_FORMATS).get(suffix)


def format_of(file: Location, asked: Input) -> str | None:
    if (named := format_by_name(file.name, asked)) or file.suffix:
        return named
    # Hive and Athena give their Parquet files no suffix.
    with naming_file_in_errors(file), file.fs.open_input_file(file.path) as stream:
        return "parquet" if stream.read(4) == b"PAR1" else None


def unknown_kind(name: str, asked: Input) -> str:
    """The message about a file that no reader takes."""
    suffix = posixpath.splitext(name)[1].lower()
    if suffix in (*_OTHER_WORD_PROCESSORS, *_ONLY_ESSAYS):
        return f"{name} is a {suffix} file, whose {asked.unit or 'text'}s cannot be read. Save it as .docx."
    if suffix == ".zip":
        return f"{name} is an archive among other files. Unpack it, or give it by itself."
    if name != asked.name:
        return f"{name} is not of a kind that can be read."
    return (
        f"{name} is not of a kind that can be read. The kinds are {SUFFIXES}. If it is one of them under "
        f"another name, add {option('input_format')}."
    )


def lone_file(file: InputFile) -> InputFile:
    """A .txt file that is named by itself may be a table, or one essay."""
    if file.format != "lines" or INPUT_FORMATS.get(file.asked.input_format or ""):
        return file
    by_line = f"{option('input_format', 'lines')} takes each line for a text."
    with naming_file_in_errors(file):
        text = TextFile(file)
        if file.asked.header_row is not None or is_table(text.lines()):
            note(f"{file} is read as a table. {by_line}")
            return replace(file, format="delimited")
        if file.asked.unit != "text":
            return file
        if is_one_essay(text):
            note(f"{file} is read as one essay. {by_line}")
            return replace(file, format="essay")
    note(f"Each line of {file} is a text of its own. {option('input_format', 'essay')} reads it as one.")
    return file


def _read_essay(file: InputFile) -> pa.RecordBatchReader:
    """In a folder, a file that cannot be read gets a row with the cause, and the others go on."""
    is_alone = file.location == file.asked.location

    def row() -> Iterator[dict[str, str | None]]:
        text = None
        problem = file.problem
        try:
            with naming_file_in_errors(file):
                text = None if problem else essay_text(file)
        except UserError as error:
            if is_alone or isinstance(error, LooksLikeATable):
                raise
            problem = str(error)
        if not text:
            problem = problem or f"{file} holds no text."
            warn(f"{problem} Its row is left without a text.")
        yield {"file": file.name, "text": text, "problem": problem}

    return text_table(["file", "text"] if is_alone else ["file", "text", "problem"], row())


def _items_if_survey(table: pa.RecordBatchReader, file: InputFile) -> pa.RecordBatchReader:
    """A table may be a survey's export or dictionary, whose items are not its rows."""
    opened = Opened.of(table)
    for items_if in (items_if_redcap, items_if_qualtrics, items_if_form):
        if (items := items_if(opened, file)) is not None:
            return items
    return opened.rows_from(0)


def find_items(file: InputFile) -> pa.Table:
    """A questionnaire's items, or a `UserError` that says why it has none."""
    with naming_file_in_errors(file):
        if "items" not in file.found:  # a command opens each file several times, and a PDF is slow to read
            file.found["items"] = items_of(file, _as_table)
        return file.found["items"]


def _read_questionnaire(file: InputFile) -> pa.RecordBatchReader:
    """In a folder, a file that gives no item is named with its cause, and the others go on."""
    try:
        return find_items(file).to_reader()
    except UserError as error:
        if file.location == file.asked.location:
            raise
        warn(f"{error} Going on without it.")
        return SCHEMA.empty_table().to_reader()


def _as_table(file: InputFile) -> pa.RecordBatchReader:
    return _without_places(_READERS[file.format](file))


def _without_places(table: pa.RecordBatchReader) -> pa.RecordBatchReader:
    if PLACE not in table.schema.names:
        return table
    schema = table.schema.remove(len(table.schema) - 1)
    return pa.RecordBatchReader.from_batches(schema, (batch.drop_columns(PLACE) for batch in table))


def open_file(file: InputFile) -> pa.RecordBatchReader:
    return _without_places(open_with_places(file))


def open_with_places(file: InputFile) -> pa.RecordBatchReader:
    """With the column `PLACE`, if the file is of a kind that shows numbers beside its rows."""
    with naming_file_in_errors(file):
        try:
            table = _read_questionnaire(file) if file.is_questionnaire else _READERS[file.format](file)
        except SeveralSheets:
            if file.asked.unit != "item":
                raise
            warn(f"Reading each sheet of {file} as an instrument. {option('sheet')} chooses one of them.")
            table = _read_questionnaire(file)

    def batches() -> Iterator[pa.RecordBatch]:
        with naming_file_in_errors(file):
            for batch in table:
                batch.validate(full=True)
                yield batch

    return pa.RecordBatchReader.from_batches(table.schema, batches())


@contextmanager
def naming_file_in_errors(file: Location | InputFile) -> Iterator[None]:
    """Turn a library's complaint about `file` into a message that names it."""
    try:
        yield
    except UnicodeError as error:
        raise UserError(
            f"{file} holds text that cannot be decoded. Name its encoding with {option('encoding')}, such as "
            f"{option('encoding', 'cp1252')}, or save it again."
        ) from error
    except _DAMAGE as error:
        location = file.location if isinstance(file, InputFile) else file
        with suppress(OSError):
            if location.info().size == 0:
                raise UserError(f"{file} is empty: it has 0 bytes. Save or download it again.") from error
        cause = str(error).strip().rstrip(".").replace(location.path, location.name)
        raise UserError(
            f"Cannot read {file}: {cause}. Check that it is whole, readable and in the format that its name "
            "says; save it again or leave it out."
        ) from error
