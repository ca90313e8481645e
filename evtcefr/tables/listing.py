"""The files that a path, a folder or a glob stands for."""

import posixpath
import re
from dataclasses import replace
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import fs as arrow_fs

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.notes import warn
from evtcefr.storage.locations import Location
from evtcefr.storage.manifests import FILE_MANIFEST_SUFFIX, FOLDER_MANIFEST, read_manifest
from evtcefr.storage.output import mixing
from evtcefr.tables.columns import listed
from evtcefr.tables.inputs import Input, InputFile
from evtcefr.tables.readers import SUFFIXES, format_of, lone_file, naming_file_in_errors

_WILDCARD = re.compile(r"[*?\[]")
_ABOUT_THE_DATA = re.compile(
    r"(readme|licen[cs]e)(\.\w+)?|dataset_infos?\.json|thumbs\.db|desktop\.ini", re.I
)
_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,8}")


def list_files(
    asked: Input, *, leave_out: Location | None = None, as_questionnaires: bool = False
) -> list[InputFile]:
    """The input's files in order of name, apart from the file or folder `leave_out`."""
    files = _files_of(asked, leave_out)
    if as_questionnaires or _are_questionnaires(files, asked):
        if asked.unit == "text":
            raise UserError(
                f"{asked.location} has SPSS or Stata files, of which only items can be read. Export CSV."
            )
        files = [replace(lone_file(file), is_questionnaire=True) for file in files]
    elif files[0].location == asked.location:
        files = [lone_file(files[0])]
    else:
        files = _with_partitions(
            files if asked.input_format == "lines" else _as_essays(files, asked.location) or files
        )
    if asked.sheet is not None and all(file.format != "workbook" for file in files):
        raise UserError(f"{asked.location} is not a workbook and has no sheets. Leave {option('sheet')} out.")
    formats = {file.format for file in files}
    if asked.header_row is not None and not formats & {"workbook", "delimited"}:
        raise UserError(
            f"{asked.location} is not a CSV file or a workbook. Leave {option('header_row')} out."
        )
    if asked.encoding is not None and formats <= {"workbook", "parquet"}:
        raise UserError(
            f"{asked.location} is not a text file, and has no encoding. Leave {option('encoding')} out."
        )
    return files


def _are_questionnaires(files: list[InputFile], asked: Input) -> bool:
    """For an EVT model a document is a questionnaire, unless it only describes a Parquet corpus beside it."""
    formats = {file.format for file in files}
    has_documents = "essay" in formats and "parquet" not in formats and asked.input_format != "essay"
    return "variables" in formats or (asked.unit == "item" and has_documents)


def input_files(out: Location, *sources: Input) -> list[Location]:
    """The files of `sources`, none of which may be a folder that holds `out`."""
    for source in sources:
        if out.is_within(source.location):
            raise mixing(out, source.location)
    return [file.location for source in sources for file in _files_of(source, None)]


def _files_of(asked: Input, leave_out: Location | None) -> list[InputFile]:
    source = asked.location
    with naming_file_in_errors(source):
        kind = source.info().type
    if kind == arrow_fs.FileType.File:
        if (format_name := format_of(source, asked)) is None:
            raise UserError(
                f"{source} is not of a kind that can be read. The kinds are {SUFFIXES}. "
                f"If it is one of them under another name, add {option('input_format')}."
            )
        return [InputFile(source, source.name, format_name, asked)]

    root = source if kind == arrow_fs.FileType.Directory else _root_of_glob(source)
    with naming_file_in_errors(source):
        names = _names_below(root)
    if leave_out is not None and leave_out.scheme == root.scheme:
        names = [name for name in names if not f"{(root / name).path}/".startswith(f"{leave_out.path}/")]
    chosen = names if root == source else _matching(names, source.path.removeprefix(root.path).lstrip("/"))
    for name in chosen:
        if posixpath.basename(name) == FOLDER_MANIFEST:
            _refuse_unfinished(root / name)
    formats = {name: format_of(root / name, asked) for name in chosen if _is_data(name)}
    files = [InputFile(root / name, name, kind, asked) for name, kind in formats.items() if kind]
    if not files:
        raise UserError(f"Found no file to read in {source}. The kinds that can be read are {SUFFIXES}.")
    if others := [name for name, kind in formats.items() if not kind]:
        warn(f"Leaving out {len(others)} file(s) of a kind that cannot be read: {listed(others)}.")
    return files


