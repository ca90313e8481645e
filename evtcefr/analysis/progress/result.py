"""What ``evtcefr progress`` finds."""

from dataclasses import dataclass

from evtcefr.analysis.result import Result
from evtcefr.reports.outline import Row

DAYS_A_YEAR, FEWEST_DAYS_FOR_A_RATE = 365.25, 180
ROSE, FELL, WITHIN_ERROR, ONCE = "rose", "fell", "within the error", "wrote once"


@dataclass(frozen=True)
class Progress(Result):
    learners: int
    texts: int
    cohort: Row
    """How many learners were followed, and their trend under the columns of the learners' table."""
    fewest_dates: int
    fewest_learners: int
    waves: list[str] | None
    gain: Row
    """How many learners wrote twice or more, and their mean gain with its interval."""
    changes: dict[str, int]
    error: float
    """The standard error of one text's score, in levels."""
    reliable_gain: float
    """From one text to another, the gain that exceeds the model's error."""
    score_key: str
