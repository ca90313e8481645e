"""The files that a path, a folder, an archive or a glob stands for."""

import posixpath
import re
from dataclasses import replace

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.notes import note, warn
from evtcefr.storage.locations import Location
from evtcefr.storage.manifests import FILE_MANIFEST_SUFFIX, FOLDER_MANIFEST, read_manifest
from evtcefr.storage.output import mixing
from evtcefr.tables.archives import entries_in
from evtcefr.tables.columns import listed
from evtcefr.tables.datasets import refuse_versioned_tables, without_bookkeeping
from evtcefr.tables.folders import Entry, entries_below
from evtcefr.tables.inputs import Input, InputFile
from evtcefr.tables.partitions import table_folder, with_partitions
from evtcefr.tables.readers import (
    SUFFIXES,
    format_by_name,
    format_of,
    lone_file,
    naming_file_in_errors,
    unknown_kind,
)
from evtcefr.tables.submissions import students_of, with_student

_WILDCARD = re.compile(r"[*?\[]")
_NO_DATA = re.compile(
    r"(readme|licen[cs]e)(\.\w+)?|dataset_infos?\.json|thumbs\.db|desktop\.ini|(\.|~\$).*"
    r"|_[^.]*|_manifest\.json|_ray\.log",
    re.IGNORECASE,
)
_WRITERS_FOLDERS = ("_temporary", "_spark_metadata", "_staging", "__MACOSX")
_ESSAY_FORMATS = ("lines", "essay")
_UNKNOWN = ""
"""The format of a file that no reader takes."""


def list_files(
    asked: Input, *, leave_out: Location | None = None, as_questionnaires: bool = False
) -> list[InputFile]:
    """The input's files in order of name, apart from the file or folder `leave_out`."""
    root, files = _files_of(asked, leave_out)
    known = [file for file in files if file.format != _UNKNOWN]
    if not known:
        held = f" It holds {listed([file.name for file in files])}." if files else ""
        raise UserError(
            f"Found no file to read in {asked.location}.{held} The kinds that can be read are {SUFFIXES}."
        )
    if as_questionnaires or _are_questionnaires(known, asked):
        if asked.unit == "text":
            raise UserError(
                f"{asked.location} has SPSS or Stata files, of which only items can be read. Export CSV."
            )
        files = [replace(lone_file(file), is_questionnaire=True) for file in _questionnaires(files)]
    elif files[0].location == asked.location:
        files = [lone_file(files[0])]
        if files[0].format == "parquet":
            files = with_partitions(files, root)
    else:
        files = _essays_or_tables(files, root, asked)
    if asked.sheet is not None and all(file.format != "workbook" for file in files):
        raise UserError(f"{asked.location} is not a workbook and has no sheets. Leave {option('sheet')} out.")
    formats = {file.format for file in files}
    if asked.header_row is not None and not formats & {"workbook", "delimited"}:
        raise UserError(
            f"{asked.location} is not a CSV file or a workbook. Leave {option('header_row')} out."
        )
    if asked.encoding is not None and formats <= {"workbook", "parquet", "arrow"}:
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
    archives = [source.location for source in sources if source.is_archive]
    others = (file for source in sources if not source.is_archive for file in _files_of(source, None)[1])
    return archives + [file.location for file in others if file.format != _UNKNOWN]


def _files_of(asked: Input, leave_out: Location | None) -> tuple[Location, list[InputFile]]:
    """The folder or archive that the files' names begin in, and all files in it that may be data."""
    source = asked.location
    with naming_file_in_errors(source):
        if asked.is_archive:
            root = source
            entries = entries_in(asked, lambda name: _is_data(name) and _may_be_read(name, asked))
        elif source.is_file():
            if (format_name := format_of(source, asked)) is None:
                raise UserError(unknown_kind(source.name, asked))
            return source.parent, [InputFile(source, source.name, format_name, asked)]
        else:
            root = source if source.is_folder() else _root_of_glob(source)
            entries = entries_below(root)
    entries.sort(key=lambda entry: entry.name)
    if leave_out is not None and leave_out.scheme == root.scheme:
        entries = [each for each in entries if not f"{each.location.path}/".startswith(f"{leave_out.path}/")]
    chosen = without_bookkeeping(entries)
    if root != source:
        chosen = _matching(chosen, source.path.removeprefix(root.path).lstrip("/"))
    refuse_versioned_tables(source, root, entries, chosen)
    for entry in chosen:
        if posixpath.basename(entry.name) == FOLDER_MANIFEST:
            _refuse_unfinished(entry.location)
    omits_manifest = root != source or table_folder(root) != root  # a pattern, or one partition
    if omits_manifest and any(posixpath.basename(entry.name).startswith("part-") for entry in chosen):
        _refuse_unfinished(table_folder(root) / FOLDER_MANIFEST)
    return root, [_as_file(entry, asked) for entry in chosen if _is_data(entry.name)]


def _may_be_read(name: str, asked: Input) -> bool:
    return format_by_name(name, asked) is not None or not posixpath.splitext(name)[1]


