"""The weights of MPNet, RoBERTa and BERT in plain modules, for the packed forward pass.

Importing transformers takes longer than all else that a short job does, and inference needs none of its code.
The modules have the names that transformers gives them, and no forward pass of their own.
"""

import json
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import nn

from evtcefr.encoders.packed import can_pack

_NEEDED = {
    "model_type", "hidden_act", "vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers",
    "num_attention_heads", "max_position_embeddings", "layer_norm_eps", "pad_token_id",
    "hidden_dropout_prob", "attention_probs_dropout_prob",
}  # fmt: skip


def bare_config(folder: Path) -> Any:
    """None unless config.json describes, in full, an encoder that has the packed forward pass."""
    stored = json.loads((folder / "config.json").read_bytes())
    config = SimpleNamespace(**stored)
    return config if stored.keys() >= _NEEDED and can_pack(config) else None


def group(**members: nn.Module) -> nn.ModuleDict:
    return nn.ModuleDict(members)


def linear(inputs: int, outputs: int) -> nn.Linear:
    return nn.Linear(inputs, outputs, device="meta")


class BareEncoder(nn.Module):
    """Its weights take no memory until they are loaded with ``assign=True``."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config, width, kind = config, config.hidden_size, config.model_type

        def norm() -> nn.LayerNorm:
            return nn.LayerNorm(width, config.layer_norm_eps, device="meta")

        def table(rows: int, columns: int = width) -> nn.Embedding:
            return nn.Embedding.from_pretrained(torch.empty(rows, columns, device="meta"))

        def layer() -> nn.Module:
            if kind == "mpnet":
                attention = group(
                    attn=group(**{name: linear(width, width) for name in "qkvo"}), LayerNorm=norm()
                )
            else:
                qkv = group(**{name: linear(width, width) for name in ("query", "key", "value")})
                attention = nn.ModuleDict(
                    {"self": qkv, "output": group(dense=linear(width, width), LayerNorm=norm())}
                )
            up, down = linear(width, config.intermediate_size), linear(config.intermediate_size, width)
            return group(
                attention=attention, intermediate=group(dense=up), output=group(dense=down, LayerNorm=norm())
            )

        self.embeddings: Any = group(
            word_embeddings=table(config.vocab_size),
            position_embeddings=table(config.max_position_embeddings),
            LayerNorm=norm(),
            dropout=nn.Identity(),
        )
        self.encoder = group(layer=nn.ModuleList(layer() for _ in range(config.num_hidden_layers)))
        if kind == "mpnet":
            buckets = getattr(config, "relative_attention_num_buckets", 32)
            self.encoder["relative_attention_bias"] = table(buckets, config.num_attention_heads)
        else:
            self.embeddings["token_type_embeddings"] = table(getattr(config, "type_vocab_size", 2))
        if kind != "bert":
            vars(self.embeddings)["padding_idx"] = 1 if kind == "mpnet" else config.pad_token_id

    def get_input_embeddings(self) -> nn.Module:
        return self.embeddings.word_embeddings
