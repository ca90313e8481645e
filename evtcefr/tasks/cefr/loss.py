"""Weighted cross-entropy joined with an ordinal penalty."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from evtcefr.tasks.targets import Targets


@dataclass(frozen=True)
class JointLoss:
    """Σ w_y · (−log p_y) / Σ w_y  +  ordinal_weight · mean((Σ i · p_i − y)²), with p = softmax(logits).

    The first term is PyTorch's weighted mean. The second charges a miss by how many levels it spans.
    """

    ordinal_weight: float = 0.5

    def __post_init__(self) -> None:
        if not self.ordinal_weight >= 0:
            raise ValueError("ordinal_weight cannot be negative")

    def __call__(
        self, logits: Tensor, targets: Targets, *, class_weights: Tensor, batch_targets: Targets
    ) -> Tensor:
        cross_entropy = F.cross_entropy(logits, targets.shares, weight=class_weights, reduction="sum")
        levels = torch.arange(logits.shape[1], device=logits.device)
        squared_error = ((logits.softmax(dim=1) - targets.shares) * levels).sum(dim=1).square().sum()
        total_weight = (batch_targets.shares * class_weights).sum()
        return cross_entropy / total_weight + self.ordinal_weight * squared_error / len(batch_targets)
