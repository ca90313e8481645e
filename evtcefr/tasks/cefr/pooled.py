"""The ready models' network: a linear layer on the means of an encoder's top layers, and on vocabulary.

A pretrained encoder's middle layers tell accurate from faulty grammar, and plain from rare wording, without
any fine-tuning. So the encoder is cut off there, and a few thousand ratings are enough to fit the rest.
"""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, Any, Self

import torch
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

if TYPE_CHECKING:
    from transformers import PreTrainedConfig, PreTrainedModel


class PooledNetwork(CefrNetwork):
    """Its features are the mean state of each of `config.pooled_layers` layers, then the log of the number
    of distinct words. With `config.by_sentence`, each sentence of a text is rated by itself.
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

    def forward(self, batch: Batch, words: Tensor) -> Tensor:
        assert batch.measures is not None, "the tokenizer must be given this network's passages"
        lowest = len(self.packed.layers) - self.encoder.config.pooled_layers
        with self.mixed_precision(words):
            states = islice(self.packed.states(batch, words), lowest, None)
            means = [batch.sum(each.float()) / batch.lengths[:, None] for each in states]
        return self.head(torch.cat([*means, batch.measures[:, None]], dim=1))
