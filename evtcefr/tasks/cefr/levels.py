"""One text has one level: the label that `label` gives it. Its score only places it within that level."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

LEVELS = ("A1", "A2", "B1", "B2", "C1", "C2")
KEY = "A score counts levels: 0 is A1, 1 is A2, 2 is B1, 3 is B2, 4 is C1 and 5 is C2."
LEAST_ERROR = 0.55
"""In levels, about how far the ready model's score of one text lies from examiners' mean."""

Floats = NDArray[np.float64]
_WITHIN, _A_THIRD, _FOUR_IN_FIVE = 0.499, 1 / 6, 1.282


def placed(labels: ArrayLike, scores: ArrayLike) -> Floats:
    """Each score, moved into its label's level if it lies outside, as it can where a model is torn."""
    centres = np.asarray(labels, dtype=np.float64)
    return np.clip(np.asarray(scores, dtype=np.float64), centres - _WITHIN, centres + _WITHIN)


def level_at(places: ArrayLike) -> NDArray[np.int64]:
    """The level of a place, or of the mean of several texts' places."""
    return np.floor(np.asarray(places) + 0.5).clip(0, len(LEVELS) - 1).astype(np.int64)


def described(place: float) -> str:
    """Such as "low B1", "B1" or "high B1", for the thirds of a level."""
    level = int(level_at(place))
    third = "low " if place < level - _A_THIRD else "high " if place > level + _A_THIRD else ""
    return third + LEVELS[level]


def described_level(label: str, score: float) -> str:
    return described(float(placed(LEVELS.index(label), score)))


def error_of(probabilities: Floats | None) -> float:
    """The standard error of one text's score: the model's own spread, and never less than `LEAST_ERROR`."""
    known = None if probabilities is None else probabilities[~np.isnan(probabilities).any(axis=1)]
    if known is None or not len(known):
        return LEAST_ERROR
    steps = np.arange(len(LEVELS))
    return max(LEAST_ERROR, float(np.sqrt(np.mean(known @ steps**2 - (known @ steps) ** 2).clip(0))))


def plausible_ranges(places: Floats, errors: Floats | float) -> list[str]:
    """The levels within the error that about four in five texts keep to, such as "B1–B2"."""
    ends = zip(
        level_at(places - _FOUR_IN_FIVE * errors), level_at(places + _FOUR_IN_FIVE * errors), strict=True
    )
    return ["–".join(dict.fromkeys([LEVELS[low], LEVELS[high]])) for low, high in ends]
