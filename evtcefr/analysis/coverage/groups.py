"""What the groups of a coverage table are, as their columns' names say."""

from collections.abc import Sequence

from evtcefr.reports.wording import count
from evtcefr.tables.columns import usual_column
from evtcefr.texts.roles import USUAL_INSTRUMENTS, USUAL_SCALES


def are_scales(columns: Sequence[str]) -> bool:
    """A scale is meant to measure one construct, so it is not missing the others."""
    return usual_column(columns, USUAL_SCALES) is not None


def counted(column: str, number: int) -> str:
    """Such as "3 instruments", "5 subscales" or "4 values of “year”"."""
    if usual_column([column], USUAL_INSTRUMENTS):
        return count(number, "instrument")
    if are_scales([column]):
        return count(number, column.strip().lower())
    return f"{count(number, 'value')} of “{column}”"


def heading(columns: Sequence[str]) -> str:
    return " / ".join(column[:1].upper() + column[1:] for column in columns) or "Items"
