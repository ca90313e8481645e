"""Finding the column that a person means."""

import re
import unicodedata
from collections.abc import Sequence

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.notes import note

# A name in a later group counts only where no earlier group has one.
TEXT_NAMES = (
    ("text", "texts", "item", "items", "essay", "sentence", "statement", "wording", "fulltext", "itemtext",
     "essaytext", "questiontext", "itemwording"),
    ("question", "answer", "response", "writing", "content", "body"),
)  # fmt: skip
_MOST_LISTED = 40


def fold(name: str) -> str:
    """`name` without the letter case, spacing and punctuation between words that people vary."""
    return re.sub(r"[\s_.\-]+", "", unicodedata.normalize("NFKC", name).casefold())


def is_text_name(name: str) -> bool:
    """Whether a column of this name would be taken for the texts."""
    return any(fold(name) in group for group in TEXT_NAMES)


def listed(names: Sequence[str]) -> str:
    """`names` for a message, cut short where they are long or many."""
    shown = ", ".join(name if len(name) <= 40 else name[:39] + "…" for name in names[:_MOST_LISTED])
    return shown + (f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else "")


def named_column(names: Sequence[str], requested: str, *, named_by: str, source: object) -> str:
    """The one of `names` that is `requested`, letter case and spacing aside."""
    if requested in names:
        return requested
    matches = [name for name in names if fold(name) == fold(requested)]
    if len(matches) == 1:
        return matches[0]
    problem = "several columns like" if matches else "no column"
    raise UserError(
        f'{source} has {problem} "{requested}". Its columns are: {listed(names)}. Name one with '
        f"{option(named_by)}."
    )


def usual_column(names: Sequence[str], usual: Sequence[str]) -> str | None:
    """The column with the first of the `usual` names that is there."""
    return next((name for each in usual for name in names if fold(name) == fold(each)), None)


def column_for(
    role: str, names: Sequence[str], requested: str | None, usual: Sequence[str], *, source: object
) -> str:
    """The `requested` column, or else the one with the first of the `usual` names that is there."""
    if requested is not None:
        return named_column(names, requested, named_by=f"{role}_column", source=source)
    return obvious_column(names, [(fold(name),) for name in usual], role, source)


def obvious_column(names: Sequence[str], groups: Sequence[Sequence[str]], role: str, source: object) -> str:
    """The one column that has a name from the earliest of the `groups` of folded names."""
    fitting = ([name for name in names if fold(name) in group] for group in groups)
    matches = next(filter(None, fitting), [])
    if len(matches) == 1:
        note(f'Taking the {role}s from column "{matches[0]}".')
        return matches[0]
    problem = (
        f"several possible {role} columns ({listed(matches)})" if matches else f"no obvious {role} column"
    )
    raise UserError(
        f"{source} has {problem}. Its columns are: {listed(names)}. Name one with {option(f'{role}_column')}."
    )
