"""The model cards' figures: overall, for each label, and without the none-of-these label."""

import numpy as np
from scipy.special import chdtrc

from evtcefr.metrics import statistics as s
from evtcefr.metrics.bootstrap import Figures, View, estimate
from evtcefr.metrics.confusion import Confusion, Floats
from evtcefr.metrics.sample import Sample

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


def agreement(sample: Sample) -> Figures:
    """The top level of metrics.json, with ``per_label``, ``confusion`` and the task's ``scenarios``."""
    task, tally = sample.task, sample.tally()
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

    figures = _worded(found["all"][0]) | {
        "per_label": {
            label: {
                "reference": int(matrix[index].sum()),
                "predicted": int(matrix[:, index].sum()),
                "metrics": found["labels"][index]["metrics"],
            }
            for index, label in enumerate(task.labels)
        },
        "confusion": {"labels": list(task.labels), "matrix": matrix.astype(int).tolist()},
        "commonest_confusions": _confusions(matrix, task.labels),
        "stuart_maxwell": stuart_maxwell(matrix),
    }
    if task.none_label is not None:
        both, reference = found["both"][0], found["reference"][0]
        figures["scenarios"] = {
            "both_labelled": _worded(both),
            "reference_labelled": _worded(reference) | {"lost": reference["n"] - both["n"]},
        }
    return figures


def _worded(figures: Figures) -> Figures:
    return figures | {"landis_koch": landis_koch(figures["metrics"]["kappa"]["value"])}


def landis_koch(kappa: float | None) -> str | None:
    """The word of Landis and Koch (1977) for κ, whose bands are given to two decimals."""
    if kappa is None:
        return None
    rounded = round(kappa, 2)
    return "poor" if rounded < 0 else next(word for top, word in _LANDIS_KOCH.items() if rounded <= top)


def _confusions(matrix: Floats, labels: tuple[str, ...]) -> list[Figures]:
    cells = [(row, column) for row, column in np.argwhere(matrix) if row != column]
    return [
        {"reference": labels[row], "predicted": labels[column], "n": int(matrix[row, column])}
        for row, column in sorted(cells, key=lambda cell: -matrix[cell])
    ]


def stuart_maxwell(matrix: Floats) -> Figures:
    """Do both sides use each label equally often (Stuart 1955; Maxwell 1970)? Rows count as independent.

    The pseudo-inverse gives the usual χ² where that exists. A label that is never confused costs a degree
    of freedom instead of making the covariance singular.
    """
    difference = matrix.sum(axis=1) - matrix.sum(axis=0)
    covariance = np.diag(matrix.sum(axis=1) + matrix.sum(axis=0)) - matrix - matrix.T
    df = int(np.linalg.matrix_rank(covariance, rtol=1e-12, hermitian=True))
    if df == 0:
        return {"chi_squared": None, "df": None, "p": None, "reason": "The two sides never disagree."}
    chi_squared = float(difference @ np.linalg.pinv(covariance, rtol=1e-12, hermitian=True) @ difference)
    return {"chi_squared": chi_squared, "df": df, "p": float(chdtrc(df, chi_squared)), "reason": None}
