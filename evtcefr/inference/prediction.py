"""What the Predictor returns. Nothing here imports torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.tasks.task import Long, Task

MAX_CHARACTERS = 100_000


@dataclass(frozen=True, slots=True)
class Prediction:
    """The answer for one text. If it is flagged ``empty`` or ``too_long``, there is no label."""

    label: str | None
    confidence: float | None
    """The label's probability; for OTHER, one minus the highest."""
    probabilities: dict[str, float]
    flags: tuple[str, ...] = ()
    score: float | None = None
    """For ordinal labels, the expected level, counted from 0."""


@dataclass(frozen=True)
class Scores:
    """The network's answer for n texts, before any decision."""

    probabilities: NDArray[np.float32]
    """(n, outputs), with a row of NaN for a text that was not classified."""
    flags: Sequence[tuple[str, ...]]
    tokens: NDArray[np.int64]
    """(n,) how many tokens of each text the encoder read, special ones included."""

    @property
    def classified(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.probabilities[:, 0])

    def expected_levels(self) -> NDArray[np.floating]:
        return self.probabilities @ np.arange(self.probabilities.shape[1], dtype=np.float32)

    def predictions(self, task: Task, threshold: float | None) -> list[Prediction]:
        labels, confidences = task.decide(self.probabilities, threshold)
        scores = self.expected_levels().tolist() if task.ordinal else [None] * len(labels)
        rows = zip(
            labels.tolist(),
            confidences.tolist(),
            self.probabilities.tolist(),
            self.flags,
            scores,
            strict=True,
        )
        return [
            Prediction(
                task.labels[label], confidence, dict(zip(task.outputs, row, strict=True)), flags, score
            )
            if classified
            else Prediction(None, None, {}, flags)
            for classified, (label, confidence, row, flags, score) in zip(self.classified, rows, strict=True)
        ]


def check_long(long: str | None) -> None:
    if long is not None and long not in get_args(Long):
        raise UserError(f'A long text is read in "windows" or by "truncate"; there is no "{long}".')
