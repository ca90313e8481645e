"""What the ``evtcefr audit`` commands find."""

from dataclasses import dataclass

from evtcefr.analysis.result import Result
from evtcefr.metrics.agreement import Matrix
from evtcefr.metrics.bootstrap import Estimate, Measured
from evtcefr.storage.records import optional


@dataclass(frozen=True)
class Drawn(Result):
    kind: str
    size: int
    seed: int
    population: int
    sheet: str
    several: dict[str, int] | None
    """For a calibrated model, how many rows of the "corpus" and of the "sheet" have several labels."""


@dataclass(frozen=True)
class Estimated(Result):
    sheet: str
    population: int
    drawn: int
    coded: int
    seed: int
    agreement: dict[str, Estimate]
    confusion: Matrix
    coders: int
    finite_population: bool
    skipped: int
    """Drawn rows that were passed over, and for which the intervals allow any label."""
    between_coders: Measured | None
    by: str | None = optional()
    """The column whose groups were compared."""


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    metrics: dict[str, Estimate]


@dataclass(frozen=True)
class Compared(Result):
    sheets: list[str]
    kind: str
    coded: int
    """The rows that both coded."""
    disagreements: int
    pairs: list[Pair]


@dataclass(frozen=True)
class Merged(Result):
    sheets: list[str]
    changed: int
