"""Attention over sequences of like length, and dropout, which on a CPU is much of its cost in training."""

import torch
import torch.nn.functional as F
from torch import Tensor

from evtcefr.encoders.batch import Batch


def attend(
    batch: Batch, qkv: Tensor, bias: Tensor | None, *, heads: int, rate: float, first_only: bool
) -> Tensor:
    """(T, 3H) to (T, H), or to (B, H) for each sequence's first token. `rate` is the dropout's."""
    parts = batch.pad(qkv).unflatten(-1, (3, heads, -1)).unbind(2)
    query, key, value = (part.transpose(1, 2) for part in parts)  # each (B, heads, L, H / heads)
    if first_only:
        query = query[:, :, :1]
    if bias is not None:
        bias = bias[:, :, : query.shape[2]].to(qkv.dtype)
    if rate and qkv.is_cpu:  # PyTorch has no fused kernel for this
        scores = (query * query.shape[-1] ** -0.5) @ key.mT
        attended = dropout((scores if bias is None else scores + bias).softmax(dim=-1), rate) @ value
    else:
        attended = F.scaled_dot_product_attention(query, key, value, bias, rate)
    attended = attended.transpose(1, 2)
    return attended.flatten(1) if first_only else batch.unpad(attended)


def dropout(x: Tensor, rate: float) -> Tensor:
    """On a CPU, a random number decides for four elements. PyTorch draws one for each, in one thread."""
    if not (rate and x.is_cpu):
        return F.dropout(x, rate, training=rate > 0)
    draws = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    kept = draws.view(torch.int16)[: x.numel()].view(x.shape) >= int(rate * 2**16) - 2**15
    return (x * kept.view(torch.uint8).to(x.dtype)).mul_(1 / (1 - rate))
