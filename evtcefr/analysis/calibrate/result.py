"""What ``evtcefr calibrate`` finds, on the texts that it was fitted to."""

from dataclasses import dataclass

from evtcefr.analysis.result import Result
from evtcefr.metrics.scores import Bin
from evtcefr.model_store.calibration import Calibration


@dataclass(frozen=True)
class Sets:
    """How the labels and sets of some texts fared. The shares are None if there is no such text."""

    texts: int
    accuracy: float | None
    coverage: float | None
    several: float | None
    mean_size: float | None


@dataclass(frozen=True)
class Calibrated(Result):
    calibration: Calibration
    all: Sets
    single: Sets
    """Of the texts whose set has one label."""
    log_loss: dict[str, float]
    reliability: dict[str, list[Bin]]
    """Both are given "before" and "after" scaling."""
