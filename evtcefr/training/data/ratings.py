"""What raters gave each text, as one number: a level, the mean of several, or a score on a rubric."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.notes import note
from evtcefr.tables.columns import usual_column
from evtcefr.tasks.labels import MISSING, counts_levels, numbers_in, usual_label_columns
from evtcefr.texts.texts import Texts

Floats = NDArray[np.float64]
_USUAL_SCORES = ("score", "overall", "overall_score", "holistic", "holistic_score", "rating", "mark")


@dataclass(frozen=True)
class Ratings:
    scores: Floats
    """NaN for a text that nobody rated."""
    are_levels: bool
    """Whether they count levels from 0. Else they are on a rubric of their own."""
    columns: list[str]


def rating_columns(given: Texts, rater_columns: Sequence[str]) -> list[str]:
    """The raters' columns. Else that of the labels or, where there is none, an obvious one of scores."""
    if rater_columns and given.given.label_column is not None:
        raise UserError(f"Give {option('label_column')} or {option('rater_columns')}, and not both.")
    if rater_columns:
        return given.each_column("rater_columns", rater_columns)
    has_labels = given.given.label_column is not None or usual_label_columns(given.task, given.names)
    if not has_labels and (scores := usual_column(given.names, _USUAL_SCORES)):
        note(f'Taking the ratings of {given.name} from column "{scores}".')
        return [scores]
    return [given.label_column(first=given.task.name)]


def read_ratings(given: Texts, columns: list[str], a1_and_c2: Sequence[float] | None = None) -> Ratings:
    """Numbers are levels only if `a1_and_c2`, or the option ``level_base``, says what they mean."""
    top, base = len(given.task.labels) - 1, given.given.level_base
    ends = a1_and_c2 or (None if base is None else (base, base + top))
    found, kinds = [], set()
    for column in columns:
        numbers, others = numbers_in(given.cells(column))
        if np.isfinite(numbers).sum() <= len(others) or not counts_levels(given.task):
            labels = given.labels_in(column)
            scores, are_levels = np.where(labels == MISSING, np.nan, labels), True
        elif ends is None:
            scores, are_levels = read_scores(given, column), False
        else:
            scores, are_levels = _as_levels(read_scores(given, column), ends, top, column), True
        found.append(scores)
        if np.isfinite(scores).any():
            kinds.add(are_levels)
    if len(kinds) > 1:
        raise UserError(
            f"In {given.name}, some raters gave levels and others numbers. Say which number is the lowest "
            f"level with {option('level_base')}, or leave those raters out."
        )
    return Ratings(np.ma.masked_invalid(found).mean(axis=0).filled(np.nan), False not in kinds, columns)


def read_scores(given: Texts, column: str) -> Floats:
    """Each cell's number, or NaN for an empty one."""
    cells = given.cells(column)
    numbers, others = numbers_in(cells)
    if len(others):
        raise UserError(
            f'In column "{column}" of {given.name}, data row {others[0] + 1:,} has '
            f'"{str(cells[int(others[0])])[:24]}", which is not a number. Correct or empty it.'
        )
    return numbers


def _as_levels(numbers: Floats, ends: Sequence[float], top: int, column: str) -> Floats:
    levels = top * (numbers - ends[0]) / (ends[1] - ends[0])
    if len(outside := np.flatnonzero((levels < -0.5) | (levels > top + 0.5))):
        raise UserError(
            f'In column "{column}", data row {outside[0] + 1:,} has {numbers[outside[0]]:g}, which is no '
            f"level if those run from {ends[0]:g} to {ends[1]:g}. Correct it."
        )
    return levels.clip(0, top)
