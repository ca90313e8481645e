"""Mean gains, and differences between groups' gains, with 95% intervals. Each learner counts once."""

import warnings
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
from scipy import stats

from evtcefr.metrics.bootstrap import CONFIDENCE
from evtcefr.metrics.confusion import Floats, Integers

NO_ERROR = 1e-9
"""Below this, a standard error is rounding: values that are all alike say nothing of their scatter."""


def reliable_gain(error: float, first_texts: Integers | int = 1, last_texts: Integers | int = 1) -> Floats:
    """The gain that error alone passes for one in twenty steady learners (Jacobson & Truax, 1991)."""
    _, z = stats.norm.interval(CONFIDENCE)
    return np.asarray(z * error * np.sqrt(1 / first_texts + 1 / last_texts))


def mean_gain(gains: Floats) -> dict[str, Any]:
    """With Student's interval. NaN stands for a learner who wrote only once."""
    gains = gains[~np.isnan(gains)]
    mean = float(gains.mean()) if len(gains) else None
    found = {"learners": len(gains), "gain": mean, "low": None, "high": None}
    if _show_scatter(gains):
        low, high = stats.ttest_1samp(gains, 0).confidence_interval(CONFIDENCE)
        found.update(low=float(low), high=float(high))
    return found


def differences(groups: Mapping[str, Floats]) -> Iterator[dict[str, Any]]:
    """For each pair, the second group's mean gain less the first's, with Welch's interval and test."""
    known = {name: gains[~np.isnan(gains)] for name, gains in groups.items()}
    names = [name for name, gains in known.items() if len(gains)]
    for first, second in combinations(names, 2):
        difference = float(known[second].mean() - known[first].mean())
        yield {"first": first, "second": second, "difference": difference} | _welch(
            known[second], known[first]
        )


def _welch(gains: Floats, others: Floats) -> dict[str, float | None]:
    if not _show_scatter(gains, others):
        return {"low": None, "high": None, "p": None}
    # SciPy warns of a group whose gains are all alike, though the other group's scatter is enough.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        test = stats.ttest_ind(gains, others, equal_var=False)
    low, high = test.confidence_interval(CONFIDENCE)
    return {"low": float(low), "high": float(high), "p": float(test.pvalue)}


def _show_scatter(*samples: Floats) -> bool:
    """Whether each sample has two values or more, and some sample's differ."""
    return all(len(each) > 1 for each in samples) and any(each.std() > NO_ERROR for each in samples)
