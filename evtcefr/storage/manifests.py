"""The manifest: the record beside labelled rows of which model, input and settings made them."""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location, json_bytes
from evtcefr.storage.records import as_json, from_json, optional
from evtcefr.versions import library_versions

FOLDER_MANIFEST = "_manifest.json"
FILE_MANIFEST_SUFFIX = ".manifest.json"
_FORMAT = "evtcefr-labels"
_VERSION, _VERSION_WITH_PARTS = 1, 2


@dataclass(frozen=True)
class ModelSummary:
    """What every output and reply says about the model behind it."""

    task: str
    name: str
    fingerprint: str
    labels: list[str]
    threshold: float | None
    max_tokens: int
    calibration: dict[str, Any] | None
    starter_data_only: bool
    notice: str | None
    encoder: dict[str, Any] | None = None
    """Its "type", its "layers", its "training" in words, and how many ratings it was "adapted_to"."""
    codebook: dict[str, Any] | None = optional()
    """The user's codebook, if the labels are of one. `stored_task` makes the task of it."""
    gives_chances: bool = False
    """Whether its confidence has been calibrated, by `calibration` or in its head."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    text_column: str | None = None
    stem_column: str | None = None
    threshold: float | None = None
    long: str | None = None
    prefix: str
    precision: str | None = None
    keep_columns: list[str] | None = optional()
    where: dict[str, list[str]] | None = optional()


@dataclass(frozen=True)
class FileSummary:
    """The optional fields are a folder's, whose next update needs them."""

    name: str
    sha256: str
    id: str | None = optional()
    """What the spans of parts call this version of the file."""
    stamp: str | None = optional()
    rows: int | None = optional()
    schema: int | None = optional()
    """Its place among the input's `schemas`."""


@dataclass(frozen=True)
class InputSummary:
    source: str
    sheet: str | None
    fingerprint: str
    files: list[FileSummary]
    options: dict[str, Any] | None = optional()
    place: str | None = optional()
    """A digest of the input's whole address."""
    schemas: list[str] | None = optional()
    """In Arrow's own format, in base64."""


@dataclass
class Counts:
    rows: int = 0
    unclassified: int = 0
    labels: dict[str, int] = field(default_factory=dict)
    flags: dict[str, int] = field(default_factory=dict)

    def add(self, other: Self) -> None:
        self.rows += other.rows
        self.unclassified += other.unclassified
        self.labels = dict(Counter(self.labels) + Counter(other.labels))
        self.flags = dict(sorted((Counter(self.flags) + Counter(other.flags)).items()))


class Span(NamedTuple):
    """Consecutive rows of the file with this id, counted from 0."""

    file: str
    start: int
    stop: int

    @property
    def rows(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True, eq=False)
class Part:
    """One Parquet file of a folder."""

    path: str
    spans: list[Span]
    columns: str
    """A digest of their names and types."""
    counts: Counts | None = optional()
    stamp: str | None = optional()
    """The one that it had when it was counted."""

    @property
    def rows(self) -> int:
        """Those of the input, some of which a condition may have left out."""
        return sum(span.rows for span in self.spans)


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """docs/labeling.md describes each field. None means unknown, or not yet known."""

    finished: str | None = None
    counts: Counts | None = None
    model: ModelSummary | None
    model_source: str | None = None
    settings: Settings
    precision_asked: str | None = None
    int8_check: dict[str, int] | None = None
    versions: dict[str, str] = field(default_factory=library_versions)
    input: InputSummary | None = None

    actors: list[dict[str, Any]] | None = optional()
    run: str | None = optional()
    columns_asked: dict[str, str | bool | None] | None = optional()
    """The options that chose a folder's columns of texts and stems."""
    parts: list[Part] | None = optional()
    """In input order. Until the folder is finished some are missing, and those that they replace follow."""
    units: list[list[int]] | None = optional()
    """What version 1 had for `parts`: each one's range of rows, counted through all files."""
    merged: list[str] | None = optional()
    """The coded sheets, if `audit merge` wrote these rows."""
    kept_by_an_analysis: bool | None = optional()
    """Whether an analysis made this folder of labels, so that the next one may replace it."""
    extracted: bool | None = optional()
    """Whether `items` wrote these rows, which have no labels yet."""
    sha256: str | None = optional()
    """Of the one file that this stands beside, as it was written."""
    row_record: str | None = optional()
    """What the model said of each row of that file, unless it is a corpus."""

    def encoded(self, file: Location) -> bytes:
        """For `file`. It may be passed on, so it does not say where on this machine the model is."""
        stored = self
        if self.model_source is not None and os.path.isabs(self.model_source):
            stored = replace(self, model_source=_relative(self.model_source, file))
        version = _VERSION if self.parts is None else _VERSION_WITH_PARTS
        return json_bytes({"format": _FORMAT, "version": version, **as_json(stored)})


def _relative(model: str, file: Location) -> str | None:
    """From the manifest's folder to the model. None if the way would lead through someone's home folder."""
    if not file.is_local:
        return None
    with suppress(ValueError):  # they are on two drives
        common = Path(os.path.commonpath([model, file.parent.path]))
        if common != common.parent and common.name not in ("home", "Users"):
            return "./" + Path(os.path.relpath(model, file.parent.path)).as_posix()
    return None


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def manifest_beside(file: Location) -> Location:
    return file.at(file.path + FILE_MANIFEST_SUFFIX)


def manifest_of(labelled: Location) -> Manifest | None:
    """The manifest of a labelled file or folder, if it has one."""
    return read_manifest(labelled / FOLDER_MANIFEST if labelled.is_folder() else manifest_beside(labelled))


def read_manifest(file: Location) -> Manifest | None:
    """The manifest in `file`; None if there is no such file, or if another program wrote it."""
    content = file.read_json() if file.is_file() else None
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        return None
    if content.get("version") not in (_VERSION, _VERSION_WITH_PARTS):
        raise UserError(f"{file} was written by another version of evtcefr. Use that version to read it.")
    manifest = from_json(Manifest, content, source=file)
    if file.is_local and (manifest.model_source or "").startswith("./"):
        return replace(manifest, model_source=os.path.normpath(f"{file.parent.path}/{manifest.model_source}"))
    return manifest
