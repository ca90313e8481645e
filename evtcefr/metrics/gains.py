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


def reliable_changes(
    learners: Integers, times: Floats, scores: Floats, texts: Integers, error: float
) -> Integers:
    """For each learner: 1 if their scores rise beyond the `error` of one text, -1 if they fall, else 0.

    This is one test of the slope through their points, each the mean of some `texts`. For two points it is
    the comparison of their gain with `reliable_gain`.
    """
    centred = times - (np.bincount(learners, texts * times) / np.bincount(learners, texts))[learners]
    rise = np.bincount(learners, texts * centred * scores)
    noise = error * np.sqrt(np.bincount(learners, texts * centred**2))
    is_beyond = (abs(rise) > stats.norm.interval(CONFIDENCE)[1] * noise) & (np.bincount(learners) > 1)
    return np.where(is_beyond, np.sign(rise), 0).astype(np.int64)


def mean_gain(gains: Floats) -> dict[str, Any]:
    """With Student's interval. NaN stands for a learner who wrote only once."""
    gains = gains[~np.isnan(gains)]
    mean = float(gains.mean()) if len(gains) else None
    found = {"learners": len(gains), "gain": mean, "low": None, "high": None}
    if _show_scatter(gains):
        low, high = stats.ttest_1samp(gains, 0).confidence_interval(CONFIDENCE)
        found.update(low=float(low), high=float(high))
    return found


def differences(groupings: Mapping[str, Mapping[str, Floats]]) -> Iterator[dict[str, Any]]:
    """For each pair of groups of one grouping, the second's mean gain less the first's, by Welch's test.

    The intervals hold for all pairs together (Bonferroni), so chance shows in one study of twenty.
    """
    pairs = []
    for by, groups in groupings.items():
        known = {name: gains[~np.isnan(gains)] for name, gains in groups.items()}
        filled = [(name, gains) for name, gains in known.items() if len(gains)]
        pairs += [(by, *first, *second) for first, second in combinations(filled, 2)]
    for by, first, others, second, gains in pairs:
        names = {"by": by, "first": first, "second": second}
        yield names | {"difference": float(gains.mean() - others.mean())} | _welch(gains, others, len(pairs))


def _welch(gains: Floats, others: Floats, tests: int) -> dict[str, float | None]:
    if not _show_scatter(gains, others):
        return dict.fromkeys(("low", "high", "p", "p_adjusted"))
    # SciPy warns of a group whose gains are all alike, though the other group's scatter is enough.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        test = stats.ttest_ind(gains, others, equal_var=False)
    low, high = test.confidence_interval(1 - (1 - CONFIDENCE) / tests)
    p = float(test.pvalue)
    return {"low": float(low), "high": float(high), "p": p, "p_adjusted": min(1.0, p * tests)}


def _show_scatter(*samples: Floats) -> bool:
    """Whether each sample has two values or more, and some sample's differ."""
    return all(len(each) > 1 for each in samples) and any(each.std() > NO_ERROR for each in samples)
