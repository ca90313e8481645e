"""The output folder: a manifest, and one Parquet part for each unit of work.

A part appears whole or not at all, so it is its own marker. Its name holds the run's id, a digest of all
that decides its content, so the parts of two runs are never mixed.
"""

import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from evtcefr.errors import UserError
from evtcefr.inference.columns import LabelSettings
from evtcefr.labeling.plan import Plan
from evtcefr.labeling.summary import counts_of
from evtcefr.storage.claims import Claim
from evtcefr.storage.locations import Location
from evtcefr.storage.manifests import FOLDER_MANIFEST, Counts, Manifest, read_manifest
from evtcefr.tables.columns import listed
from evtcefr.tables.formats.parquet import write_parquet
from evtcefr.tables.merging import joined
from evtcefr.tables.opening import for_each

_PART, _STAGING, _LOG = "part-", "_staging", "_ray.log"
_UNFINISHED = "UNFINISHED-run-evtcefr-label-again.parquet"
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

    def part(self, run: str, unit: int) -> Location:
        return self.location / f"{_PART}{unit:06d}-{run}.parquet"

    def names(self) -> set[str]:
        return {child.name for child in self.location.children()}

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
            marker.write_bytes(
                b"This folder is only partly labelled. Run its `evtcefr label` command again.\n"
            )

    def write_part(self, run: str, unit: int, labelled: pa.Table) -> None:
        with self.part(run, unit).replacing() as sink:
            write_parquet(joined(labelled), sink)
            self.claim.check()

    def missing_units(self, plan: Plan) -> list[int]:
        names = self.names()
        return [unit for unit in range(len(plan.units)) if self.part(plan.run, unit).name not in names]

    def count_parts(self, plan: Plan, settings: LabelSettings) -> Counts:
        """Add up the finished parts. One with a damaged page, as after a power cut, is removed."""

        def count(unit: int) -> Counts:
            part = self.part(plan.run, unit)
            with suppress(FileNotFoundError):
                counts = _counts_if_sound(part.read_bytes(), settings)
                if counts is not None and counts.rows == len(plan.units[unit]):
                    return counts
            part.remove()
            return Counts()

        total = Counts()
        for counts in for_each(count, set(range(len(plan.units))).difference(self.missing_units(plan))):
            total.add(counts)
        return total

    def record_actor(self, run: str, actor: dict[str, Any]) -> None:
        """Each actor leaves its own record, which so outlasts a killed driver."""
        (self.staging / f"actors-{run}" / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}").write_json(actor)

    def actors(self, run: str) -> list[dict[str, Any]]:
        """Every actor that has started on `run`, the earliest first."""
        records = [file for file in (self.staging / f"actors-{run}").children() if file.name[0] != "."]
        return list(for_each(Location.read_json, records))

    def remove_other_parts(self, run: str) -> None:
        for file in self.location.children():
            if file.name.startswith(_PART) and not file.name.endswith(f"-{run}.parquet") and file.is_file():
                file.remove()

    def tidy(self, run: str) -> None:
        """Remove what was staged, and the drafts that killed actors left."""
        self.remove_other_parts(run)
        for name in self.names():
            if name == _STAGING or name.startswith((f".{_PART}", _OLD_MARK)):
                (self.location / name).remove()


def _counts_if_sound(content: bytes, settings: LabelSettings) -> Counts | None:
    """Every column is read. The bytes are in memory, so an error is their damage, and not the disk's."""
    total = Counts()
    try:
        for batch in pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True).iter_batches():
            total.add(counts_of(pa.Table.from_batches([batch]), settings))
    except (pa.ArrowException, OSError, KeyError, ValueError):
        return None
    return total
