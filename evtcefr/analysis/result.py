"""What every analysis's result has. Each command adds its own figures in a subclass."""

from dataclasses import dataclass, field
from typing import Self

from evtcefr.labeling.labelled import Labelled
from evtcefr.storage.manifests import ModelSummary
from evtcefr.storage.records import INLINED, optional
from evtcefr.tasks.labels import MISSING


@dataclass(frozen=True)
class Basis:
    """The rows and the model that a result rests on."""

    task: str
    source: str
    rows: int
    model: ModelSummary | None
    coded_rows: int | None = optional()
    """How many labels are a person's."""
    predicted_column: str | None = optional()
    """Where the labels stand, if they come from another source than evtcefr."""

    @classmethod
    def of(cls, labelled: Labelled) -> Self:
        coded_rows = int((labelled.coded != MISSING).sum())
        rows = len(labelled.predicted)
        return cls(labelled.task.name, labelled.name, rows, labelled.model, coded_rows, labelled.column)


@dataclass(frozen=True)
class Result:
    basis: Basis = field(metadata=INLINED)
