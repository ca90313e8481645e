"""What ``evtcefr progress`` finds."""

from dataclasses import dataclass

from evtcefr.analysis.result import Result
from evtcefr.reports.outline import Row

DAYS_A_YEAR = 365.25


@dataclass(frozen=True)
class Progress(Result):
    learners: int
    texts: int
    cohort: Row
    """How many learners were followed, and their trend under the columns of the learners' table."""
    fewest_dates: int
    fewest_learners: int
