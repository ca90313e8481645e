"""What an evaluation returns."""

from dataclasses import dataclass, field
from typing import Any

from evtcefr.analysis.evaluate.figures import Evaluation, ScoreEvaluation
from evtcefr.analysis.findings import Findings
from evtcefr.metrics.bootstrap import Estimate
from evtcefr.model_store.card import as_markdown
from evtcefr.reports.estimates import statistics_listing
from evtcefr.reports.html import in_a_frame
from evtcefr.storage.locations import Location
from evtcefr.tasks.task import Task


@dataclass(frozen=True)
class Assessment:
    """The result of `evaluate`.

    Attributes:
        document: All of metrics.json, as a dictionary.
        report: Where report.html is.
        predictions: Where the table of every row's labels is.
    """

    task: Task = field(repr=False)
    document: dict[str, Any] = field(repr=False)
    report: Location
    predictions: Location
    _figures: Evaluation | ScoreEvaluation = field(repr=False)
    _findings: Findings = field(repr=False)
    _lead: str = field(repr=False)

    @property
    def metrics(self) -> dict[str, Estimate]:
        """The overall statistics, by their names in metrics.json. Each has `value`, `low` and `high`."""
        return dict(self._figures.metrics)

    def show(self) -> None:
        """Print the summary, and where the outputs are."""
        self._findings.show()

    def _repr_html_(self) -> str:
        return in_a_frame(self.report.read_bytes())

    def markdown(self) -> str:
        """The methods paragraph, which holds the caveats, and the overall statistics, for a model card."""
        lead = self._figures.methods or " ".join([self._lead, *self._figures.warnings])
        listing = statistics_listing(self.metrics)
        rows = [listing.header, [":--", "--:", ":--"], *listing.rows]
        table = "\n".join("| " + " | ".join(map(listing.as_text, row)) + " |" for row in rows)
        return "\n\n".join([as_markdown(lead), table, *listing.notes_as_text(listing.rows)]) + "\n"
