"""The few point values that training shows after each epoch."""

import numpy as np
from numpy.typing import ArrayLike

from evtcefr.metrics import statistics as s
from evtcefr.metrics.confusion import Confusion
from evtcefr.tasks.task import Task

_NOMINAL = (s.kappa, s.accuracy, s.macro_f1, s.weighted_f1)
_ORDINAL = (s.accuracy, s.adjacent_accuracy, s.macro_f1, s.mae, s.qwk, s.kappa)


def headline_metrics(task: Task, reference: ArrayLike, predicted: ArrayLike) -> dict[str, float | None]:
    """The model card's figures for arrays of label indices, keyed as in metrics.json; None if undefined."""
    matrix = Confusion.of(reference, predicted, len(task.labels))
    values = {each.name: float(each(matrix)) for each in (_ORDINAL if task.ordinal else _NOMINAL)}
    return {name: None if np.isnan(value) else value for name, value in values.items()}
