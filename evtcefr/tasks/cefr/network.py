"""What the two CEFR networks share, and which of them a config describes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from torch import Tensor

from evtcefr.tasks.cefr.loss import JointLoss
from evtcefr.tasks.network import Network

if TYPE_CHECKING:
    from transformers import PreTrainedConfig


class CefrNetwork(Network):
    """An output for each level, under a softmax. A new one is a stock classifier, as the model card's is."""

    loss_type = JointLoss

    @classmethod
    def from_encoder(cls, name: str, *, dropout: float | None = None) -> Network:
        from evtcefr.tasks.cefr.stock import StockNetwork

        return StockNetwork.from_encoder(name, dropout=dropout)

    @classmethod
    def from_config(cls, config: PreTrainedConfig) -> Network:
        return _kind_of(config).from_config(config)

    @classmethod
    def bare(cls, config: Any) -> Network | None:
        return _kind_of(config).bare(config)

    @staticmethod
    def probabilities(logits: Tensor) -> Tensor:
        return logits.softmax(dim=-1)


def _kind_of(config: Any) -> type[Network]:
    from evtcefr.tasks.cefr.pooled import PooledNetwork
    from evtcefr.tasks.cefr.stock import StockNetwork

    return PooledNetwork if hasattr(config, "pooled_layers") else StockNetwork
