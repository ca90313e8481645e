"""One padding-free forward pass for MPNet, RoBERTa and BERT, over a transformers encoder's own weights.

The three are the same stack of post-norm layers, and differ in how they tell positions. Only attention
needs a rectangle; all else runs on real tokens alone. Training and inference share this code and differ
in the `Projection` that does the matrix products.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from evtcefr.encoders.attention import Attention, attention_for, dropout
from evtcefr.encoders.batch import Batch


class Projection:
    """Linear layers that read the same input, as one product. A subclass may fuse what follows it."""

    dtype = torch.float32
    """That of the weights."""

    def __init__(self, linears: Sequence[nn.Linear]) -> None:
        self._linears = linears

    def __call__(self, x: Tensor) -> Tensor:
        products = [linear(x) for linear in self._linears]
        return products[0] if len(products) == 1 else torch.cat(products, dim=-1)

    def gelu(self, x: Tensor) -> Tensor:
        return F.gelu(self(x))

    def plus(self, x: Tensor, residual: Tensor, rate: float) -> Tensor:
        return residual + dropout(self(x), rate)


@dataclass
class Layer:
    qkv: Projection
    attention_out: Projection
    attention_norm: nn.LayerNorm
    up: Projection
    down: Projection
    norm: nn.LayerNorm


def can_pack(config: Any) -> bool:
    return (
        config.model_type in ("mpnet", "roberta", "xlm-roberta", "bert")
        and config.hidden_act == "gelu"
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not getattr(config, "is_decoder", False)
    )


class PackedEncoder:
    def __init__(
        self, encoder: Any, project: Callable[[Sequence[nn.Linear]], Projection] = Projection
    ) -> None:
        self._encoder = encoder
        self._config = encoder.config
        self.layers = [_layer(module, project) for module in self._encoder.encoder.layer]
        self.recompute = False
        """Keep only each layer's input for the backward pass (gradient checkpointing)."""

    def __call__(self, batch: Batch, words: Tensor, *, first_only: bool = False) -> Tensor:
        """The last layer's states (T, H) from word embeddings (T, H), or just the first tokens'."""
        return deque(self.states(batch, words, first_only=first_only), maxlen=1).pop()

    def states(self, batch: Batch, words: Tensor, *, first_only: bool = False) -> Iterator[Tensor]:
        """Each layer's states in turn, from the lowest."""
        hidden = self._embed(batch, words)
        attention = self._attention(batch)
        for layer in self.layers:
            arguments = (layer, batch, hidden, attention, first_only and layer is self.layers[-1])
            if self.recompute and torch.is_grad_enabled():
                hidden = checkpoint(self._apply, *arguments, use_reentrant=False)
            else:
                hidden = self._apply(*arguments)
            yield hidden

    def _embed(self, batch: Batch, words: Tensor) -> Tensor:
        embeddings = self._encoder.embeddings
        # MPNet and RoBERTa count positions from just after the padding id; BERT counts from 0.
        first_position = getattr(embeddings, "padding_idx", -1) + 1
        if hasattr(embeddings, "token_type_embeddings"):
            words = words + embeddings.token_type_embeddings.weight[0]
        summed = words + embeddings.position_embeddings(batch.position + first_position)
        return embeddings.dropout(embeddings.LayerNorm(summed))

    def _attention(self, batch: Batch) -> Attention:
        return attention_for(
            batch,
            heads=self._config.num_attention_heads,
            width=self._config.hidden_size,
            dtype=self.layers[0].qkv.dtype,
            rate=self._config.attention_probs_dropout_prob if self._encoder.training else 0,
            bias=self._position_bias if self._config.model_type == "mpnet" else None,
        )

    def _position_bias(self, length: int) -> Tensor:
        table = self._encoder.encoder.relative_attention_bias
        return table(_distance_buckets(length, table.weight.device)).permute(2, 0, 1)[None].contiguous()

    def _apply(
        self, layer: Layer, batch: Batch, hidden: Tensor, attention: Attention, first_only: bool
    ) -> Tensor:
        rate = self._config.hidden_dropout_prob if self._encoder.training else 0
        attended = attention(layer.qkv(hidden), first_only=first_only)
        residual = hidden[batch.starts] if first_only else hidden

        hidden = layer.attention_norm(layer.attention_out.plus(attended, residual, rate))
        return layer.norm(layer.down.plus(layer.up.gelu(hidden), hidden, rate))


def _distance_buckets(length: int, device: torch.device) -> Tensor:
    """(L, L). MPNet has 16 buckets for each direction: 8 exact distances, and 8 that widen up to 128."""
    places = torch.arange(length, device=device)
    ahead = places - places[:, None]
    distance = ahead.abs()
    widening = 8 + (torch.log(distance.clamp(min=8).float() / 8) / math.log(128 / 8) * 8).long()
    return torch.where(distance < 8, distance, widening.clamp(max=15)) + 16 * (ahead > 0)


def _layer(module: Any, project: Callable[[Sequence[nn.Linear]], Projection]) -> Layer:
    attention = module.attention
    if hasattr(attention, "attn"):  # MPNet's names
        qkv = [attention.attn.q, attention.attn.k, attention.attn.v]
        out, norm = attention.attn.o, attention.LayerNorm
    else:
        qkv = [attention.self.query, attention.self.key, attention.self.value]
        out, norm = attention.output.dense, attention.output.LayerNorm
    return Layer(
        qkv=project(qkv),
        attention_out=project([out]),
        attention_norm=norm,
        up=project([module.intermediate.dense]),
        down=project([module.output.dense]),
        norm=module.output.LayerNorm,
    )
