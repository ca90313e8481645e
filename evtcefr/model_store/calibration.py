"""What `evtcefr calibrate` adds to a model: a scaling of its probabilities, and sets of labels.

Labels, thresholds and sets all rest on the network's own probabilities, so the scaling can move none of them.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evtcefr.storage.manifests import ModelSummary
from evtcefr.tasks.task import Task

Probabilities = NDArray[np.floating]
"""(n, outputs), with a row of NaN for a text that was not classified."""

# Half the distance from 0 and from 1 to the next 32-bit number.
_LEAST, _MOST = 2.0**-150, 1 - 2.0**-25


@dataclass(frozen=True)
class Calibration:
    slope: float
    bias: float
    """The scaled logit is slope · logit + bias. A softmax ignores the bias."""
    margin: float
    """A set holds the labels whose `shortfalls` are at most this."""
    coverage: float
    texts: int
    """How many labelled texts it was fitted on."""

    def __post_init__(self) -> None:
        if not (self.slope > 0 and self.margin >= 0 and math.isfinite(self.slope + self.bias + self.margin)):
            raise ValueError("a calibration needs a positive slope, a finite bias and a margin of 0 or more")

    @classmethod
    def of(cls, model: ModelSummary | None) -> Self | None:
        """The calibration in a model's summary, if it has one."""
        return cls(**model.calibration) if model and model.calibration else None

    def scaled(self, task: Task, probabilities: Probabilities) -> NDArray[np.float64]:
        return probabilities_of(task, self.slope * logits_of(task, probabilities) + self.bias)

    def unscaled(self, task: Task, probabilities: Probabilities) -> NDArray[np.float64]:
        return probabilities_of(task, (logits_of(task, probabilities) - self.bias) / self.slope)

    def sets(self, task: Task, probabilities: Probabilities, labels: NDArray[np.int64]) -> NDArray[np.bool_]:
        """(n, labels): which are in each text's set. Its decided label always is, at whatever threshold."""
        members = shortfalls(task, probabilities) <= self.margin
        members[np.arange(len(labels)), labels] = True
        return members


def logits_of(task: Task, probabilities: Probabilities) -> NDArray[np.float64]:
    """Outputs beside a none-of-these label are independent sigmoids; others share a softmax."""
    clipped = np.clip(probabilities.astype(np.float64), _LEAST, _MOST)
    return np.log(clipped if task.none_label is None else clipped / (1 - clipped))


def probabilities_of(task: Task, logits: NDArray[np.float64]) -> NDArray[np.float64]:
    if task.none_label is not None:
        odds = np.exp(-abs(logits))
        return np.where(logits > 0, 1, odds) / (1 + odds)
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def shortfalls(task: Task, probabilities: Probabilities, threshold: float | None = None) -> Probabilities:
    """(n, labels): how far each label's logit is below the best one's. The none label's is the threshold's.

    A level counts as no closer than those between it and the best, so any margin gives an unbroken range.
    """
    if task.none_label is not None:
        place, level = task.labels.index(task.none_label), task.threshold if threshold is None else threshold
        probabilities = np.insert(probabilities, place, np.array(level), axis=1)
    logits = logits_of(task, probabilities)
    gaps = logits.max(axis=1, keepdims=True) - logits
    if not task.ordinal:
        return gaps
    is_above = np.arange(len(task.labels)) >= logits.argmax(axis=1, keepdims=True)
    upwards = np.maximum.accumulate(gaps * is_above, axis=1)
    downwards = np.maximum.accumulate((gaps * ~is_above)[:, ::-1], axis=1)[:, ::-1]
    return upwards + downwards
