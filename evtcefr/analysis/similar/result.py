"""What ``evtcefr similar`` finds."""

from dataclasses import dataclass

from evtcefr.analysis.result import Result


@dataclass(frozen=True)
class Similarity(Result):
    encoder: str
    min_similarity: float
    group_column: str | None
    instruments: int
    pairs_within: int
    pairs_between: int
    items_with_a_match: int
