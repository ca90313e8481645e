from dataclasses import dataclass

import torch.nn.functional as F
from torch import nn
from transformers import AutoModel

from evtcefr.encoders.packed import PackedEncoder
from evtcefr.encoders.pretrained import read_config, read_encoder
from evtcefr.tasks.network import Network


@dataclass(frozen=True)
class CrossEntropy:
    def __call__(self, logits, targets, *, class_weights, batch_targets):
        return F.cross_entropy(logits, targets.shares, class_weights, reduction="sum") / len(batch_targets)


class PaceNetwork(Network):
    loss_type = CrossEntropy

    def __init__(self, encoder):
        super().__init__()
        encoder.pooler = None
        self.base_model, self.head = encoder, nn.Linear(encoder.config.hidden_size, 2)
        self.packed = PackedEncoder(encoder)

    @classmethod
    def from_encoder(cls, name, *, dropout=None):
        return cls(read_encoder(name, read_config(name, dropout=dropout)))

    @classmethod
    def from_config(cls, config):
        return cls(AutoModel.from_config(config))

    @property
    def encoder(self):
        return self.base_model

    def forward(self, batch, words):
        with self.mixed_precision(words):
            states = self.packed(batch, words)
        return self.head(batch.sum(states.float()) / batch.lengths[:, None])

    @staticmethod
    def probabilities(logits):
        return logits.softmax(dim=-1)
