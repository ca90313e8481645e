"""The files below a folder, those that cannot be opened among them."""

import os
import stat
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from pyarrow import fs as arrow_fs

from evtcefr.storage.locations import Location


class Entry(NamedTuple):
    name: str
    """Its path below the folder, or in the archive."""
    location: Location
    problem: str | None = None
    """Why it cannot be opened, as a whole message."""


def entries_below(root: Location) -> list[Entry]:
    if root.is_local:
        return list(_local_entries(root)) if root.is_folder() else []
    found = root.fs.get_file_info(arrow_fs.FileSelector(root.path, allow_not_found=True, recursive=True))
    names = (info.path.removeprefix(root.path).lstrip("/") for info in found if info.is_file)
    return [Entry(name, root / name) for name in names]


def _local_entries(root: Location) -> Iterator[Entry]:
    """Arrow's listing follows links in circles, omits broken ones, and fails on an undecodable name."""
    top = root.resolved()
    entered: set[str] = set()
    folders = deque([""])
    while folders:
        folder = folders.popleft()
        real = (root / folder).resolved().path
        leads_back = bool(folder) and f"{top.path}/".startswith(f"{real.rstrip('/')}/")
        if real in entered or leads_back:
            continue
        entered.add(real)
        try:
            children = sorted(os.scandir((root / folder).path), key=lambda child: child.name)
        except OSError as error:
            if not folder:
                raise
            yield _entry(root, folder.rstrip("/"), f"is a folder that cannot be opened ({error.strerror})")
            continue
        for child in children:
            name = folder + child.name
            if not os.path.isdir(child):
                yield _entry(root, name, _obstacle(child.path))
            elif child.is_symlink():  # last, so that a folder's files keep their own names
                folders.append(f"{name}/")
            else:
                folders.appendleft(f"{name}/")


def _obstacle(path: str) -> str | None:
    try:
        mode = os.stat(path).st_mode
    except OSError as error:
        return "is a broken link" if os.path.islink(path) else f"cannot be opened ({error.strerror})"
    if not stat.S_ISREG(mode):
        return "is a device or a pipe"
    return None if os.access(path, os.R_OK) else "may not be read by you"


def _entry(root: Location, name: str, obstacle: str | None) -> Entry:
    shown = os.fsencode(name).decode(errors="backslashreplace")
    if shown != name:
        return Entry(shown, root / shown, f"{shown} has a name that is not UTF-8. Rename it.")
    return Entry(name, root / name, obstacle and f"{name} {obstacle}.")
