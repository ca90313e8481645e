"""The ready models' network: a linear layer on the means of an encoder's top layers, and on vocabulary.

A pretrained encoder's middle layers tell accurate from faulty grammar, and plain from rare wording, without
any fine-tuning. So the encoder is cut off there, and a few thousand ratings are enough to fit the rest.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike
from torch import Tensor, nn

from evtcefr.encoders.bare import BareEncoder
from evtcefr.encoders.batch import Batch
from evtcefr.encoders.packed import PackedEncoder, can_pack
from evtcefr.encoders.pretrained import empty_encoder, read_config, read_encoder
from evtcefr.encoders.tokens import Passages
from evtcefr.errors import UserError
from evtcefr.tasks.cefr.levels import LEVELS
from evtcefr.tasks.cefr.network import CefrNetwork
from evtcefr.tasks.cefr.passages import as_one_passage, as_sentences
from evtcefr.tasks.traits import Trait

if TYPE_CHECKING:
    from transformers import PreTrainedConfig, PreTrainedModel

PADDING = "padding"
# About one sentence. A shorter stretch of honest writing too often looks like a stock phrase.
_STRETCH_TOKENS = 24


class PooledNetwork(CefrNetwork):
    """Its features are the mean state of each of `config.pooled_layers` layers, then the log of the number
    of distinct words. With `config.by_sentence`, each sentence of a text is rated by itself.

    The same pass scores any `config.traits`. With a `config.padding_limit`, it also scores how much each
    token looks like padding, and flags a text in which some stretch passes the limit.
    """

    packed: PackedEncoder
    passages: Passages

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        config = encoder.config
        if not can_pack(encoder.config):
            raise UserError(f"Layers are pooled in MPNet, RoBERTa and BERT, and not {config.model_type}.")
        encoder.pooler = None
        self.base_model = encoder
        self.head = nn.Linear(config.pooled_layers * config.hidden_size + 1, len(LEVELS))
        self.packed = PackedEncoder(encoder)
        self.passages = as_sentences if config.by_sentence else as_one_passage
        width = self.head.in_features
        self.traits = tuple(Trait(**each) for each in getattr(config, "traits", ()))
        self.checks = (PADDING,) if hasattr(config, "padding_limit") else ()
        self.trait_head = nn.Linear(width, len(self.traits)) if self.traits else None
        self.padding_head = nn.Linear(width - 1, 1) if self.checks else None

    @classmethod
    def from_encoder(cls, name: str, *, dropout: float | None = None) -> Self:
        top = read_config(name).num_hidden_layers
        return cls.on_layers(name, range(top, top + 1), by_sentence=False, dropout=dropout)

    @classmethod
    def on_layers(cls, name: str, layers: range, *, by_sentence: bool, dropout: float | None = None) -> Self:
        """The pretrained encoder `name` up to the last of `layers`, which count from 1, under a new head."""
        config = read_config(name, dropout=dropout, num_hidden_layers=layers[-1])
        config.update({"pooled_layers": len(layers), "by_sentence": by_sentence, "architectures": None})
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

    def output_layer(self, outputs: int) -> nn.Linear:
        return self.head

    def set_traits(self, traits: Sequence[Trait], weight: ArrayLike, bias: ArrayLike) -> None:
        self.encoder.config.update({"traits": list(map(asdict, traits))})
        self.traits = tuple(traits)
        self.trait_head = _linear(weight, bias)

    def set_padding(self, limit: float, weight: ArrayLike, bias: ArrayLike) -> None:
        self.encoder.config.update({"padding_limit": limit})
        self.checks = (PADDING,)
        self.padding_head = _linear(weight, bias)

    def keep_only_labels(self) -> None:
        for name in ("traits", "padding_limit"):
            vars(self.encoder.config).pop(name, None)
        self.traits = self.checks = ()
        self.trait_head = self.padding_head = None

    def forward(self, batch: Batch, words: Tensor) -> Tensor:
        return self.head(self._pooled(batch, self._states(batch, words)))

    def readings(self, batch: Batch) -> Tensor:
        states = self._states(batch, self.embed(batch))
        features = self._pooled(batch, states)
        found = [self.head(features)]
        if self.trait_head is not None:
            found.append(self.trait_head(features))
        if self.padding_head is not None:
            weights = self.padding_head.weight.view(len(states), -1)
            tokens = sum(
                (each @ own for each, own in zip(states, weights, strict=True)), self.padding_head.bias
            )
            found.append((_highest_stretch(batch, tokens) > self.encoder.config.padding_limit)[:, None])
        return torch.cat(found, dim=1)

    def _states(self, batch: Batch, words: Tensor) -> list[Tensor]:
        """(T, H) for each pooled layer."""
        lowest = len(self.packed.layers) - self.encoder.config.pooled_layers
        with self.mixed_precision(words):
            return [each.float() for each in islice(self.packed.states(batch, words), lowest, None)]

    def _pooled(self, batch: Batch, states: list[Tensor]) -> Tensor:
        assert batch.measures is not None, "the tokenizer must be given this network's passages"
        means = [batch.sum(each) / batch.lengths[:, None] for each in states]
        return torch.cat([*means, batch.measures[:, None]], dim=1)


def _highest_stretch(batch: Batch, tokens: Tensor) -> Tensor:
    """(B,) the highest mean of `tokens` (T,) over a stretch of each sequence; −∞ for a shorter one."""
    if batch.longest < _STRETCH_TOKENS + 2:
        return tokens.new_full((len(batch),), -torch.inf)
    means = F.avg_pool1d(batch.pad(tokens[:, None])[:, 1:-1, 0], _STRETCH_TOKENS, stride=1)
    # A stretch counts if there is still a token, the closing one, after its last.
    return means.where(batch.mask[:, _STRETCH_TOKENS + 1 :], -torch.inf).amax(dim=1)


def _linear(weight: ArrayLike, bias: ArrayLike) -> nn.Linear:
    tensors = {"weight": torch.tensor(weight).float(), "bias": torch.tensor(bias).float()}
    layer = nn.Linear(tensors["weight"].shape[1], len(tensors["bias"]))
    layer.load_state_dict(tensors)
    return layer
