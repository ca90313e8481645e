"""Statistics of agreement. Each maps matrices (..., labels, labels) to values (...), NaN where undefined.

Counts are whole numbers, and each formula tests for its undefined case before it divides, so rounding
cannot turn an undefined statistic into a number.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evtcefr.metrics.confusion import Confusion, Floats, ratio

Formula = Callable[[Confusion], Floats]
NO_ROWS = "There are no rows to compare."
_ONE_LABEL = "Both sides gave every row one and the same label, so chance explains all agreement."


@dataclass(frozen=True)
class Statistic:
    name: str
    """Its key in metrics.json."""
    formula: Formula
    why_undefined: str = NO_ROWS

    def __call__(self, matrices: Confusion) -> Floats:
        return self.formula(matrices)


def statistic(why_undefined: str = NO_ROWS) -> Callable[[Formula], Statistic]:
    """Make a formula a `Statistic` of the same name."""
    return lambda formula: Statistic(formula.__name__, formula, why_undefined)


@statistic()
def accuracy(m: Confusion) -> Floats:
    """The share of rows with the same label on both sides."""
    return ratio(m.total(np.eye(m.size)), m.n)


@statistic()
def adjacent_accuracy(m: Confusion) -> Floats:
    """The share of rows whose two levels are at most one apart."""
    return ratio(m.total((m.distances <= 1).astype(np.float64)), m.n)


@statistic()
def mae(m: Confusion) -> Floats:
    """The mean distance between the two levels."""
    return ratio(m.total(m.distances), m.n)


def _weighted_kappa(m: Confusion, cost: Floats) -> Floats:
    """1 − observed cost ÷ the cost expected of independent sides (Cohen 1968)."""
    return 1 - ratio(m.n * m.total(cost), np.vecdot(m.reference @ cost, m.predicted))


@statistic(_ONE_LABEL)
def kappa(m: Confusion) -> Floats:
    """Every disagreement costs the same (Cohen 1960)."""
    return _weighted_kappa(m, 1 - np.eye(m.size))


@statistic(_ONE_LABEL)
def linear_kappa(m: Confusion) -> Floats:
    """A disagreement costs its distance on the whole scale, whichever labels occur."""
    return _weighted_kappa(m, m.distances)


@statistic(_ONE_LABEL)
def qwk(m: Confusion) -> Floats:
    """A disagreement costs its squared distance on the whole scale, whichever levels occur."""
    return _weighted_kappa(m, m.distances**2)


def _alpha(m: Confusion, cost: Floats) -> Floats:
    """1 − observed ÷ expected cost, two values being drawn from all 2n without replacement."""
    pooled = m.reference + m.predicted
    expected = np.einsum("...i,...ij,...j->...", pooled, cost, pooled)
    return 1 - ratio((2 * m.n - 1) * 2 * m.total(cost), expected)


@statistic(_ONE_LABEL)
def krippendorff_alpha(m: Confusion) -> Floats:
    """For two coders and nominal labels (Krippendorff 2011)."""
    return _alpha(m, 1 - np.eye(m.size))


@statistic(_ONE_LABEL)
def ordinal_alpha(m: Confusion) -> Floats:
    """Krippendorff's α where a disagreement costs the squared difference of the levels' mid-ranks."""
    pooled = m.reference + m.predicted
    ranks = pooled.cumsum(axis=-1) - pooled / 2
    return _alpha(m, (ranks[..., :, None] - ranks[..., None, :]) ** 2)


@statistic()
def pabak(m: Confusion) -> Floats:
    """(k · accuracy − 1) ÷ (k − 1), for the k labels on offer (Byrt, Bishop and Carlin 1993)."""
    return (m.size * accuracy(m) - 1) / (m.size - 1)


def _f1_by_label(m: Confusion) -> Floats:
    return 2 * m.hits / np.maximum(m.reference + m.predicted, 1)


def _mean_f1(m: Confusion, counted: Floats) -> Floats:
    used = counted * np.sign(m.reference + m.predicted)
    return ratio(np.vecdot(_f1_by_label(m), used), used.sum(axis=-1))


@statistic()
def macro_f1(m: Confusion) -> Floats:
    """The mean F1 of the labels that either side used, as in scikit-learn."""
    return _mean_f1(m, np.ones(m.size))


def macro_f1_without(label: int) -> Statistic:
    """`macro_f1` over the other labels. Predicting `label` still costs them recall."""
    return Statistic(macro_f1.name, lambda m: _mean_f1(m, 1 - np.eye(m.size)[label]))


@statistic()
def weighted_f1(m: Confusion) -> Floats:
    """The mean F1, each label weighted by its count in the reference."""
    return ratio(np.vecdot(_f1_by_label(m), m.reference), m.n)


# With one label a row, every miss is also a false alarm, so pooled precision and recall are the accuracy.
micro_f1 = Statistic("micro_f1", accuracy.formula)


@statistic("One side gave every row the same label.")
def cramers_v(m: Confusion) -> Floats:
    """√(χ² ÷ (n · (k − 1))), uncorrected; k counts the labels of the side that used fewer."""
    margins = m.reference[..., :, None] * m.predicted[..., None, :]
    chi_squared_over_n = np.maximum(m.total(m.counts / np.maximum(margins, 1)) - 1, 0)
    used = np.minimum(np.sign(m.reference).sum(axis=-1), np.sign(m.predicted).sum(axis=-1))
    return np.sqrt(ratio(chi_squared_over_n, np.maximum(used - 1, 0)))


def _mean_and_deviation(counts: Floats) -> tuple[Floats, Floats]:
    """The mean level and its sample standard deviation, from counts (..., levels)."""
    levels = np.arange(counts.shape[-1], dtype=np.float64)
    n = np.einsum("...i->...", counts)
    mean = ratio(counts @ levels, n)
    return mean, np.sqrt(ratio(np.vecdot(counts, (levels - mean[..., None]) ** 2), n - 1))


@statistic("One side gave every row the same level.")
def pearson_r(m: Confusion) -> Floats:
    """The correlation of the two levels."""
    (mean_x, deviation_x), (mean_y, deviation_y) = map(_mean_and_deviation, (m.reference, m.predicted))
    products = m.total(np.outer(np.arange(m.size), np.arange(m.size)).astype(np.float64))
    return np.clip(ratio(products - m.n * mean_x * mean_y, (m.n - 1) * deviation_x * deviation_y), -1, 1)


@statistic("The reference gives every row the same level.")
def smd(m: Confusion) -> Floats:
    """(mean predicted − mean reference level) ÷ the reference's standard deviation, as in RSMTool 7+."""
    (reference, deviation), (predicted, _) = map(_mean_and_deviation, (m.reference, m.predicted))
    return ratio(predicted - reference, deviation)


