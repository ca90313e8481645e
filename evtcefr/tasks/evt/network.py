"""Mean and maximum pooling, a hidden layer and a cosine head, under the published attribute names."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from evtcefr.encoders.bare import BareEncoder
from evtcefr.encoders.batch import Batch
from evtcefr.encoders.packed import PackedEncoder, can_pack
from evtcefr.encoders.pretrained import empty_encoder, read_config, read_encoder
from evtcefr.tasks.evt.constructs import CONSTRUCTS
from evtcefr.tasks.evt.loss import AsymmetricLoss
from evtcefr.tasks.evt.preamble import without_preambles
from evtcefr.tasks.network import Network

if TYPE_CHECKING:
    from transformers import PreTrainedConfig, PreTrainedModel

HEAD_DROPOUT = 0.2
COSINE_SCALE = 20.0


class CosineHead(nn.Module):
    def __init__(self, features: int, outputs: int, scale: float) -> None:
        super().__init__()
        self.scale = scale
        self.weight = nn.Parameter(torch.empty(outputs, features))
        nn.init.xavier_uniform_(self.weight)

    def forward(self, features: Tensor) -> Tensor:
        return self.scale * F.linear(F.normalize(features, dim=-1), F.normalize(self.weight, dim=-1))


class EvtNetwork(Network):
    loss_type = AsymmetricLoss

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        if hasattr(encoder, "pooler"):
            encoder.pooler = None
        width = encoder.config.hidden_size
        self.base_model = encoder
        self.dropout = nn.Dropout(getattr(encoder.config, "head_dropout", HEAD_DROPOUT))
        self.dense = nn.Linear(2 * width, width)
        self.norm_head = CosineHead(
            width, len(CONSTRUCTS), getattr(encoder.config, "cosine_scale", COSINE_SCALE)
        )
        self.packed = PackedEncoder(encoder) if can_pack(encoder.config) else None
        self.passages = without_preambles if getattr(encoder.config, "skips_preamble", False) else None

    @classmethod
    def from_encoder(cls, name: str, *, dropout: float | None = None) -> Self:
        config = read_config(name, dropout=dropout)
        config.update({"head_dropout": HEAD_DROPOUT if dropout is None else dropout, "architectures": None})
        config.update({"skips_preamble": True})
        return cls(read_encoder(name, config))

    @classmethod
    def from_config(cls, config: PreTrainedConfig) -> Self:
        return cls(empty_encoder(config))

    @classmethod
    def bare(cls, config: Any) -> Self:
        return cls(BareEncoder(config))

    @classmethod
    def published_config(cls, folder: Path, weights: Mapping[str, Tensor]) -> PreTrainedConfig:
        """The repository has no usable config. An MPNet's sizes can be read off its weights."""
        from transformers import AutoConfig

        vocabulary, width = weights["base_model.embeddings.word_embeddings.weight"].shape
        buckets, heads = weights["base_model.encoder.relative_attention_bias.weight"].shape
        layers = {int(key.split(".")[3]) for key in weights if key.startswith("base_model.encoder.layer.")}
        return AutoConfig.for_model(
            "mpnet",
            vocab_size=vocabulary,
            hidden_size=width,
            intermediate_size=len(weights["base_model.encoder.layer.0.intermediate.dense.weight"]),
            num_hidden_layers=max(layers) + 1,
            num_attention_heads=heads,
            relative_attention_num_buckets=buckets,
            max_position_embeddings=len(weights["base_model.embeddings.position_embeddings.weight"]),
            layer_norm_eps=1e-5,  # all-mpnet-base-v2's, which is not transformers' default
        )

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
        hidden = hidden.float()
        pooled = torch.cat([batch.sum(hidden) / batch.lengths[:, None], batch.pad(hidden).amax(dim=1)], dim=1)
        return self.norm_head(self.dropout(F.gelu(self.dense(self.dropout(pooled)))))

    @staticmethod
    def probabilities(logits: Tensor) -> Tensor:
        return logits.sigmoid()
