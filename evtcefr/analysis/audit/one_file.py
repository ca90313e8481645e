"""Where `audit sample` and `audit merge` write: one table, and beside it a report of the same name."""

import posixpath
from dataclasses import dataclass
from typing import Self

from evtcefr.analysis.findings import refuse_overwriting
from evtcefr.cluster import refuse_relative
from evtcefr.errors import UserError
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.tables.writing import WRITERS


@dataclass(frozen=True)
class OneFile:
    table: Location

    @classmethod
    def checked(cls, out: PathLike | Location, *inputs: Location) -> Self:
        refuse_relative(out)
        file = locate(out)
        if file.suffix not in WRITERS:
            raise UserError(f"--out is one file here. End its name with one of {', '.join(WRITERS)}.")
        for source in inputs:
            refuse_overwriting(source, file, [file])
        outputs = cls(file)
        if outputs.report.exists() and "evtcefr · Audit".encode() not in outputs.report.read_bytes():
            raise UserError(f"The report would overwrite {outputs.report}. Move it, or choose another --out.")
        return outputs

    @property
    def report(self) -> Location:
        return self._beside("-report.html")

    @property
    def labels(self) -> Location:
        """For the labels of a raw input."""
        return self._beside("-labels")

    def _beside(self, ending: str) -> Location:
        return self.table.at(posixpath.splitext(self.table.path)[0] + ending)
