"""The output guard, which decides for every command whether it may write.

A command replaces only what the same command wrote, as it wrote it, and never an input. It holds a claim on
its output while it runs. Its files take their places together, and only if it ends well.
"""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import pyarrow as pa

from evtcefr.errors import UserError, writing_to
from evtcefr.storage.claims import Claim
from evtcefr.storage.locations import Location

Written = Mapping[str, str | None]
"""The names of the files that a command wrote earlier, each with its SHA-256 if that was recorded."""


class Output:
    """Where a command writes while it holds the claim."""

    def __init__(self, claim: Claim, earlier: Written) -> None:
        self.check_claim, self._earlier = claim.check, earlier
        self._drafts: dict[Location, Location] = {}
        self._outdated: list[Location] = []

    @contextmanager
    def replacing(self, file: Location) -> Iterator[pa.NativeFile]:
        """A stream whose bytes become `file` when the command has ended well."""
        draft = self._drafts[file] = file.draft()
        with writing_to(file), draft.writing() as stream:
            yield stream

    def write(self, file: Location, content: bytes) -> None:
        with self.replacing(file) as stream:
            stream.write(content)

    def write_record(self, file: Location, content: bytes) -> None:
        """Write the file that describes the others. The old one goes first, so none describes wrong files."""
        self._outdated.append(file)
        self.write(file, content)

    def remove_if_own(self, file: Location) -> None:
        """Remove a file of the earlier result that the new one lacks, unless someone has changed it."""
        if file.name in self._earlier and file.exists() and not _is_edited(file, self._earlier):
            self._outdated.append(file)

    def digest(self, file: Location) -> str:
        return self._drafts[file].sha256()

    def publish(self) -> None:
        self.check_claim()
        for file in self._outdated:
            file.remove()
        for file, draft in self._drafts.items():
            draft.move_to(file)
        self._drafts.clear()

    def discard(self) -> None:
        for draft in self._drafts.values():
            with suppress(OSError):
                draft.remove()


@dataclass(frozen=True, kw_only=True)
class Guard:
    command: str
    out: Location
    is_folder: bool
    writes: Collection[Location]
    """Every file or folder that the command may replace."""
    inputs: Collection[Location]
    """Every file that it reads."""
    earlier: Callable[[], Written] | None
    """What it wrote here before. None replaces any of `writes`, as after --overwrite."""
    remedy: str = "Move it, or choose another --out."
    reads_throughout: bool = True
    """Whether a change to an input during the command would spoil its result."""
    work: str | None = None
    """Commands that give the same value here write the same bytes, and may run together."""

    @contextmanager
    def held(self) -> Iterator[Output]:
        out, folder = self.out, self.out if self.is_folder else self.out.parent
        with writing_to(out):
            self._check_place()
            stamps, new_folders = self._stamps(), _missing_folders(folder)
        claim = Claim(out, folder, ".claim-" if self.is_folder else f".{out.name[:100]}.claim-", self.work)
        try:
            with writing_to(out), claim.held():
                output = Output(claim, self._check_replaceable())
                if self.work is None:
                    _remove_drafts(folder, self.writes)
                try:
                    yield output
                    if changed := [file for file, now in self._stamps().items() if now != stamps[file]]:
                        raise UserError(f"{changed[0]} changed during the run. Run the command again.")
                    output.publish()
                finally:
                    output.discard()
        finally:
            for each in new_folders:  # a refusal leaves nothing behind
                with suppress(OSError):
                    os.rmdir(each.path)

    def _check_place(self) -> None:
        if self.out.exists() and self.out.is_folder() != self.is_folder:
            found, wanted = ("file", "folder") if self.is_folder else ("folder", "file")
            raise UserError(f"--out {self.out} is a {found}. Name a {wanted}.")
        present = [each for each in self.writes if each.exists()]
        for file in self.inputs:
            if any(file.is_within(each) for each in present):
                raise mixing(self.out, file)

    def _check_replaceable(self) -> Written:
        if self.earlier is None:
            return {}
        earlier = self.earlier()
        for file in (each for each in self.writes if each.exists()):
            if file.name not in earlier:
                fault = f"`evtcefr {self.command}` did not write it"
            elif _is_edited(file, earlier):
                fault = f"it has been changed since `evtcefr {self.command}` wrote it"
            else:
                continue
            raise UserError(f"{file} would be overwritten, and {fault}. {self.remedy}")
        return earlier

    def _stamps(self) -> dict[Location, tuple[int | None, int | None]]:
        infos = {file: file.info() for file in self.inputs if self.reads_throughout}
        return {file: (info.size, info.mtime_ns) for file, info in infos.items()}


def mixing(out: Location, source: Location) -> UserError:
    return UserError(f"--out {out} would overwrite the input {source} or mix with it. Choose another.")


def _is_edited(file: Location, earlier: Written) -> bool:
    return earlier[file.name] is not None and earlier[file.name] != file.sha256()


def _missing_folders(folder: Location) -> list[Location]:
    return [folder, *_missing_folders(folder.parent)] if folder.is_local and not folder.exists() else []


def _remove_drafts(folder: Location, files: Collection[Location]) -> None:
    """Those of a command that was killed, which may hold the user's rows."""
    for each in folder.children():
        if any(each.is_draft_of(file) for file in files):
            each.remove()
