"""What every analysis's result has. Each command adds its own figures in a subclass."""

from dataclasses import dataclass, field

from evtcefr.storage.manifests import ModelSummary
from evtcefr.storage.records import INLINED, optional


@dataclass(frozen=True)
class Basis:
    """The rows and the model that a result rests on, and what a reader must know about them."""

    task: str
    source: str
    rows: int
    model: ModelSummary | None
    warnings: list[str]
    coded_rows: int | None = optional()


@dataclass(frozen=True)
class Result:
    basis: Basis = field(metadata=INLINED)
