"""What can be wrong with a draft item, and how much each fault counts against it."""

from typing import NamedTuple

from evtcefr.analysis.coverage.doubtful import DOUBLE_BARRELLED
from evtcefr.analysis.coverage.result import AMBIGUOUS, OFF_TARGET

NOT_READ = "not read"
DOUBLE_NEGATIVE = "double negative"
TOO_HARD = "too hard"
LEADING = "leading"
TWO_IN_ONE = "two things in one"
GENERAL = "too general"
LONG = "long"
RARE_WORDS = "rare words"
NEGATED = "negated"
ABSOLUTE = "absolute"

GRAVE = 3.0
"""An item with a fault of so many points is to be rewritten, and stays out of the short form."""
POINTS = {
    NOT_READ: 20.0,
    OFF_TARGET: 10.0,
    DOUBLE_BARRELLED: GRAVE,
    DOUBLE_NEGATIVE: GRAVE,
    TOO_HARD: GRAVE,
    LEADING: GRAVE,
    AMBIGUOUS: 2.0,
    TWO_IN_ONE: 1.5,
    GENERAL: 1.5,
    LONG: 1.0,
    RARE_WORDS: 0.75,
    NEGATED: 0.75,
    ABSOLUTE: 0.5,
}
"""A convention of ours, after the usual advice on writing items. They are fitted to no data."""


class Fault(NamedTuple):
    kind: str
    detail: str = ""
    times: int = 1

    @property
    def points(self) -> float:
        return POINTS[self.kind] * self.times

    @property
    def is_grave(self) -> bool:
        return self.points >= GRAVE

    def __str__(self) -> str:
        return f"{self.kind} ({self.detail})" if self.detail else self.kind