def _root_of_glob(source: Location) -> Location:
    """The folder above the first wildcard. Brackets in a real folder's name are no wildcard."""
    root = source
    while _WILDCARD.search(root.path) and not root.is_folder():
        root = root.parent
    if root == source:
        access = "; for a private or gated data set, set HF_TOKEN" if source.scheme == "hf" else ""
        raise UserError(f"There is no file or folder {source}. Check the path{access}.")
    return root


def _names_below(root: Location) -> list[str]:
    found = root.fs.get_file_info(arrow_fs.FileSelector(root.path, allow_not_found=True, recursive=True))
    return sorted(info.path.removeprefix(root.path).lstrip("/") for info in found if info.is_file)


def _matching(names: list[str], pattern: str) -> list[str]:
    """The files that fit the pattern, and those in the folders that fit it."""
    from fsspec.utils import glob_translate

    try:
        fits = re.compile(f"{glob_translate(pattern)}|{glob_translate(f'{pattern}/**')}")
    except ValueError as error:
        raise UserError(f'In "{pattern}", ** must stand alone between slashes, as in "**/*.csv".') from error
    return list(filter(fits.match, names))


def _is_data(name: str) -> bool:
    """False for hidden files, Office's lock files, writers' markers and notes about the data."""
    *folders, last = name.split("/")
    hidden = any(part.startswith((".", "_")) and "=" not in part for part in folders)
    marker = last.startswith("_") and not last.lower().endswith((".txt", ".docx", ".pdf"))
    aside = last.startswith((".", "~$")) or last.endswith(FILE_MANIFEST_SUFFIX)
    return not (hidden or marker or aside or _ABOUT_THE_DATA.fullmatch(last))


def _refuse_unfinished(manifest_file: Location) -> None:
    manifest = read_manifest(manifest_file)
    if manifest and not manifest.finished:
        raise UserError(
            f"{manifest_file.parent} is only partly labelled. Run its `evtcefr label` command again."
        )


def _as_essays(files: list[InputFile], source: Location) -> list[InputFile]:
    essays = [replace(file, format="essay") for file in files if file.format in ("lines", "essay")]
    if 0 < len(essays) < len(files) and all(file.location.suffix == ".pdf" for file in essays):
        return _beside_tables(files, essays)
    if essays and len(essays) < len(files):
        table = next(file for file in files if file.format not in ("lines", "essay"))
        raise UserError(
            f"{source} holds both essays ({essays[0].name}) and tables ({table.name}). Choose with a pattern "
            f'in quotes, such as "{source}/**/*{essays[0].location.suffix}".'
        )
    return essays


def _beside_tables(files: list[InputFile], pdfs: list[InputFile]) -> list[InputFile]:
    """A PDF among tables is their documentation."""
    warn(f"Leaving out {len(pdfs)} PDF file(s) beside the tables: {listed([file.name for file in pdfs])}.")
    return [file for file in files if file.format != "essay"]


def _with_partitions(files: list[InputFile]) -> list[InputFile]:
    """A key whose values are all plain whole numbers is a number, as in pyarrow and DuckDB; 007 is text."""
    keys = dict.fromkeys(unquote(key) for file in files for key in re.findall("([^/=]+)=[^/]*/", file.name))
    if not keys:
        return files
    from pyarrow import dataset

    hive = dataset.HivePartitioning(pa.schema([(key, pa.string()) for key in keys]))
    spelled = []
    for file in files:
        with naming_file_in_errors(file):
            values = dataset.get_partition_keys(hive.parse(file.name))
        spelled.append({key: values[key] for key in keys if key in values})
    textual = {
        key
        for values in spelled
        for key, value in values.items()
        if value is not None and not _PLAIN_NUMBER.fullmatch(value)
    }

    def scalar(key: str, value: str | None) -> pa.Scalar:
        text = pa.scalar(value, pa.string())
        return text if key in textual else text.cast(pa.int32())

    return [
        replace(file, partition={key: scalar(key, value) for key, value in values.items()})
        for file, values in zip(files, spelled, strict=True)
    ]
