"""Exchange several files for their drafts: all of them, or none.

No file system does that in one step. So the old files are first set aside, and only then do the drafts move
in, which never shows the two together. A journal says meanwhile how to go back. The command follows it after
a failure or a signal, and the next command does after a kill.
"""

import hashlib
import os
import uuid
from collections.abc import Mapping
from contextlib import suppress

import pyarrow as pa

from evtcefr.errors import writing_to
from evtcefr.storage.locations import Location

_JOURNAL = ".journal"


class Swap:
    def __init__(self, hidden: Location) -> None:
        """The names of the journal, the drafts and the files that are set aside begin with `hidden`."""
        self._folder, self._prefix = hidden.parent, f"{hidden.name}.swap-"
        self._journal = self._folder / f"{self._prefix}{uuid.uuid4().hex[:8]}{_JOURNAL}"
        self._leftovers: list[Location] = []

    def draft(self, file: Location) -> Location:
        return _beside(file, self._journal, "new")

    def writing(self, file: Location) -> pa.NativeFile:
        self._leftovers.append(self.draft(file))
        return self.draft(file).writing(permissions_of=file)

    def run(self, digests: Mapping[Location, str | None]) -> None:
        """`digests` are the drafts', or None to remove a file. The last file goes first and comes last."""
        old = {file: _beside(file, self._journal, "old") for file in reversed(list(digests)) if file.exists()}
        self._leftovers += old.values()
        steps = [{"name": file.name, "existed": file in old, "sha256": digests[file]} for file in digests]
        try:
            self._journal.write_json({"version": 1, "files": steps})
            for file, aside in old.items():
                with writing_to(file):
                    file.resolved().move_to(aside)
            for file in filter(digests.get, digests):
                with writing_to(file):
                    self.draft(file).move_to(file.resolved())
            self._journal.remove()
        finally:
            if self._journal.exists():
                _undo(self._journal)

    def tidy(self) -> None:
        with suppress(OSError):
            if not self._journal.exists():  # else the next command needs the old files
                for each in self._leftovers:
                    each.remove()

    def undo_those_of_killed_commands(self) -> None:
        """Their drafts go too, which may hold the user's rows."""
        found = [each for each in self._folder.children() if each.name.startswith(self._prefix)]
        for each in found:
            if each.suffix == _JOURNAL:
                _undo(each)
        for each in found:
            each.remove()


def short_name(name: str) -> str:
    """Stands for `name` within another name, which could otherwise grow too long."""
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:12]


def _beside(file: Location, journal: Location, role: str) -> Location:
    """A rename works only within one disk, so this is beside the file that a link leads to."""
    return file.resolved().parent / f"{journal.name}.{short_name(file.name)}.{role}"


def _undo(journal: Location) -> None:
    """It can be repeated, if it is itself cut short. A new file that someone has changed since is kept."""
    for step in journal.read_json()["files"]:
        named = journal.parent / step["name"]
        file, old = named.resolved(), _beside(named, journal, "old")
        may_be_new = old.exists() or not step["existed"]
        if may_be_new and file.is_file() and file.sha256() == step["sha256"]:
            file.remove()
        if old.exists() and not file.exists():
            old.move_to(file)
    journal.remove()
