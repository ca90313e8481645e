"""Which of the two CEFR networks an encoder or a config stands for."""

from typing import TYPE_CHECKING, Any

from evtcefr.tasks.cefr.network import CefrNetwork
from evtcefr.tasks.cefr.pooled import PooledNetwork
from evtcefr.tasks.cefr.stock import StockNetwork
from evtcefr.tasks.network import Network

if TYPE_CHECKING:
    from transformers import PreTrainedConfig


class EitherNetwork(CefrNetwork):
    """Makes the network that a config describes. A new one is a stock classifier, as the model card's is."""

    @classmethod
    def from_encoder(cls, name: str, *, dropout: float | None = None) -> Network:
        return StockNetwork.from_encoder(name, dropout=dropout)

    @classmethod
    def from_config(cls, config: "PreTrainedConfig") -> Network:
        return _kind_of(config).from_config(config)

    @classmethod
    def bare(cls, config: Any) -> Network | None:
        return _kind_of(config).bare(config)


def _kind_of(config: Any) -> type[Network]:
    return PooledNetwork if hasattr(config, "pooled_layers") else StockNetwork
