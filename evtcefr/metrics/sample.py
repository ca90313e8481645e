"""The rows that an evaluation compares."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from evtcefr.metrics.bootstrap import Bootstrap
from evtcefr.metrics.confusion import Integers
from evtcefr.metrics.tally import Tally
from evtcefr.tasks.task import Task


@dataclass(frozen=True)
class Sample:
    """Label indices of rows that have both labels, and how to resample them."""

    task: Task
    reference: Integers
    predicted: Integers
    groups: Integers | None = None
    bootstrap: Bootstrap = field(default_factory=Bootstrap)

    def tally(
        self, predicted: Integers | None = None, layers: Integers | None = None, depth: int = 1
    ) -> Tally:
        """Confusion matrices (depth, labels, labels), each of the rows of one layer, such as a subgroup."""
        size = len(self.task.labels)
        cells = (
            np.zeros_like(self.reference) if layers is None else layers,
            self.reference,
            self.predicted if predicted is None else predicted,
        )
        return Tally(cells, (depth, size, size), self.groups)


def balanced_rows(reference: Integers, seed: int) -> NDArray[np.bool_]:
    """A random choice of as many rows of each label as the rarest has, none with a missing label."""
    rng = np.random.default_rng(seed)
    labels, counts = np.unique(reference[reference >= 0], return_counts=True)
    chosen = np.zeros(len(reference), dtype=bool)
    for label in labels:
        chosen[rng.choice(np.flatnonzero(reference == label), counts.min(), replace=False)] = True
    return chosen
