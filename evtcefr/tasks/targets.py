"""What a loss compares logits with."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from evtcefr.encoders.transfers import upload


class LabelSet(Protocol):
    """A task's labels, and those of them that have an output."""

    labels: tuple[str, ...]

    @property
    def outputs(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class Targets:
    """The share of each row that belongs to each output.

    A label puts all of its row on one output, and the none-of-these label puts it on none. The losses take
    any shares, such as a teacher's probabilities.
    """

    shares: Tensor
    """(rows, outputs)"""

    @classmethod
    def of_labels(cls, task: LabelSet, labels: NDArray[np.int64], device: torch.device | str = "cpu") -> Self:
        is_output = np.array(task.labels)[:, None] == np.array(task.outputs)
        return cls(torch.tensor(is_output[labels], dtype=torch.float32, device=device))

    @classmethod
    def of_levels(
        cls, outputs: int, levels: NDArray[np.floating], device: torch.device | str = "cpu"
    ) -> Self:
        """A mean of raters' levels, such as 2.25, is shared between the two levels around it."""
        return cls.of_probabilities((1 - abs(levels[:, None] - np.arange(outputs))).clip(0), device)

    @classmethod
    def of_probabilities(
        cls, probabilities: NDArray[np.floating], device: torch.device | str = "cpu"
    ) -> Self:
        return cls(torch.tensor(probabilities, dtype=torch.float32, device=device))

    def __len__(self) -> int:
        return len(self.shares)

    def __getitem__(self, rows: NDArray[np.int64]) -> Self:
        return type(self)(self.shares[upload(np.asarray(rows), self.shares.device)])

    def class_weights(self) -> Tensor:
        """N / (outputs · N_c), over the rows that have an output. A class without rows gets 0."""
        counts = self.shares.sum(dim=0)
        return torch.where(counts > 0, counts.sum() / (len(counts) * counts), 0)
