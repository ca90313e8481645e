"""Which of a subscale's candidates are best, and which of them make a varied short form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evtcefr.analysis.screen.faults import Fault
from evtcefr.analysis.screen.fit import Fit
from evtcefr.tasks.cefr.measures import words_in

REPEATS_FROM = 0.8
"""The similarity from which two items of a draft say the same."""
_POINTS_A_WORD = 0.03
_POINTS_FOR_NO_MARGIN = 1.0
_POINTS_FOR_SIMILARITY = 2.0


@dataclass(frozen=True)
class Candidate:
    position: int
    """Its row's, from 0."""
    name: str
    """What the report calls it: its id, or its place in the file."""
    wording: str
    faults: Sequence[Fault]
    fit: Fit | None
    level: str | None = None
    """The CEFR level that its readers need, if that was asked for and it is long enough to be rated."""

    def points(self, usual_margin: float) -> float:
        """What counts against it. A margin above the usual one earns nothing: the model is sure of awkward
        items too.
        """
        points = sum(fault.points for fault in self.faults)
        points += _POINTS_A_WORD * len(words_in(self.wording))
        if self.fit is not None:
            points += _POINTS_FOR_NO_MARGIN * float(np.clip(1 - self.fit.margin / usual_margin, 0, 1))
        return points


def points_of(candidates: Sequence[Candidate]) -> list[float]:
    """Margins count in proportion to the draft's median, so that any model's scale will do."""
    margins = [each.fit.margin for each in candidates if each.fit and each.fit.margin > 0]
    usual_margin = float(np.median(margins)) if margins else 1.0
    return [each.points(usual_margin) for each in candidates]


def short_form(
    candidates: Sequence[Candidate], points: Mapping[int, float], similarity: NDArray[np.float32], length: int
) -> tuple[list[int], dict[int, str]]:
    """Choose up to `length` of the candidates that have `points`, and give each of those a reason.

    Each next one is the best once its similarity to the chosen ones also counts against it.
    """
    chosen: list[int] = []
    reasons = {}
    for item in points:
        if grave := [fault.kind for fault in candidates[item].faults if fault.is_grave]:
            reasons[item] = f"Rewrite it first: {', '.join(grave)}."

    def overlap(item: int) -> float:
        return float(similarity[item, chosen].max(initial=0))

    while len(chosen) < length and (left := [item for item in points if item not in reasons]):
        best = min(left, key=lambda item: points[item] + _POINTS_FOR_SIMILARITY * overlap(item))
        reasons[best] = _why_chosen(candidates[best], not chosen, best == min(left, key=points.__getitem__))
        chosen.append(best)
        for item in left:
            if item != best and similarity[item, best] >= REPEATS_FROM:
                reasons[item] = f"It repeats {candidates[best].name}."
    for item in points.keys() - reasons.keys():
        if any(points[item] < points[each] for each in chosen):
            nearest = chosen[int(similarity[item, chosen].argmax())]
            reasons[item] = (
                f"It adds less than the chosen items, since it is near {candidates[nearest].name}."
            )
        else:
            reasons[item] = "The chosen items rank higher."
    return chosen, reasons


def _why_chosen(candidate: Candidate, is_first: bool, is_best_left: bool) -> str:
    if is_first:
        reason = "The best of its subscale."
    elif is_best_left:
        reason = "The next best that repeats no chosen item."
    else:
        reason = "It differs more from the chosen items than those that rank above it."
    if candidate.faults:
        reason += f" Check it: {', '.join(fault.kind for fault in candidate.faults)}."
    return reason
