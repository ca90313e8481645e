"""What ``evtcefr adapt`` finds."""

from dataclasses import dataclass

from evtcefr.analysis.result import Result
from evtcefr.metrics.bootstrap import Estimate
from evtcefr.storage.manifests import ModelSummary


@dataclass(frozen=True)
class Adaptation(Result):
    ratings: int
    fitted: str
    """Either "level and spread" or "output layer"."""
    group_column: str | None
    agreement: dict[str, dict[str, Estimate]]
    """The statistics "before", "after", and of "length" alone."""
    started_from: ModelSummary
