"""Fit a `Calibration` to labelled texts: Platt or temperature scaling, and a split-conformal margin."""

import math
from fractions import Fraction

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax

from evtcefr.metrics.confusion import Floats, Integers
from evtcefr.model_store.calibration import Calibration, Probabilities, logits_of, shortfalls
from evtcefr.tasks.task import Task

_FEWEST_FOR_SCALING = 20
_ROUNDING = 1e-9
_SLOPES = (0.02, 20)


def fewest_groups(coverage: float) -> int:
    """With fewer, the conformal rank would lie past the last text, and every set would hold every label."""
    share = Fraction(str(coverage))
    return math.ceil(share / (1 - share))


def fewest_texts(coverage: float) -> int:
    return max(_FEWEST_FOR_SCALING, fewest_groups(coverage))


def fit_calibration(
    task: Task,
    probabilities: Probabilities,
    reference: Integers,
    coverage: float,
    groups: Integers | None = None,
) -> Calibration:
    """The margin is taken on unscaled logits, so one sample can serve for the sets and the scaling.

    Each of the `groups` counts once, so that the coverage holds for a text of a new group (hierarchical
    conformal prediction; Lee, Barber and Willett 2023).
    """
    n = len(reference)
    _, group, sizes = np.unique(
        np.arange(n) if groups is None else groups, return_inverse=True, return_counts=True
    )
    needed = shortfalls(task, probabilities)[np.arange(n), reference]
    order = np.argsort(needed)
    covered = np.cumsum(1 / sizes[group][order]) / (len(sizes) + 1)
    margin = needed[order][np.searchsorted(covered, coverage - _ROUNDING)]

    logits, targets = logits_of(task, probabilities), targets_of(task, reference)
    # As Platt did: without some doubt in the targets, a sample without errors would give an endless slope.
    softened = (n * targets + 2 / len(task.labels)) / (n + 2)
    slope, bias = minimize(
        lambda x: log_loss(task, x[0] * logits + x[1], softened),
        x0=(1, 0),
        bounds=(_SLOPES, (0, 0) if task.none_label is None else (None, None)),
        tol=1e-12,
    ).x
    return Calibration(float(slope), float(bias), float(margin), coverage, n)


def targets_of(task: Task, reference: Integers) -> Floats:
    """(n, outputs), 1 for a text's own output. A text with the none-of-these label has no 1."""
    return (reference[:, None] == [task.labels.index(output) for output in task.outputs]).astype(np.float64)


def log_loss(task: Task, logits: Floats, targets: Floats) -> float:
    """The mean over texts of the negative log-likelihood, summed over outputs if they are independent."""
    if task.none_label is None:
        return float(-(targets * log_softmax(logits, axis=1)).sum(axis=1).mean())
    return float(-(targets * log_expit(logits) + (1 - targets) * log_expit(-logits)).sum(axis=1).mean())
