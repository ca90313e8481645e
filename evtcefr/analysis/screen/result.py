"""What ``evtcefr screen`` finds."""

from dataclasses import dataclass

from evtcefr.analysis.result import Result
from evtcefr.storage.manifests import ModelSummary


@dataclass(frozen=True)
class Screening(Result):
    items: int
    subscales: int
    faults: dict[str, int]
    """How many items have each fault."""
    items_to_rewrite: int
    """Those with a grave fault."""
    length: int
    """The items that the short form is to have of each subscale."""
    short_form: int
    encoder: str
    min_similarity: float
    against: str | None
    items_with_a_published_match: int | None
    readers: str | None
    reading_model: ModelSummary | None
