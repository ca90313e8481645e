"""A label's share of a corpus, from a model's labels for all rows and a coder's for a random sample."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri
from scipy.stats import binomtest

from evtcefr.metrics.bootstrap import CONFIDENCE, Estimate

Marks = NDArray[np.bool_]
_Z = ndtri((1 + CONFIDENCE) / 2)
# A row of each kind of disagreement, and half a row of each kind of agreement: coder's mark, model's, weight.
_IMAGINED = np.array([[0, 1, 1], [1, 0, 1], [0, 0, 0.5], [1, 1, 0.5]]).T


def corrected_share(
    coder: Marks, model: Marks, model_elsewhere: Marks, *, is_finite: bool = False
) -> Estimate:
    """PPI++ (Angelopoulos, Duchi and Zrnic 2023): λ · mean(model_elsewhere) + mean(coder − λ · model).

    Each argument marks the rows that have the label: the first two in the sample, the third in the rest. λ,
    from 0 to 1, minimises the variance. The paper's normal interval is too narrow where the sample holds few
    disagreements, and has no width where it holds none. So, after Agresti and Min (2005), it is joined with
    the interval of the sample plus three imagined rows. The difference vanishes as the sample grows.

    If the corpus `is_finite`, the share is its own: the model's count is then known exactly, and the variance
    of the errors shrinks with the share of the rows that were not coded.
    """
    n = len(coder)
    rest = len(model_elsewhere)
    elsewhere = float(model_elsewhere.mean()) if rest else 0.0
    share = (model.sum() + elsewhere * rest) / (n + rest)
    spread = share * (1 - share) * (n + rest) / (n + rest - 1)
    covariance = np.mean(coder & model) - coder.mean() * model.mean()
    weight = np.clip(covariance / ((1 + n / rest) * spread), 0, 1) if rest and spread > 0 else 0.0
    if is_finite and spread > 0:
        weight = np.clip(covariance / spread, 0, 1)

    def interval(by_coder: np.ndarray, by_model: np.ndarray, rows: np.ndarray) -> tuple[float, float, float]:
        errors = by_coder - weight * by_model
        mean = np.average(errors, weights=rows)
        variance = np.average((errors - mean) ** 2, weights=rows) / rows.sum()
        if is_finite:
            centre = weight * share + mean
            variance = variance * rest / (n + rest)
        else:
            centre = weight * elsewhere + mean
            variance += weight**2 * elsewhere * (1 - elsewhere) / max(rest, 1)
        return centre, centre - _Z * np.sqrt(variance), centre + _Z * np.sqrt(variance)

    observed = np.array([coder, model, np.ones(n)])
    value, low, high = interval(*observed)
    _, padded_low, padded_high = interval(*np.hstack([observed, _IMAGINED]))
    if is_finite:  # the rows that were coded are certain
        least = coder.sum() / (n + rest)
        value, low, high, padded_low, padded_high = np.clip(
            [value, low, high, padded_low, padded_high], least, least + rest / (n + rest)
        )
    value, low, high = np.clip([value, min(low, padded_low), max(high, padded_high)], 0, 1).tolist()
    return Estimate(value, low, high)


def sample_share(coder: Marks) -> Estimate:
    """The share in the sample alone, with Wilson's interval."""
    low, high = binomtest(int(coder.sum()), len(coder)).proportion_ci(CONFIDENCE, "wilson")
    return Estimate(float(coder.mean()), float(low), float(high))


def share_difference(first: Estimate, second: Estimate) -> Estimate:
    """`second` less `first`, which are of different rows. The intervals join as in Newcombe (1998)."""
    first_value, first_low, first_high = np.array([first.value, first.low, first.high], float)
    second_value, second_low, second_high = np.array([second.value, second.low, second.high], float)
    value = second_value - first_value
    below = np.hypot(second_value - second_low, first_high - first_value)
    above = np.hypot(second_high - second_value, first_value - first_low)
    return Estimate(float(value), float(value - below), float(value + above))


def is_beyond_chance(difference: Estimate, comparisons: int) -> bool:
    """Whether its interval leaves out 0, once widened to hold for all `comparisons` together (Bonferroni)."""
    value, low, high = np.array([difference.value, difference.low, difference.high], float)
    widening = ndtri(1 - (1 - CONFIDENCE) / (2 * comparisons)) / _Z
    return bool(value - widening * (value - low) > 0 or value + widening * (high - value) < 0)
