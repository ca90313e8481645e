"""What ``evtcefr coverage`` finds."""

from dataclasses import dataclass

from evtcefr.analysis.result import Result
from evtcefr.reports.outline import Row
from evtcefr.storage.records import optional

OFF_TARGET, AMBIGUOUS, ON_TARGET = "off target", "ambiguous", "on target"
_OWN_COLUMNS = frozenset(
    {
        "group",
        "items",
        "missing",
        "thin",
        "scale",
        "claimed",
        "measured",
        "purity",
        "as_claimed",
        "verdict",
        "claim_from",
    }
)


def count_column(label: str) -> str:
    """The column that counts a label's items. A codebook may have a label such as "group"."""
    return f"{label} (label)" if label.casefold() in _OWN_COLUMNS else label


@dataclass(frozen=True)
class Coverage(Result):
    group_columns: list[str]
    threshold: float | None
    min_items: int
    overall: Row
    """The coverage table's row for the whole pool."""
    close_call: float | None = optional()
    verdicts: dict[str, int] | None = optional()
    scale_column: str | None = optional()
    not_english: int = 0
