"""What a listing says of a file, by which a later command knows, without reading it, that it is the same."""

import hashlib
import os
import posixpath
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from pyarrow import fs as arrow_fs

from evtcefr.storage.locations import Location

_SECOND = 10**9
# Seconds within which a storage may give two writes one time. The last is that of FAT.
_DISK_TICK, _REMOTE_TICK, _COARSE_DISK_TICK = 0.02, 1.0, 2.0


@dataclass(frozen=True)
class Stamped:
    """A file as it was listed. It has no size if it was not there."""

    location: Location
    size: int | None = None
    modified: int | None = None
    touched: int | None = None
    """A disk's time of the last change. Unlike `modified`, no program can set it back."""

    @classmethod
    def of(cls, file: Location, listed: arrow_fs.FileInfo | None = None) -> Self:
        if file.is_local:
            try:
                found = os.stat(file.path)
            except OSError:
                return cls(file)
            return cls(file, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        info = file.info() if listed is None else listed
        if info.mtime_ns is None:
            return cls(file, info.size)
        # Some stores give fractions of a second in a listing, and none when asked for the file itself.
        return cls(file, info.size, info.mtime_ns // _SECOND * _SECOND)

    @property
    def stamp(self) -> str | None:
        """None if the storage keeps no times, so that only the content tells."""
        if self.modified is None:
            return None
        facts = (self.location.scheme, self.location.path, self.size, self.modified, self.touched)
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    def is_unchanged(self) -> bool:
        """As this machine sees it now."""
        now = Stamped.of(self.location)
        return (now.size, now.modified) == (self.size, self.modified)

    @property
    def _tick(self) -> float:
        if not self.location.is_local:
            return _REMOTE_TICK
        return _DISK_TICK if (self.modified or 0) % _SECOND else _COARSE_DISK_TICK


def stamped_below(folder: Location) -> dict[str, Stamped]:
    """Each file by its path below `folder`. On S3 that takes one request for a thousand files."""
    found = folder.fs.get_file_info(arrow_fs.FileSelector(folder.path, allow_not_found=True, recursive=True))
    names = {info.path.removeprefix(folder.path).lstrip("/"): info for info in found if info.is_file}
    return {name: Stamped.of(folder / name, info) for name, info in names.items()}


def stamped(files: Sequence[Location]) -> list[Stamped]:
    """`files` are on one file system."""
    if len(files) == 1 or files[0].is_local:
        return [Stamped.of(file) for file in files]
    folder = files[0].at(posixpath.commonpath([file.path for file in files]))
    listed = {each.location.path: each for each in stamped_below(folder).values()}
    return [listed.get(file.path, Stamped(file)) for file in files]


def outwait_ticks(files: Sequence[Stamped]) -> None:
    """Call it before `files` are read. Any later write then changes a stamp, even if it keeps the size."""
    recent = time.time_ns() - 600 * _SECOND  # clocks differ
    time.sleep(max((file._tick for file in files if (file.modified or 0) > recent), default=0))
