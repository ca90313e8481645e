"""Cross-entropy, joined with the ordinal penalty where a codebook's labels have an order."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from evtcefr.tasks.targets import Targets


@dataclass(frozen=True)
class CodebookLoss:
    """Σ w_y · (−log p_y) / Σ w_y  +  ordinal_weight · mean((Σ i · p_i − y)²), as for CEFR's levels.

    The second term is over the first `levels` outputs and their rows, so an item that fits no level has no
    part in it. Beyond six levels, the distance between two is shortened so that the whole span stays five.
    """

    ordinal_weight: float = 0.5
    levels: int = 0

    def __post_init__(self) -> None:
        if not self.ordinal_weight >= 0:
            raise ValueError("ordinal_weight cannot be negative")

    def __call__(
        self, logits: Tensor, targets: Targets, *, class_weights: Tensor, batch_targets: Targets
    ) -> Tensor:
        cross_entropy = F.cross_entropy(logits, targets.shares, weight=class_weights, reduction="sum")
        loss = cross_entropy / (batch_targets.shares * class_weights).sum()
        if not self.levels:
            return loss
        places = torch.linspace(0, min(self.levels - 1, 5), self.levels, device=logits.device)
        shares = targets.shares[:, : self.levels]
        expected = (logits[:, : self.levels].softmax(dim=1) * places).sum(dim=1)
        errors = shares.sum(dim=1) * expected - (shares * places).sum(dim=1)
        return loss + self.ordinal_weight * errors.square().sum() / len(batch_targets)
