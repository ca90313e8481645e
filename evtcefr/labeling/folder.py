"""The output folder: a manifest, and the Parquet parts that it lists.

A part appears whole or not at all, so it is its own marker. Its name holds a digest of all that decides its
content, so the parts of two runs are never mixed.
"""

import posixpath
import time
import uuid
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
from pyarrow.fs import FileSelector

from evtcefr.errors import UserError
from evtcefr.labeling.plan import PART_NAME
from evtcefr.labeling.workers import Job, Workers
from evtcefr.storage.claims import Claim
from evtcefr.storage.locations import Location
from evtcefr.storage.manifests import FOLDER_MANIFEST, Manifest, read_manifest
from evtcefr.storage.stamps import Stamped, stamped_below
from evtcefr.tables.columns import listed
from evtcefr.tables.formats.parquet import write_parquet
from evtcefr.tables.merging import joined
from evtcefr.tables.opening import for_each
from evtcefr.tables.partitions import is_our_partition

_STAGING, _LOG = "_staging", "_ray.log"
_UNFINISHED = "UNFINISHED-run-evtcefr-label-again.parquet"
_DRAFTS = (".part-", f".{FOLDER_MANIFEST}.")
_OLD_MARK = "_run-"  # release 0.1.0 left one in each folder


@dataclass(frozen=True)
class OutputFolder:
    location: Location
    claim: Claim

    @property
    def staging(self) -> Location:
        return self.location / _STAGING

    @property
    def log_file(self) -> Location:
        return self.location / _LOG

    def names(self) -> set[str]:
        return {child.name for child in self.location.children()}

    def files(self) -> dict[str, Stamped]:
        """Those at the top and in the partitions, by their paths."""
        found = stamped_below(self.location)
        return {path: file for path, file in found.items() if is_our_partition(posixpath.dirname(path))}

    def read_manifest(self) -> Manifest | None:
        """None for a new folder. One that holds anything but labels is refused."""
        names = self.names()
        manifest = read_manifest(self.location / FOLDER_MANIFEST)
        others = sorted(
            name for name in names if not name.startswith((".", _OLD_MARK, _STAGING, _LOG, "_storage"))
        )
        if manifest is None and others:
            raise UserError(
                f"{self.location} holds files that `evtcefr label` did not write ({listed(others[:3])}). "
                "Choose a new or empty folder."
            )
        return manifest

    def write_manifest(self, manifest: Manifest) -> None:
        """Until the run is finished, a file that is no Parquet keeps other programs from the parts."""
        file = self.location / FOLDER_MANIFEST
        marker = self.location / _UNFINISHED
        if manifest.finished:
            marker.remove()
        file.write_bytes(manifest.encoded(file))
        if not manifest.finished:
            _mark_as_unfinished(self.location)

    def mark_partitions(self, paths: Iterable[str], workers: Workers) -> None:
        """Those that hold these files are unfinished, and someone may read one of them by itself."""
        manifest = Stamped.of(self.location / FOLDER_MANIFEST)
        folders = [self.location / name for name in sorted(set(map(posixpath.dirname, paths))) if name]
        workers.run("Marking", [Job(partial(_mark_as_unfinished, each), manifest, 0) for each in folders])

    def write_part(self, path: str, labelled: pa.Table) -> None:
        with (self.location / path).replacing() as sink:
            write_parquet(joined(labelled), sink)
            self.claim.check()

    def record_actor(self, run: str, actor: dict[str, Any]) -> None:
        """Each actor leaves its own record, which so outlasts a killed driver."""
        (self.staging / f"actors-{run}" / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}").write_json(actor)

    def actors(self, run: str) -> list[dict[str, Any]]:
        """Every actor that has started on `run`, the earliest first."""
        records = [file for file in (self.staging / f"actors-{run}").children() if file.name[0] != "."]
        return list(for_each(Location.read_json, records))

    def remove(self, files: Iterable[Stamped], workers: Workers) -> None:
        workers.run("Removing", [Job(partial(self._remove, file.location), file, 0) for file in files])

    def tidy(self, files: Mapping[str, Stamped], parts: Collection[str], workers: Workers) -> None:
        """Of our own `files`, leave only these `parts`. The partitions' marks go last."""
        self.remove([files[path] for path in parts_among(files) if path not in parts], workers)
        leftovers = [
            path
            for path in files
            if posixpath.basename(path).startswith((*_DRAFTS, _OLD_MARK)) or path.endswith(f"/{_UNFINISHED}")
        ]
        self.remove([files[path] for path in leftovers], workers)
        self.staging.remove()
        self._remove_empty_partitions(_folders_of(parts))

    def _remove_empty_partitions(self, filled: Collection[str]) -> None:
        top = self.location
        found = top.fs.get_file_info(FileSelector(top.path, recursive=True))
        folders = {info.path.removeprefix(f"{top.path}/") for info in found if not info.is_file}
        for path in sorted(folders.difference(filled), reverse=True):  # the inner ones first
            if is_our_partition(path) and not (top / path).children():
                (top / path).remove()

    def _remove(self, file: Location) -> None:
        self.claim.check()
        file.remove()


def parts_among(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if PART_NAME.fullmatch(posixpath.basename(path))]


def _folders_of(paths: Iterable[str]) -> set[str]:
    return {path[:end] for path in paths for end, sign in enumerate(path) if sign == "/"}


def _mark_as_unfinished(folder: Location) -> None:
    with (folder / _UNFINISHED).writing() as stream:
        stream.write(b"This folder is only partly labelled. Run its `evtcefr label` command again.\n")
