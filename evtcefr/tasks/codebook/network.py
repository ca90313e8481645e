"""A linear head on an encoder's middle and last layers, and a test of whether an item is near any label.

A sentence encoder's last layer holds mostly an item's topic, which the labels of one codebook share. Its
middle layer keeps more of what is said about the topic.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from evtcefr.encoders.bare import BareEncoder
from evtcefr.encoders.batch import Batch
from evtcefr.encoders.packed import PackedEncoder, can_pack
from evtcefr.encoders.pretrained import empty_encoder, read_config, read_encoder
from evtcefr.tasks.codebook.loss import CodebookLoss
from evtcefr.tasks.network import Network

if TYPE_CHECKING:
    from transformers import PreTrainedConfig, PreTrainedModel

# The head's logits are multiplied by this, so that one learning rate suits it and the encoder.
_HEAD_SCALE = 120.0
# The log odds that an item belongs to the codebook rise by this for each unit of cosine.
_ODDS_SLOPE = 20.0


class Centring(nn.Module):
    """From `layer_means` to features of unit length, in which each layer varies as much as the other."""

    centre: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(2, width))
        self.register_buffer("spread", torch.ones(2, 1))

    def fit(self, means: Tensor) -> None:
        self.centre = means.mean(dim=0)
        self.spread = (means - self.centre).square().sum(dim=2, keepdim=True).mean(dim=0).sqrt()

    def forward(self, means: Tensor) -> Tensor:
        return F.normalize(((means - self.centre) / self.spread).flatten(1), dim=1)


class CodebookHead(nn.Module):
    """From features to log probabilities.

    With `has_other`, the last label also takes the chance that an item is far from all the others: that its
    cosine with each one's prototype stays below that label's limit.
    """

    def __init__(self, width: int, outputs: int, *, has_other: bool) -> None:
        super().__init__()
        self.linear = nn.Linear(width, outputs)
        self.has_other = has_other
        if has_other:
            self.prototypes = nn.Parameter(torch.randn(outputs - 1, width))
            self.limits = nn.Parameter(torch.zeros(outputs - 1))

    @torch.no_grad()
    def set_logits(self, weight: Tensor, bias: Tensor) -> None:
        self.linear.weight.copy_(weight / _HEAD_SCALE)
        self.linear.bias.copy_(bias / _HEAD_SCALE)

    @torch.no_grad()
    def set_prototypes(self, prototypes: Tensor, limits: Tensor) -> None:
        self.prototypes.copy_(F.normalize(prototypes, dim=1))
        self.limits.copy_(limits)

    def forward(self, features: Tensor) -> Tensor:
        logs = F.log_softmax(_HEAD_SCALE * self.linear(features), dim=1)
        if not self.has_other:
            return logs
        cosines = F.linear(features, F.normalize(self.prototypes, dim=1))
        near = _ODDS_SLOPE * (cosines - self.limits).amax(dim=1, keepdim=True)
        logs = logs + F.logsigmoid(near)
        return torch.cat([logs[:, :-1], torch.logaddexp(logs[:, -1:], F.logsigmoid(-near))], dim=1)


class CodebookNetwork(Network):
    loss_type = CodebookLoss

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        if hasattr(encoder, "pooler"):
            encoder.pooler = None
        config = encoder.config
        self.base_model = encoder
        self.centring = Centring(config.hidden_size)
        self.head = CodebookHead(2 * config.hidden_size, config.head_outputs, has_other=config.has_other)
        self.packed = PackedEncoder(encoder) if can_pack(config) else None

    @classmethod
    def from_encoder(
        cls, name: str, *, dropout: float | None = None, outputs: int = 2, has_other: bool = False
    ) -> Self:
        config = read_config(name, dropout=dropout)
        config.update({"head_outputs": outputs, "has_other": has_other, "architectures": None})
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

    def layer_means(self, batch: Batch, words: Tensor) -> Tensor:
        """(B, 2, H): the direction of each text's mean state in the middle layer and in the last."""
        last = self.encoder.config.num_hidden_layers
        layers = ((last + 1) // 2, last)
        with self.mixed_precision(words):
            if self.packed is not None:
                numbered = enumerate(self.packed.states(batch, words), start=1)
                kept = {layer: states for layer, states in numbered if layer in layers}
            else:
                padded = self.base_model(
                    inputs_embeds=batch.pad(words), attention_mask=batch.mask, output_hidden_states=True
                ).hidden_states
                kept = {layer: batch.unpad(padded[layer]) for layer in layers}
        return F.normalize(torch.stack([batch.sum(kept[layer].float()) for layer in layers], dim=1), dim=2)

    def forward(self, batch: Batch, words: Tensor) -> Tensor:
        return self.head(self.centring(self.layer_means(batch, words)))

    @staticmethod
    def probabilities(logits: Tensor) -> Tensor:
        return logits.softmax(dim=-1)
