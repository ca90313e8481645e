"""The record that stands beside labelled output: which model, input and settings made it."""

from typing import Any

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location

FOLDER_MANIFEST = "_manifest.json"
FILE_MANIFEST_SUFFIX = ".manifest.json"
_FORMAT, _VERSION = "evtcefr-labels", 1


def manifest_beside(file: Location) -> Location:
    return file.at(file.path + FILE_MANIFEST_SUFFIX)


def manifest_of(labelled: Location) -> dict[str, Any] | None:
    """The manifest of a labelled file or folder, if it has one."""
    return read_manifest(labelled / FOLDER_MANIFEST if labelled.is_folder() else manifest_beside(labelled))


def read_manifest(file: Location) -> dict[str, Any] | None:
    """The manifest in `file`; None if there is no such file, or if another program wrote it."""
    if not file.exists():
        return None
    manifest = file.read_json()
    if not isinstance(manifest, dict) or manifest.get("format") != _FORMAT:
        return None
    if manifest.get("version") != _VERSION:
        raise UserError(f"{file} was written by another version of evtcefr. Use that version to read it.")
    return manifest


def write_manifest(file: Location, content: dict[str, Any]) -> None:
    file.write_json({"format": _FORMAT, "version": _VERSION, **content})
