"""What an analysis returns, and how it is stored."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Literal, get_args

from evtcefr import terminal
from evtcefr.analysis.result import Basis, Result
from evtcefr.cluster import refuse_relative
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.labeling.labels_for import PlaceForLabels
from evtcefr.notes import notes_so_far
from evtcefr.reports.outline import Page, Tables
from evtcefr.reports.paper import PAPER_FILE, Paper
from evtcefr.reports.wording import CAUTION, count
from evtcefr.storage.locations import Location, PathLike, json_bytes, locate
from evtcefr.storage.output import Output
from evtcefr.storage.records import as_json
from evtcefr.tables.inputs import Input
from evtcefr.tables.listing import input_files
from evtcefr.tables.writing import write_table
from evtcefr.versions import library_versions

Format = Literal["csv", "xlsx"]
FORMAT_VERSION = 2
_FIGURES, _REPORT = "findings.json", "report.html"


@dataclass(frozen=True)
class Findings:
    """The result of an analysis.

    Attributes:
        figures: The headline numbers, settings, model, warnings and notes, as in findings.json.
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

    def _repr_html_(self) -> str:
        return self._page.for_a_notebook(self.figures["warnings"])


def publish(
    page: Page, result: Result, tables: Tables, report: Location, files: Sequence[Location], output: Output
) -> Findings:
    """Write the report on `files`, with all that the command has noted."""
    basis, model = result.basis, result.basis.model
    facts = {"Input": f"{basis.source}, {count(basis.rows, 'row')}"}
    if model:
        facts["Model"] = f"{model.name}, fingerprint {model.fingerprint}"
    if basis.coded_rows:
        facts["Labels from a coder"] = f"{basis.coded_rows:,}"
    facts["Files"] = ", ".join(file.name for file in files)
    notice = [model.notice] if model and model.notice else []
    notes = notes_so_far()
    output.write(report, page.html([*notice, *notes.warnings], facts, notes.guesses))
    figures = as_json(result) | {"warnings": notes.warnings, "notes": notes.guesses}
    return Findings(figures, tables, report, files, page, basis)


@dataclass(frozen=True)
class Folder:
    """Where an analysis writes. It replaces an earlier one of its kind, and nothing else."""

    location: Location
    kind: str
    names: Collection[str]
    """Of every table that this kind can have."""
    format: Format
    output: Output
    further: dict[str, bytes] = field(default_factory=dict)
    """Other files to write, by name."""

    @property
    def labels(self) -> PlaceForLabels:
        return PlaceForLabels(self.location / "labels", self.output)

    def write(self, page: Page, result: Result, tables: Tables, paper: Paper | None = None) -> Findings:
        files = {name: self.location / f"{name}.{self.format}" for name in self.names if name in tables}
        for name, file in files.items():
            write_table(tables[name], file, self.output)
        if paper is not None:
            self.output.write(file := self.location / PAPER_FILE, paper.as_word_file())
            files[PAPER_FILE], page = file, replace(page, paper=paper)
        for name, content in self.further.items():
            self.output.write(file := self.location / name, content)
            files[name] = file
        findings = publish(page, result, tables, self.location / _REPORT, list(files.values()), self.output)
        figures = {
            "format": f"evtcefr-{self.kind.replace(' ', '-')}",
            "format_version": FORMAT_VERSION,
            **findings.figures,
            **({"methods": paper.methods} if paper else {}),
            "tables": [file.name for name, file in files.items() if name in tables],
            "versions": library_versions("numpy", "scipy"),
        }
        self.output.write(self.location / _FIGURES, json_bytes(figures))
        return replace(findings, figures=figures)


@contextmanager
def writing_into(
    out: PathLike | Location,
    kind: str,
    names: Collection[str],
    format: Format,
    *inputs: Input,
    further: Collection[str] = (PAPER_FILE,),
    overwrite: bool = False,
) -> Iterator[Folder]:
    """Hold the folder `out` for the command `kind`, whose tables have these `names`.

    `further` names its other files, whose content goes into `Folder.further`.
    """
    refuse_relative(out)
    if format not in get_args(Format):
        raise UserError(f'{option("format")} is csv or xlsx, and cannot be "{format}".')
    where = locate(out)
    files = input_files(where, *inputs)
    with Output(where, kind, is_folder=True, inputs=files, overwrite=overwrite).held() as output:
        tables = [f"{name}.{format}" for name in names]
        output.reserve(*(where / name for name in (_FIGURES, _REPORT, *further, *tables)))
        # What the earlier result had, and this one lacks, must not stay beside it.
        for name in (*further, *map(".".join, product(names, get_args(Format)))):
            output.remove_if_own(where / name)
        yield Folder(where, kind, names, format, output)
