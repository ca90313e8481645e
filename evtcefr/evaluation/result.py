"""What an evaluation returns."""

from dataclasses import dataclass, field

from evtcefr import terminal
from evtcefr.evaluation.summary import markdown_summary, print_summary
from evtcefr.metrics.bootstrap import Estimate, Figures
from evtcefr.storage.locations import Location
from evtcefr.tasks.task import Task


@dataclass(frozen=True)
class Assessment:
    task: Task = field(repr=False)
    document: Figures = field(repr=False)
    """All of metrics.json."""
    report: Location
    predictions: Location

    @property
    def metrics(self) -> dict[str, Estimate]:
        """The overall statistics, by their names in metrics.json."""
        return {name: Estimate(**fields) for name, fields in self.document["metrics"].items()}

    def show(self) -> None:
        """Print the summary, and where the outputs are."""
        print_summary(self.task, self.document)
        terminal.say(f"\nReport: {self.report}")
        terminal.say(f"Beside it are metrics.json and {self.predictions.name}.")

    def markdown(self) -> str:
        """A block for a model card, without a heading."""
        return markdown_summary(self.document)
