"""What an evaluation returns."""

from dataclasses import dataclass, field
from typing import Any

from evtcefr import terminal
from evtcefr.evaluation.figures import Evaluation, ScoreEvaluation
from evtcefr.evaluation.summary import markdown_summary, print_summary
from evtcefr.metrics.bootstrap import Estimate
from evtcefr.reports.html import in_a_frame
from evtcefr.reports.wording import listing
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

    @property
    def metrics(self) -> dict[str, Estimate]:
        """The overall statistics, by their names in metrics.json. Each has `value`, `low` and `high`."""
        return dict(self._figures.metrics)

    def show(self) -> None:
        """Print the summary, and where the outputs are."""
        print_summary(self.task, self._figures)
        terminal.say(f"\nReport: {self.report}")
        terminal.say(f"Beside it are {listing(['metrics.json', *self._figures.sha256])}.")

    def _repr_html_(self) -> str:
        return in_a_frame(self.report.read_bytes())

    def markdown(self) -> str:
        """A block for a model card, without a heading."""
        return markdown_summary(self.task, self._figures)