def _pooled_smd(m: Confusion) -> Floats:
    """`smd` over the root mean of both sides' variances, which is RSMTool's form for two raters."""
    (first, deviation_1), (second, deviation_2) = map(_mean_and_deviation, (m.reference, m.predicted))
    return ratio(second - first, np.sqrt((deviation_1**2 + deviation_2**2) / 2))


pooled_smd = Statistic(smd.name, _pooled_smd, "Each rater gave all rows one level.")


@statistic("One side gave the same level to every row of the whole evaluation.")
def dsm(m: Confusion) -> Floats:
    """RSMTool's difference of standardised means, for matrices (..., subgroups, levels, levels).

    It is a subgroup's mean of z(predicted) − z(reference), each side standardised over all subgroups.
    """

    def mean_z(counts: Floats) -> Floats:
        mean, deviation = _mean_and_deviation(counts.sum(axis=-2, keepdims=True))
        return ratio(_mean_and_deviation(counts)[0] - mean, deviation)

    return mean_z(m.predicted) - mean_z(m.reference)


# The rest are about the first label of a matrix: see `Confusion.one_against_rest`.


@statistic("This label was never predicted.")
def precision(m: Confusion) -> Floats:
    return ratio(m.hits[..., 0], m.predicted[..., 0])


@statistic("This label is never the reference.")
def recall(m: Confusion) -> Floats:
    return ratio(m.hits[..., 0], m.reference[..., 0])


@statistic(recall.why_undefined)
def error_rate(m: Confusion) -> Floats:
    return 1 - recall(m)


@statistic("Neither side used this label.")
def f1(m: Confusion) -> Floats:
    return ratio(2 * m.hits[..., 0], m.reference[..., 0] + m.predicted[..., 0])


@statistic()
def excess(m: Confusion) -> Floats:
    """How many more rows the predictions give the label than the reference does."""
    return m.predicted[..., 0] - m.reference[..., 0]
