"""For a command whose result is one table, and beside it a report of the same name."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from evtcefr.cluster import refuse_relative
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.labeling.labels_for import PlaceForLabels
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.storage.manifests import manifest_beside
from evtcefr.storage.output import Output
from evtcefr.tables.inputs import Input
from evtcefr.tables.listing import input_files
from evtcefr.tables.writing import WRITERS


@dataclass(frozen=True)
class OneFile:
    table: Location
    report: Location
    labels: PlaceForLabels
    output: Output


@contextmanager
def writing_one_file(
    out: PathLike | Location, command: str, *inputs: Input, overwrite: bool
) -> Iterator[OneFile]:
    refuse_relative(out)
    table = locate(out)
    if table.suffix not in WRITERS:
        raise UserError(f"{option('out')} is one file here. End its name with one of {', '.join(WRITERS)}.")
    report, labels = (
        table.at(posixpath.splitext(table.path)[0] + end) for end in ("-report.html", "-labels")
    )
    files = input_files(table, *inputs)
    # items.csv and items.xlsx have the same report, and so the same record.
    output = Output(table, command, is_folder=False, inputs=files, overwrite=overwrite, name=report.name)
    with output.held():
        output.reserve(table, report, manifest_beside(table))
        yield OneFile(table, report, PlaceForLabels(labels, output), output)
