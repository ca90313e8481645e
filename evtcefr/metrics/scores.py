"""What a model's probabilities add to its labels: calibration, other thresholds, and confident errors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evtcefr.metrics import statistics as s
from evtcefr.metrics.bootstrap import Estimate, Measured, View, estimate
from evtcefr.metrics.confusion import Confusion, Floats, Integers
from evtcefr.metrics.sample import Sample
from evtcefr.tasks.task import Task

_BINS = 10
_THRESHOLDS = tuple(step / 20 for step in range(1, 20))


@dataclass(frozen=True)
class Bin(Measured):
    """The rows whose highest probability lies in a range."""

    from_: float
    to: float
    mean: float


@dataclass(frozen=True)
class SetCoverage:
    stated: float
    coverage: Estimate
    several: float
    """The share of sets that hold several labels."""


@dataclass(frozen=True)
class ThresholdStep(Measured):
    threshold: float
    in_use: bool
    below: int


def _best_output(task: Task, probabilities: Floats) -> tuple[Integers, Floats]:
    """The most probable output's label and probability, whether or not that reaches the threshold."""
    labels, highest = task.decide(probabilities, None if task.none_label is None else 0.0)
    return labels, highest.astype(np.float64)


def calibration(sample: Sample, probabilities: Floats) -> list[Bin]:
    """Rows binned by their highest probability, and the share in which that output is the reference."""
    labels, highest = _best_output(sample.task, probabilities)
    bins = np.minimum((highest * _BINS).astype(np.int64), _BINS - 1)
    found = estimate(sample.tally(labels, bins, _BINS), {"": View([s.accuracy])}, sample.bootstrap)[""]
    return [
        Bin(each.n, each.metrics, index / _BINS, (index + 1) / _BINS, float(highest[bins == index].mean()))
        for index, each in enumerate(found)
        if each.n
    ]


def set_coverage(sample: Sample, members: NDArray[np.bool_], stated: float) -> SetCoverage:
    """How often sets (n, labels) hold the reference label, and how often they have several labels."""
    holds = members[np.arange(len(members)), sample.reference]
    tally = sample.tally(np.where(holds, sample.reference, sample.predicted))
    (found,) = estimate(tally, {"": View([s.accuracy])}, sample.bootstrap)[""]
    return SetCoverage(stated, found.metrics["accuracy"], float(np.mean(members.sum(axis=1) > 1)))


def threshold_sweep(sample: Sample, probabilities: Floats, in_use: float | None) -> list[ThresholdStep]:
    """Agreement at each threshold from .05 to .95 and at the one `in_use`, for a task with a none label."""
    task = sample.task
    none = task.labels.index(str(task.none_label))
    thresholds = sorted(_THRESHOLDS if in_use is None else {*_THRESHOLDS, in_use})
    labels, highest = _best_output(task, probabilities)
    reached = np.searchsorted(thresholds, highest, side="right")
    tally = sample.tally(labels, reached, len(thresholds) + 1)

    def at_each_threshold(counts: Floats) -> Confusion:
        cumulative = counts.cumsum(axis=1)
        below = cumulative[:, :-1]
        matrices = cumulative[:, -1:] - below
        matrices[..., none] = np.einsum("...ij->...i", below)
        return Confusion(matrices)

    @s.statistic(f"Every row is predicted to be {task.none_label}.")
    def precision(m: Confusion) -> Floats:
        """The accuracy on the rows predicted to have a label other than the none label."""
        return s.accuracy(m.without_predicted(none))

    @s.statistic(f"Every row's reference is {task.none_label}.")
    def recall(m: Confusion) -> Floats:
        """The accuracy on the rows whose reference is other than the none label."""
        return s.accuracy(m.without_reference(none))

    view = View((s.kappa, s.accuracy, s.macro_f1, precision, recall), at_each_threshold)
    found = estimate(tally, {"": view}, sample.bootstrap)[""]
    return [
        ThresholdStep(each.n, each.metrics, threshold, threshold == in_use, int((highest < threshold).sum()))
        for threshold, each in zip(thresholds, found, strict=True)
    ]


def confident_errors(sample: Sample, probabilities: Floats, most: int) -> tuple[Integers, Floats]:
    """The rows of the `most` disagreements of which the model was surest, and its confidence in each."""
    task = sample.task
    wrong = np.flatnonzero(sample.reference != sample.predicted)
    # The none label has no output: the confidence in it is one minus the highest probability.
    of_none = 1 - probabilities[wrong].max(axis=1, keepdims=True)
    column = np.array([task.outputs.index(label) if label in task.outputs else -1 for label in task.labels])
    confidence = np.hstack([probabilities[wrong], of_none])[
        np.arange(len(wrong)), column[sample.predicted[wrong]]
    ]
    surest = np.argsort(-confidence, kind="stable")[:most]
    return wrong[surest], confidence[surest]
