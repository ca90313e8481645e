"""What the workers tell the driver."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evtcefr.errors import EvtCefrError
from evtcefr.training.state import Epoch, State


@dataclass(frozen=True)
class Worker:
    node: str
    gpu_ids: list[str]
    """What Ray gave it."""
    device: str
    """What PyTorch computes on."""


@dataclass(frozen=True)
class Started:
    """Sent again after each restart."""

    workers: list[Worker]
    precision: str
    state: State


@dataclass(frozen=True)
class Stepped:
    step: int
    loss: float
    learning_rate: float


@dataclass(frozen=True)
class Teaching:
    """The teacher has scored this share of the texts."""

    rows: int
    share: float


@dataclass(frozen=True)
class Read:
    """A worker has stored the features of this many more texts."""

    texts: int


@dataclass(frozen=True)
class Finished:
    state: State
    probabilities: NDArray[np.float32]
    """The saved model's, for the held-out texts."""


Event = Teaching | Read | Started | Stepped | Epoch | Finished | EvtCefrError


def epoch_figures(epoch: Epoch) -> dict[str, float]:
    """For `train`'s caller: numbers alone, under the same names each time, as Ray Tune and MLflow need."""
    metrics = {name: math.nan if value is None else value for name, value in epoch.metrics.items()}
    return {"epoch": epoch.number, "step": epoch.step, "loss": epoch.loss, **metrics}