def _as_file(entry: Entry, asked: Input) -> InputFile:
    kind = format_by_name(entry.name, asked) if entry.problem else format_of(entry.location, asked)
    problem = entry.problem or (None if kind else unknown_kind(entry.name, asked))
    return InputFile(entry.location, entry.name, kind or _UNKNOWN, asked, problem=problem)


def _root_of_glob(source: Location) -> Location:
    """The folder above the first wildcard. Brackets in a real folder's name are no wildcard."""
    root = source
    while _WILDCARD.search(root.path) and not root.is_folder():
        root = root.parent
    if root == source:
        access = "; for a private or gated data set, set HF_TOKEN" if source.scheme == "hf" else ""
        raise UserError(f"There is no file or folder {source}. Check the path{access}.")
    return root


def _matching(entries: list[Entry], pattern: str) -> list[Entry]:
    """The files that fit the pattern, and those in the folders that fit it."""
    from fsspec.utils import glob_translate

    try:
        fits = re.compile(f"{glob_translate(pattern)}|{glob_translate(f'{pattern}/**')}")
    except ValueError as error:
        raise UserError(f'In "{pattern}", ** must stand alone between slashes, as in "**/*.csv".') from error
    return [entry for entry in entries if fits.match(entry.name)]


def _is_data(name: str) -> bool:
    """False for hidden files, Office's lock files, writers' markers and notes about the data."""
    *folders, last = name.split("/")
    is_hidden = any(
        (part.startswith(".") and "=" not in part) or part in _WRITERS_FOLDERS for part in folders
    )
    return not (is_hidden or last.endswith(FILE_MANIFEST_SUFFIX) or _NO_DATA.fullmatch(last))


def _refuse_unfinished(manifest_file: Location) -> None:
    manifest = read_manifest(manifest_file)
    if manifest and not manifest.finished:
        raise UserError(
            f"{manifest_file.parent} is only partly labelled. Run its `evtcefr label` command again."
        )


def _questionnaires(files: list[InputFile]) -> list[InputFile]:
    known = _without_unknown_kinds(files)
    if all(file.problem for file in known):
        raise UserError(known[0].problem)
    for file in known:
        if file.problem:
            warn(f"{file.problem} Going on without it.")
    return [file for file in known if not file.problem]


def _essays_or_tables(files: list[InputFile], root: Location, asked: Input) -> list[InputFile]:
    if asked.input_format == "lines":
        return with_partitions(_tables(files), root)
    essays = [file for file in files if file.format in _ESSAY_FORMATS]
    tables = [file for file in files if file.format not in (*_ESSAY_FORMATS, _UNKNOWN)]
    if essays and (students := students_of([file.name for file in files])):
        note("The students' names and ids are taken from the names that Moodle or Canvas gave their files.")
        return [with_student(_as_essay(file), students.get(file.name)) for file in files]
    if essays and all(map(_is_set_aside, tables)):
        return with_partitions(list(map(_as_essay, files)), root)
    essays = [file for file in essays if not _is_set_aside(file)]
    if rivals := [file for file in essays if file.format == "lines" or file.location.suffix == ".docx"]:
        pattern = f'"{"FOLDER" if asked.is_archive else asked.location}/**/*{rivals[0].location.suffix}"'
        raise UserError(
            f"{asked.location} holds both essays ({rivals[0].name}) and tables ({tables[0].name}). "
            f"{'Unpack it, and choose' if asked.is_archive else 'Choose'} with a pattern in quotes, such as "
            f"{pattern}."
        )
    if essays:  # such as a codebook or a report
        names = [file.name for file in essays]
        warn(f"Leaving out {len(names)} document(s) beside the tables: {listed(names)}.")
    described = {file.name for file in essays}
    return with_partitions(_tables([file for file in files if file.name not in described]), root)


def _as_essay(file: InputFile) -> InputFile:
    """Among essays every file gets a row, so that no student goes missing."""
    if file.format in (*_ESSAY_FORMATS, _UNKNOWN):
        return replace(file, format="essay")
    return replace(file, format="essay", problem=f"{file} is a table, and not an essay.")


def _tables(files: list[InputFile]) -> list[InputFile]:
    """A table that cannot be opened stops the command, since nothing can stand in for its rows."""
    files = _without_unknown_kinds(files)
    if kept := [file for file in files if not _is_set_aside(file)]:
        if names := [file.name for file in files if _is_set_aside(file)]:
            warn(f"Leaving out {len(names)} file(s) whose name or folder begins with _: {listed(names)}.")
        files = kept
    for file in files:
        if file.problem:
            raise UserError(file.problem)
    return files


def _is_set_aside(file: InputFile) -> bool:
    """By the custom of Spark, Hive and pyarrow, such a file is no part of a table."""
    return any(part.startswith("_") and "=" not in part for part in file.name.split("/"))


def _without_unknown_kinds(files: list[InputFile]) -> list[InputFile]:
    if others := [file.name for file in files if file.format == _UNKNOWN]:
        warn(f"Leaving out {len(others)} file(s) of a kind that cannot be read: {listed(others)}.")
    return [file for file in files if file.format != _UNKNOWN]
