"""The record of which command wrote an output's files, and of what they held."""

import posixpath
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.storage.locations import Location
from evtcefr.storage.manifests import manifest_beside
from evtcefr.storage.records import from_json

FORMAT_VERSION = 1
_SLACK_NS = 5 * 10**9


@dataclass(frozen=True)
class OutputRecord:
    command: str
    sha256: dict[str, str]
    """By the name of each file."""
    format_version: int = FORMAT_VERSION


def written_earlier(file: Location, command: str, out: Location) -> dict[str, str]:
    """The digest of each file that `command` wrote to `out`, according to the record in `file`."""
    if not (content := _json_in(file)):
        return _from_release_0_1(command, out)
    if content.get("format_version") != FORMAT_VERSION:
        raise UserError(
            f"{out} was written by a later evtcefr. Upgrade evtcefr, or choose another {option('out')}."
        )
    record = from_json(OutputRecord, content, source=file)
    return record.sha256 if record.command == command else {}


def _from_release_0_1(command: str, out: Location) -> dict[str, str]:
    """Release 0.1.0 kept no record. It described its files in findings.json, metrics.json or a manifest."""
    if not out.is_folder():
        sign = {"label": "input", "items": "extracted", "audit merge": "merged"}.get(command, "")
        return _from_manifest(out, sign, f"{posixpath.splitext(out.name)[0]}-report.html")

    if command == "evaluate":
        file, kind = out / "metrics.json", "evaluation"
        names = [f"predictions.{kind}{end}" for kind in ("csv", "parquet") for end in ("", ".manifest.json")]
    else:
        file, kind, names = out / "findings.json", command.replace(" ", "-"), []
    content, found = _json_in(file), _from_manifest(out / "labels.parquet", "kept_by_an_analysis")
    if (content.get("format"), content.get("format_version")) == (f"evtcefr-{kind}", 1):
        names += ["report.html", *content.get("tables", ())]
        found |= _digests(file, dict.fromkeys(names) | content.get("sha256", {}))
    return found


def _from_manifest(table: Location, sign: str, *others: str) -> dict[str, str]:
    """`sign` is the key that only one command put into a manifest."""
    content = _json_in(file := manifest_beside(table))
    if content.get("format") != "evtcefr-labels" or not content.get(sign):
        return {}
    return _digests(file, {table.name: content.get("sha256"), **dict.fromkeys(others)})


def _digests(description: Location, stated: dict[str, str | None]) -> dict[str, str]:
    """A file without a stated digest counts as changed if it is newer than its description."""
    found, written = {}, description.info().mtime_ns
    for name, digest in (stated | {description.name: None}).items():
        if (file := description.parent / name).is_file():
            is_newer = file.info().mtime_ns > written + _SLACK_NS
            found[name] = digest or ("changed" if is_newer else file.sha256())
    return found


def _json_in(file: Location) -> dict[str, Any]:
    """Nothing if the file is missing or damaged. The output's files then count as someone else's."""
    with suppress(UserError):
        if file.is_file() and isinstance(content := file.read_json(), dict):
            return content
    return {}
