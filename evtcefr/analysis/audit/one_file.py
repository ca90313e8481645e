"""Where `audit sample` and `audit merge` write: one table, and beside it a report of the same name."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from evtcefr.cluster import refuse_relative
from evtcefr.errors import UserError
from evtcefr.storage.guard import Guard, Output, Written
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.storage.manifests import manifest_beside, written_earlier
from evtcefr.tables.inputs import Input
from evtcefr.tables.listing import input_files
from evtcefr.tables.writing import WRITERS


@dataclass(frozen=True)
class OneFile:
    table: Location
    report: Location
    labels: Location
    """For the labels of a raw input."""
    output: Output


@contextmanager
def writing_one_file(out: PathLike | Location, command: str, *inputs: Input) -> Iterator[OneFile]:
    """A merge replaces an earlier merge. A sheet is never replaced, since it may hold someone's codes."""
    refuse_relative(out)
    table = locate(out)
    if table.suffix not in WRITERS:
        raise UserError(f"--out is one file here. End its name with one of {', '.join(WRITERS)}.")
    report, labels = (
        table.at(posixpath.splitext(table.path)[0] + end) for end in ("-report.html", "-labels")
    )
    merges = command == "audit merge"

    def earlier() -> Written:
        if not merges and table.exists():
            raise UserError(
                f"{table} exists, and may hold someone's codes. Move it, or choose another --out."
            )
        is_own = report.exists() and "evtcefr · Audit".encode() in report.read_bytes()
        return written_earlier(table, lambda found: found.merged) | dict.fromkeys([report.name] * is_own)

    writes, files = [table, report, *[manifest_beside(table)] * merges], input_files(table, *inputs)
    guard = Guard(command=command, out=table, is_folder=False, writes=writes, inputs=files, earlier=earlier)
    with guard.held() as output:
        yield OneFile(table, report, labels, output)
