"""For a command whose result is one table, and beside it a report of the same name."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from evtcefr.cluster import refuse_relative
from evtcefr.errors import UserError
from evtcefr.storage.guard import Guard, Output, Written
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.storage.manifests import Manifest, manifest_beside, written_earlier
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
def writing_one_file(
    out: PathLike | Location,
    command: str,
    *inputs: Input,
    is_own: Callable[[Manifest], object] | None,
    overwrite: bool = False,
) -> Iterator[OneFile]:
    """A table whose manifest `is_own` is replaced. Without that test none is: it may hold someone's codes."""
    refuse_relative(out)
    table = locate(out)
    if table.suffix not in WRITERS:
        raise UserError(f"--out is one file here. End its name with one of {', '.join(WRITERS)}.")
    report, labels = (
        table.at(posixpath.splitext(table.path)[0] + end) for end in ("-report.html", "-labels")
    )

    def earlier() -> Written:
        if is_own is None and table.exists():
            raise UserError(
                f"{table} exists, and may hold someone's codes. Move it, or choose another --out."
            )
        is_a_report = report.exists() and "evtcefr · ".encode() in report.read_bytes()
        return written_earlier(table, is_own or (lambda _: False)) | dict.fromkeys(
            [report.name] * is_a_report
        )

    writes, files = [table, report, *[manifest_beside(table)] * bool(is_own)], input_files(table, *inputs)
    guard = Guard(
        command=command,
        out=table,
        is_folder=False,
        writes=writes,
        inputs=files,
        earlier=None if overwrite else earlier,
    )
    with guard.held() as output:
        yield OneFile(table, report, labels, output)
