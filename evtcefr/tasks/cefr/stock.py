"""The model card's network: a stock transformers sequence classifier with an output for each level."""

from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, PreTrainedConfig, PreTrainedModel

from evtcefr.encoders.batch import Batch
from evtcefr.encoders.packed import PackedEncoder, can_pack
from evtcefr.encoders.pretrained import read_config, read_encoder
from evtcefr.tasks.cefr import CEFR
from evtcefr.tasks.cefr.network import CefrNetwork


class StockNetwork(CefrNetwork):
    reads_first_token = True

    def __init__(self, stock: PreTrainedModel) -> None:
        super().__init__()
        self.stock: Any = stock
        self.packed = PackedEncoder(self.encoder) if can_pack(self.encoder) else None
        self.encoder.register_forward_hook(_to_fp32)

    @classmethod
    def from_encoder(cls, name: str, *, dropout: float | None = None) -> Self:
        config = read_config(name, dropout=dropout)
        config.id2label = dict(enumerate(CEFR.labels))
        config.label2id = {label: index for index, label in enumerate(CEFR.labels)}
        config.problem_type = "single_label_classification"
        stock = read_encoder(AutoModelForSequenceClassification, name, config)
        stock.config.architectures = [type(stock).__name__]
        return cls(stock)

    @classmethod
    def from_config(cls, config: PreTrainedConfig) -> Self:
        return cls(
            AutoModelForSequenceClassification.from_config(
                config, dtype=torch.float32, trust_remote_code=False
            )
        )

    @property
    def encoder(self) -> PreTrainedModel:
        return self.stock.base_model

    @property
    def stored(self) -> nn.Module:
        return self.stock

    def forward(self, batch: Batch, words: Tensor) -> Tensor:
        with self.mixed_precision(words):
            if self.packed is None:
                return self.stock(inputs_embeds=batch.pad(words), attention_mask=batch.mask()).logits.float()
            states = self.packed(batch, words, first_only=True)[:, None]
            if self.stock.config.model_type == "bert":  # its head reads the encoder's pooler
                states = self.stock.dropout(self.stock.bert.pooler(states))
        return self.stock.classifier(states.float())


def _to_fp32(encoder: nn.Module, inputs: Any, outputs: Any) -> Any:
    """Let a stock forward pass hand the states of a 16-bit encoder to a head in fp32."""
    for name in ("last_hidden_state", "pooler_output"):
        if name in outputs:
            outputs[name] = outputs[name].float()
    return outputs
