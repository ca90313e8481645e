"""What the two CEFR networks share, and which of them a config describes."""

from torch import Tensor
from transformers import PreTrainedConfig

from evtcefr.tasks.cefr.loss import JointLoss
from evtcefr.tasks.network import Network


class CefrNetwork(Network):
    """An output for each level, under a softmax. A new one is a stock classifier, as the model card's is."""

    loss_type = JointLoss

    @classmethod
    def from_encoder(cls, name: str, *, dropout: float | None = None) -> Network:
        from evtcefr.tasks.cefr.stock import StockNetwork

        return StockNetwork.from_encoder(name, dropout=dropout)

    @classmethod
    def from_config(cls, config: PreTrainedConfig) -> Network:
        from evtcefr.tasks.cefr.pooled import PooledNetwork
        from evtcefr.tasks.cefr.stock import StockNetwork

        return (PooledNetwork if hasattr(config, "pooled_layers") else StockNetwork).from_config(config)

    @staticmethod
    def probabilities(logits: Tensor) -> Tensor:
        return logits.softmax(dim=-1)
