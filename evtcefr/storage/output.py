"""Where a command writes: it claims the place, and publishes all of its files or none.

A command never replaces an input or a folder. Without --overwrite, it replaces a file only if the place's
record says that the same command wrote it, and the file's digest is still the recorded one.
"""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Self

import pyarrow as pa

from evtcefr.errors import UserError, writing_to
from evtcefr.front_end import option
from evtcefr.storage.claims import Claim
from evtcefr.storage.locations import Location, Stamp, json_bytes
from evtcefr.storage.output_record import OutputRecord, written_earlier
from evtcefr.storage.records import as_json
from evtcefr.storage.swap import Swap, short_name


class Output:
    """Use it within `held`. What is written stays a hidden draft until the command has ended well."""

    def __init__(
        self,
        out: Location,
        command: str,
        *,
        is_folder: bool,
        inputs: Collection[Location] = (),
        overwrite: bool = False,
        name: str | None = None,
    ) -> None:
        """`inputs` must not change meanwhile. Single files of one `name` share a claim and a record."""
        self._out, self._command, self._is_folder = out, command, is_folder
        self.overwrite = overwrite
        self._folder = out if is_folder else out.parent
        hidden = self._folder / f".evtcefr-{'output' if is_folder else short_name(name or out.name)}"
        self.claim = Claim(out, hidden)
        self._swap = Swap(hidden)
        self._record = hidden.at(f"{hidden.path}.json")
        self._inputs = {file: file.stamp() for file in inputs}
        self._reserved: dict[Location, Stamp] = {}
        self._earlier: dict[str, str] = {}
        self._digests: dict[Location, str | None] = {}  # None for a file to remove

    @contextmanager
    def held(self) -> Iterator[Self]:
        """Keep other commands out, and publish what was written if the block ends well."""
        with writing_to(self._out):
            if self._out.exists() and self._out.is_folder() != self._is_folder:
                found, wanted = ("file", "folder") if self._is_folder else ("folder", "file")
                raise UserError(f"{option('out')} {self._out} is a {found}. Name a {wanted}.")
            with _removed_if_left_empty(self._folder), self.claim.held():
                self._swap.undo_those_of_killed_commands()
                self._earlier = written_earlier(self._record, self._command, self._out)
                try:
                    yield self
                    self._publish()
                finally:
                    self._swap.tidy()

    def reserve(self, *files: Location) -> None:
        """Refuse now, before the slow work, if one of `files` may not be replaced."""
        new = [file for file in files if file not in self._reserved]
        check_apart(self._out, new, self._inputs)
        refuse_folders(new)
        for file in new:
            self._reserved[file] = file.stamp()
            if self.overwrite or not file.exists() or self._is_own(file):
                continue
            if file.name in self._earlier:
                fault = f"it has been changed since `evtcefr {self._command}` wrote it"
            else:
                fault = f"`evtcefr {self._command}` did not write it"
            raise UserError(
                f"{file} would be overwritten, and {fault}. Move it, choose another {option('out')}, or add "
                f"{option('overwrite', True)}."
            )

    @contextmanager
    def replacing(self, file: Location) -> Iterator[pa.NativeFile]:
        """A stream for the new content of `file`. Write a file that describes others after them."""
        self.reserve(file)
        self._digests.pop(file, None)
        with writing_to(file):
            with self._swap.writing(file) as stream:
                yield stream
            self._digests[file] = self.draft(file).sha256()

    def write(self, file: Location, content: bytes) -> None:
        with self.replacing(file) as stream:
            stream.write(content)

    def draft(self, file: Location) -> Location:
        """Where the new content of `file` can be read until it is published."""
        return self._swap.draft(file)

    def digest(self, file: Location) -> str:
        """Of a file that has been written."""
        digest = self._digests[file]
        assert digest is not None
        return digest

    def remove(self, file: Location) -> None:
        """Leave `file` out of the new result, unless it is written afterwards."""
        self.reserve(file)
        self._digests.setdefault(file, None)

    def remove_if_own(self, file: Location) -> None:
        if file not in self._inputs and self._is_own(file):
            self.remove(file)

    def _is_own(self, file: Location) -> bool:
        return file.name in self._earlier and file.is_file() and file.sha256() == self._earlier[file.name]

    def _publish(self) -> None:
        self.claim.check()
        stamps = self._inputs | {file: self._reserved[file] for file in self._digests}
        for file, stamp in stamps.items():
            if file.stamp() != stamp:
                raise UserError(f"{file} changed during the run, so nothing was written. Run it again.")
        if not self._digests:
            return
        digests = self._earlier | {file.name: digest for file, digest in self._digests.items()}
        record = OutputRecord(self._command, {name: digest for name, digest in digests.items() if digest})
        with self._swap.writing(self._record) as stream:
            stream.write(json_bytes(as_json(record)))
        self._swap.run(self._digests | {self._record: self.draft(self._record).sha256()})


def check_apart(out: Location, written: Collection[Location], inputs: Collection[Location]) -> None:
    """Refuse an input that is one of the files or folders to be `written`, or that lies in one."""
    present = [each for each in written if each.exists()]
    for file in inputs:
        if any(file.is_within(each) for each in present):
            raise mixing(out, file)


def refuse_folders(files: Iterable[Location]) -> None:
    for file in files:
        if file.exists() and not file.is_file():
            kind = "a folder" if file.is_folder() else "a device or a pipe"
            raise UserError(
                f"{file} is {kind}, where a file must go. Move it, or choose another {option('out')}."
            )


def mixing(out: Location, source: Location) -> UserError:
    return UserError(
        f"{option('out')} {out} would overwrite the input {source} or mix with it. Choose another."
    )


@contextmanager
def _removed_if_left_empty(folder: Location) -> Iterator[None]:
    """A refusal leaves no new folder behind."""
    missing = []
    while folder.is_local and not folder.exists():
        if folder.parent == folder:
            raise FileNotFoundError(f"there is no drive {folder}")
        missing.append(folder)
        folder = folder.parent
    try:
        yield
    finally:
        for each in missing:
            with suppress(OSError):
                os.rmdir(each.path)
