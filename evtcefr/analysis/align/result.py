"""What ``evtcefr align`` finds."""

from dataclasses import dataclass

from evtcefr.analysis.result import Result

VERDICTS = ("below", "at", "above")


@dataclass(frozen=True)
class Alignment(Result):
    target: list[str]
    verdicts: dict[str, int]
    levels: dict[str, int]
    paragraphs_of: int
    """How many texts had their paragraphs rated."""
