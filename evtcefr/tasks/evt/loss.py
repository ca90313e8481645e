"""The asymmetric loss (Ridnik et al. 2021)."""

from dataclasses import dataclass

from torch import Tensor

from evtcefr.tasks.targets import Targets

_LOG_FLOOR = 1e-8


@dataclass(frozen=True)
class AsymmetricLoss:
    """With p = sigmoid(logit) and q = min(1 − p + margin, 1), the mean over all rows and outputs of

    −w · (1 − p)^gamma_positive · log p    for a positive target,
    −(1 − q)^gamma_negative · log q        for a negative one.

    The gradient flows through the focusing factors. A none-of-these row has only negative targets.
    """

    gamma_positive: float = 1.0
    gamma_negative: float = 4.0
    margin: float = 0.05

    def __post_init__(self) -> None:
        # Between 0 and 1, a focusing factor's gradient is infinite wherever an answer is certain.
        if not all(gamma == 0 or gamma >= 1 for gamma in (self.gamma_positive, self.gamma_negative)):
            raise ValueError("each gamma must be 0, or at least 1")
        if not 0 <= self.margin < 1:
            raise ValueError("margin must be at least 0 and below 1")

    def __call__(
        self, logits: Tensor, targets: Targets, *, class_weights: Tensor, batch_targets: Targets
    ) -> Tensor:
        outputs = logits.shape[1]
        p = logits.sigmoid()
        q = (1 - p + self.margin).clamp(max=1)
        if_positive = class_weights * (1 - p) ** self.gamma_positive * p.clamp(min=_LOG_FLOOR).log()
        if_negative = (1 - q) ** self.gamma_negative * q.clamp(min=_LOG_FLOOR).log()
        costs = targets.shares * if_positive + (1 - targets.shares) * if_negative
        return -costs.sum() / (len(batch_targets) * outputs)
