"""What the workers tell the driver."""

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
