"""The model card's network: a stock transformers sequence classifier with an output for each level."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from torch import Tensor, nn

from evtcefr.encoders.bare import BareEncoder, linear
from evtcefr.encoders.batch import Batch
from evtcefr.encoders.packed import PackedEncoder, can_pack
from evtcefr.encoders.pretrained import empty_encoder, read_config, read_encoder
from evtcefr.tasks.cefr.levels import LEVELS
from evtcefr.tasks.cefr.network import CefrNetwork

if TYPE_CHECKING:
    from transformers import PreTrainedConfig, PreTrainedModel

_CLASSIFIER = "AutoModelForSequenceClassification"


class StockNetwork(CefrNetwork):
    reads_first_token = True

    def __init__(self, stock: Any) -> None:
        super().__init__()
        self.stock: Any = stock
        self.packed = PackedEncoder(self.encoder) if can_pack(self.encoder.config) else None
        self.encoder.register_forward_hook(_to_fp32)

    @classmethod
    def from_encoder(cls, name: str, *, dropout: float | None = None) -> Self:
        config = read_config(name, dropout=dropout)
        config.id2label = dict(enumerate(LEVELS))
        config.label2id = {label: index for index, label in enumerate(LEVELS)}
        config.problem_type = "single_label_classification"
        stock = read_encoder(name, config, _CLASSIFIER)
        stock.config.architectures = [type(stock).__name__]
        return cls(stock)

    @classmethod
    def from_config(cls, config: PreTrainedConfig) -> Self:
        return cls(empty_encoder(config, _CLASSIFIER))

    @classmethod
    def bare(cls, config: Any) -> Self:
        return cls(_BareClassifier(config))

    @property
    def encoder(self) -> PreTrainedModel:
        return self.stock.base_model

    @property
    def stored(self) -> nn.Module:
        return self.stock

    def forward(self, batch: Batch, words: Tensor) -> Tensor:
        with self.mixed_precision(words):
            if self.packed is None:
                return self.stock(inputs_embeds=batch.pad(words), attention_mask=batch.mask).logits.float()
            states = self.packed(batch, words, first_only=True)[:, None]
            if self.stock.config.model_type == "bert":  # its head reads the encoder's pooler
                states = self.stock.dropout(self.stock.bert.pooler(states))
        return self.stock.classifier(states.float())


class _BareClassifier(nn.Module):
    """A stock classifier's weights, under its names."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config, self._name = config, config.model_type.removeprefix("xlm-")
        self.add_module(self._name, encoder := BareEncoder(config))
        on_first_token, output = _FirstToken(config.hidden_size), linear(config.hidden_size, len(LEVELS))
        if self._name == "bert":
            encoder.pooler, self.dropout = on_first_token, nn.Identity()
        else:
            on_first_token.out_proj = output
        self.classifier = output if self._name == "bert" else on_first_token

    @property
    def base_model(self) -> nn.Module:
        return self.get_submodule(self._name)


class _FirstToken(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.dense = linear(width, width)
        self.out_proj: nn.Module = nn.Identity()

    def forward(self, states: Tensor) -> Tensor:
        return self.out_proj(self.dense(states[:, 0]).tanh())


def _to_fp32(encoder: nn.Module, inputs: Any, outputs: Any) -> Any:
    """Let a stock forward pass hand the states of a 16-bit encoder to a head in fp32."""
    for name in ("last_hidden_state", "pooler_output"):
        if name in outputs:
            outputs[name] = outputs[name].float()
    return outputs
