"""The model cards' figures: overall, for each label, and without the none-of-these label."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from evtcefr.metrics import statistics as s
from evtcefr.metrics.bootstrap import Estimate, Measured, View, estimate
from evtcefr.metrics.confusion import Confusion, Floats
from evtcefr.metrics.sample import Sample
from evtcefr.storage.records import optional

NOMINAL = (
    *(s.kappa, s.linear_kappa, s.krippendorff_alpha, s.pabak),
    *(s.accuracy, s.macro_f1, s.weighted_f1, s.cramers_v),
)
ORDINAL = (
    *(s.qwk, s.accuracy, s.adjacent_accuracy, s.mae, s.pearson_r, s.smd),
    *(s.macro_f1, s.micro_f1, s.weighted_f1),
    *(s.kappa, s.linear_kappa, s.krippendorff_alpha, s.ordinal_alpha, s.pabak, s.cramers_v),
)
PER_LABEL = (s.precision, s.recall, s.error_rate, s.f1, s.kappa, s.excess)
_LANDIS_KOCH = {0.2: "slight", 0.4: "fair", 0.6: "moderate", 0.8: "substantial", 1.0: "almost perfect"}


@dataclass(frozen=True)
class LabelFigures:
    reference: int
    predicted: int
    metrics: dict[str, Estimate]


@dataclass(frozen=True)
class Scenario(Measured):
    """The figures without some of the rows that have the none-of-these label."""

    landis_koch: str | None
    lost: int | None = optional()


@dataclass(frozen=True)
class Matrix:
    labels: list[str]
    matrix: list[list[int]]


@dataclass(frozen=True)
class ConfusedPair:
    reference: str
    predicted: str
    n: int


@dataclass(frozen=True)
class StuartMaxwell:
    chi_squared: float | None
    df: int | None
    p: float | None
    reason: str | None = None


@dataclass(frozen=True)
class Agreement(Measured):
    landis_koch: str | None
    per_label: dict[str, LabelFigures]
    confusion: Matrix
    commonest_confusions: list[ConfusedPair]
    stuart_maxwell: StuartMaxwell
    scenarios: dict[str, Scenario] | None = optional()


def agreement(sample: Sample) -> Agreement:
    task = sample.task
    tally = sample.tally()
    matrix = tally.counts[0]
    views = {
        "all": View(ORDINAL if task.ordinal else NOMINAL),
        "labels": View(PER_LABEL, lambda counts: Confusion(counts).one_against_rest()),
    }
    if task.none_label is not None:
        none = task.labels.index(task.none_label)
        views["both"] = View(NOMINAL, lambda counts: Confusion(counts).without(none))
        # Here the none-of-these label can only be wrong, and its F1 of 0 would say nothing.
        one_sided = [s.macro_f1_without(none) if each is s.macro_f1 else each for each in NOMINAL]
        views["reference"] = View(one_sided, lambda counts: Confusion(counts).without_reference(none))
    found = estimate(tally, views, sample.bootstrap)

    scenarios = None
    if task.none_label is not None:
        both = found["both"][0]
        reference = found["reference"][0]
        scenarios = {
            "both_labelled": Scenario(both.n, both.metrics, _word(both)),
            "reference_labelled": Scenario(
                reference.n, reference.metrics, _word(reference), reference.n - both.n
            ),
        }
    (overall,) = found["all"]
    return Agreement(
        overall.n,
        overall.metrics,
        _word(overall),
        {
            label: LabelFigures(int(matrix[index].sum()), int(matrix[:, index].sum()), each.metrics)
            for index, (label, each) in enumerate(zip(task.labels, found["labels"], strict=True))
        },
        Matrix(list(task.labels), matrix.astype(int).tolist()),
        _confusions(matrix, task.labels),
        stuart_maxwell(matrix, _covariance_over_groups(sample)),
        scenarios,
    )


def _word(figures: Measured) -> str | None:
    return landis_koch(figures.metrics["kappa"].value)


def landis_koch(kappa: float | None) -> str | None:
    """The word of Landis and Koch (1977) for κ, whose bands are given to two decimals."""
    if kappa is None:
        return None
    rounded = round(kappa, 2)
    return "poor" if rounded < 0 else next(word for top, word in _LANDIS_KOCH.items() if rounded <= top)


def _confusions(matrix: Floats, labels: tuple[str, ...]) -> list[ConfusedPair]:
    cells = [(row, column) for row, column in np.argwhere(matrix) if row != column]
    return [
        ConfusedPair(labels[row], labels[column], int(matrix[row, column]))
        for row, column in sorted(cells, key=lambda cell: -matrix[cell])
    ]


def _covariance_over_groups(sample: Sample) -> Floats | None:
    """Of the two sides' counts' differences, where only whole groups are independent."""
    if sample.groups is None:
        return None
    _, group = np.unique(sample.groups, return_inverse=True)
    differences = np.zeros((group.max(initial=0) + 1, len(sample.task.labels)))
    np.add.at(differences, (group, sample.reference), 1)
    np.add.at(differences, (group, sample.predicted), -1)
    return differences.T @ differences


def stuart_maxwell(matrix: Floats, covariance: Floats | None = None) -> StuartMaxwell:
    """Do both sides use each label equally often (Stuart 1955; Maxwell 1970)?

    The pseudo-inverse gives the usual χ² where that exists. A label that is never confused costs a degree
    of freedom instead of making the covariance singular.
    """
    difference = matrix.sum(axis=1) - matrix.sum(axis=0)
    if covariance is None:
        covariance = np.diag(matrix.sum(axis=1) + matrix.sum(axis=0)) - matrix - matrix.T
    df = int(np.linalg.matrix_rank(covariance, rtol=1e-12, hermitian=True))
    if df == 0:
        return StuartMaxwell(None, None, None, "The two sides never disagree.")
    chi_squared = float(difference @ np.linalg.pinv(covariance, rtol=1e-12, hermitian=True) @ difference)
    return StuartMaxwell(chi_squared, df, float(chdtrc(df, chi_squared)))
