"""What the two CEFR networks share."""

from torch import Tensor

from evtcefr.tasks.cefr.loss import JointLoss
from evtcefr.tasks.network import Network


class CefrNetwork(Network):
    """An output for each level, under a softmax."""

    loss_type = JointLoss

    @staticmethod
    def probabilities(logits: Tensor) -> Tensor:
        return logits.softmax(dim=-1)
