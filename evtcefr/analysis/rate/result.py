"""What ``evtcefr rate`` finds."""

from dataclasses import dataclass

from evtcefr.analysis.result import Result


@dataclass(frozen=True)
class ClassRating(Result):
    students: int
    levels: dict[str, int]
    """How many students are at each level. The others have no text that could be rated."""
    middle: str | None
    """The level of the median student."""
    medians: dict[str, float | None]
    """Of the measures, over the students who were rated."""
    error: float
    """The standard error of one text's score, in levels."""
