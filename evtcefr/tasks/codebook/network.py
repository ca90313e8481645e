"""An encoder's sentence embedding, under a linear head with an output for each label."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import torch.nn.functional as F
from torch import Tensor, nn

from evtcefr.encoders.bare import BareEncoder
from evtcefr.encoders.batch import Batch
from evtcefr.encoders.packed import PackedEncoder, can_pack
from evtcefr.encoders.pretrained import empty_encoder, read_config, read_encoder
from evtcefr.tasks.cefr.loss import JointLoss
from evtcefr.tasks.network import Network

if TYPE_CHECKING:
    from transformers import PreTrainedConfig, PreTrainedModel


class CodebookNetwork(Network):
    loss_type = JointLoss

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        if hasattr(encoder, "pooler"):
            encoder.pooler = None
        self.base_model = encoder
        self.head = nn.Linear(encoder.config.hidden_size, encoder.config.codebook_outputs)
        self.packed = PackedEncoder(encoder) if can_pack(encoder.config) else None

    @classmethod
    def from_encoder(cls, name: str, *, dropout: float | None = None, outputs: int = 2) -> Self:
        config = read_config(name, dropout=dropout)
        config.update({"codebook_outputs": outputs, "architectures": None})
        return cls(read_encoder(name, config))

    @classmethod
    def from_config(cls, config: PreTrainedConfig) -> Self:
        return cls(empty_encoder(config))

    @classmethod
    def bare(cls, config: Any) -> Self:
        return cls(BareEncoder(config))

    @property
    def encoder(self) -> PreTrainedModel:
        return self.base_model

    def forward(self, batch: Batch, words: Tensor) -> Tensor:
        with self.mixed_precision(words):
            if self.packed is not None:
                hidden = self.packed(batch, words)
            else:
                hidden = batch.unpad(
                    self.base_model(inputs_embeds=batch.pad(words), attention_mask=batch.mask)[0]
                )
        return self.head(F.normalize(batch.sum(hidden.float()), dim=1))

    @staticmethod
    def probabilities(logits: Tensor) -> Tensor:
        return logits.softmax(dim=-1)
