"""What an analysis returns, and how it is stored."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, get_args

from evtcefr import terminal
from evtcefr.analysis.result import Basis, Result
from evtcefr.cluster import refuse_relative
from evtcefr.errors import UserError, writing_to
from evtcefr.reports.outline import Page, Tables
from evtcefr.reports.wording import CAUTION, count
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.storage.records import as_json
from evtcefr.tables.formats.workbook_writer import check_fits_sheet
from evtcefr.tables.inputs import Input
from evtcefr.tables.listing import list_files
from evtcefr.tables.writing import write_table
from evtcefr.versions import library_versions

log = logging.getLogger(__name__)

Format = Literal["csv", "xlsx"]
FORMAT_VERSION = 1
_FIGURES, _REPORT = "findings.json", "report.html"


@dataclass(frozen=True)
class Findings:
    """The result of an analysis.

    Attributes:
        figures: The headline numbers, the settings, the model and the warnings, as in findings.json.
        tables: Arrow tables, by the names of their files without the suffix.
        report: Where the HTML report is.
        files: The other files that were written.
    """

    figures: dict[str, Any]
    tables: Tables = field(repr=False)
    report: Location
    files: Sequence[Location]
    _page: Page = field(repr=False)
    _basis: Basis = field(repr=False)

    def show(self) -> None:
        """Print the summary, and where the outputs are."""
        self._page.show()
        model = self._basis.model
        terminal.say(f"\n{model.notice}\n{CAUTION}" if model and model.notice else f"\n{CAUTION}")
        terminal.say(f"\nReport: {self.report}")
        for file in self.files:
            terminal.say(f"Written: {file}")


def publish(
    page: Page, result: Result, tables: Tables, report: Location, files: Sequence[Location]
) -> Findings:
    """Write the report on `files`, and say the warnings."""
    basis, model = result.basis, result.basis.model
    facts = {"Input": f"{basis.source}, {count(basis.rows, 'row')}"}
    if model:
        facts["Model"] = f"{model.name}, fingerprint {model.fingerprint}"
    if basis.coded_rows:
        facts["Labels from a coder"] = f"{basis.coded_rows:,}"
    facts["Files"] = ", ".join(file.name for file in files)
    notice = [model.notice] if model and model.notice else []
    with writing_to(report):
        report.write_bytes(page.html([*notice, *basis.warnings], facts))
    for warning in basis.warnings:
        log.warning("%s", warning)
    return Findings(as_json(result), tables, report, files, page, basis)


@dataclass(frozen=True)
class Folder:
    """Where an analysis writes. It replaces an earlier one of its kind, and nothing else."""

    location: Location
    kind: str
    names: Collection[str]
    """Of every table that this kind can have."""
    format: Format

    @classmethod
    def checked(
        cls, out: PathLike | Location, kind: str, names: Collection[str], format: Format, *inputs: Location
    ) -> Self:
        refuse_relative(out)
        if format not in get_args(Format):
            raise UserError(f'--format is csv or xlsx, and cannot be "{format}".')
        folder = cls(locate(out), kind, names, format)
        where = folder.location
        if where.exists() and not where.is_folder():
            raise UserError(f"--out {where} is a file. Name a folder.")
        outputs = [where / _FIGURES, where / _REPORT, *folder._tables(format).values()]
        for source in inputs:
            refuse_overwriting(source, where, outputs)
        if taken := [file for file in outputs if file.exists() and file.name not in folder._own_files()]:
            raise UserError(
                f"{taken[0]} would be overwritten, and `evtcefr {kind}` did not write it. Move it, or give "
                "--out another folder."
            )
        return folder

    @property
    def labels(self) -> Location:
        """For the labels of a raw input."""
        return self.location / "labels"

    def write(self, page: Page, result: Result, tables: Tables) -> Findings:
        if self.format == "xlsx":  # before any earlier result is removed
            for table in tables.values():
                check_fits_sheet(table, 0)
        earlier = self._own_files()
        files = {name: file for name, file in self._tables(self.format).items() if name in tables}
        heading = {"format": self._format_name, "format_version": FORMAT_VERSION}
        record = {
            "tables": [file.name for file in files.values()],
            "versions": library_versions("numpy", "scipy"),
        }
        # First, so that what an interruption leaves is known to be ours.
        with writing_to(self.location):
            (self.location / _FIGURES).write_json(figures := {**heading, **as_json(result), **record})
        for stale in (file for each in get_args(Format) for file in self._tables(each).values()):
            if stale.name in earlier:
                stale.remove()
        (self.location / _REPORT).remove()
        for name, file in files.items():
            write_table(tables[name], file)
        findings = publish(page, result, tables, self.location / _REPORT, list(files.values()))
        return replace(findings, figures=figures)

    @property
    def _format_name(self) -> str:
        return f"evtcefr-{self.kind.replace(' ', '-')}"

    def _tables(self, format: str) -> dict[str, Location]:
        return {name: self.location / f"{name}.{format}" for name in self.names}

    def _own_files(self) -> list[str]:
        """What an earlier analysis of this kind wrote here."""
        file = self.location / _FIGURES
        found = file.read_json() if file.exists() else None
        if not isinstance(found, dict) or found.get("format") != self._format_name:
            return []
        return [_FIGURES, _REPORT, *found["tables"]]


def refuse_overwriting(source: Location, out: Location, outputs: Sequence[Location]) -> None:
    if out.is_within(source) or any(
        file.location.is_within(each) for file in list_files(Input(source)) for each in outputs
    ):
        raise UserError(
            f"--out {out} would overwrite the input {source.name} or mix with it. Choose another."
        )
