"""Mean gains, and differences between groups' gains, with 95% intervals. Each learner counts once."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from evtcefr.metrics.bootstrap import CONFIDENCE
from evtcefr.metrics.confusion import Floats, Integers

_QUANTILE, _NO_ERROR = (1 + CONFIDENCE) / 2, 1e-9


def reliable_gain(error: float, first_texts: Integers | int = 1, last_texts: Integers | int = 1) -> Floats:
    """The gain that error alone passes for one in twenty steady learners (Jacobson & Truax, 1991)."""
    return np.asarray(ndtri(_QUANTILE) * error * np.sqrt(1 / first_texts + 1 / last_texts))


def mean_gain(gains: Floats) -> dict[str, Any]:
    """With Student's interval. NaN stands for a learner who wrote only once."""
    gains = gains[~np.isnan(gains)]
    mean, error = float(gains.mean()) if len(gains) else None, np.sqrt(_variance_of_mean(gains))
    return {"learners": len(gains), "gain": mean, **_interval(mean, error, len(gains) - 1)}


def differences(groups: Mapping[str, Floats]) -> Iterator[dict[str, Any]]:
    """For each pair, the second group's mean gain less the first's, with Welch's interval and test."""
    known = {name: gains[~np.isnan(gains)] for name, gains in groups.items()}
    for (first, a), (second, b) in combinations(
        ((name, each) for name, each in known.items() if len(each)), 2
    ):
        difference, of_a, of_b = float(b.mean() - a.mean()), _variance_of_mean(a), _variance_of_mean(b)
        error, freedom, p = np.sqrt(of_a + of_b), 0.0, None
        if error > _NO_ERROR:
            freedom = error**4 / (of_a**2 / (len(a) - 1) + of_b**2 / (len(b) - 1))
            p = float(2 * stdtr(freedom, -abs(difference) / error))
        yield {
            "first": first,
            "second": second,
            "difference": difference,
            **_interval(difference, error, freedom),
            "p": p,
        }


def _variance_of_mean(values: Floats) -> float:
    return float(values.var(ddof=1) / len(values)) if len(values) > 1 else np.nan


def _interval(value: float | None, error: float, freedom: float) -> dict[str, float | None]:
    if value is None or not error > _NO_ERROR:
        return {"low": None, "high": None}
    reach = float(stdtrit(freedom, _QUANTILE) * error)
    return {"low": value - reach, "high": value + reach}
