"""Attention within each sequence of a batch, and dropout, which on a CPU is much of its cost in training.

What attention needs to know of a batch is worked out once, and every layer uses it.
"""

import logging
from collections.abc import Callable
from functools import cache
from typing import Protocol

import pyarrow as pa
import torch
import torch.nn.functional as F
from torch import Tensor

from evtcefr.encoders.batch import Batch

log = logging.getLogger(__name__)

PositionBias = Callable[[int], Tensor]
"""From a length L to what is added to the attention scores, (1, heads, L, L)."""

# A GPU's kernel copies a bias whose rows are not a multiple of this long.
_BIAS_ALIGNMENT = 16


class Attention(Protocol):
    def __call__(self, qkv: Tensor, *, first_only: bool) -> Tensor:
        """(T, 3H) to (T, H), or to (B, H) for each sequence's first token."""
        ...


def attention_for(
    batch: Batch, *, heads: int, width: int, dtype: torch.dtype, rate: float, bias: PositionBias | None
) -> Attention:
    """The fastest attention that suits. `dtype` is that of the weights, and `rate` is the dropout's."""
    if bias is None and not rate and has_flash_attention(batch.ids.device, dtype, width // heads):
        return FlashAttention(batch, heads=heads)
    return PaddedAttention(batch, heads=heads, dtype=dtype, rate=rate, bias=bias)


class PaddedAttention:
    """Sequences of like length are padded to a rectangle. This runs everywhere."""

    def __init__(
        self, batch: Batch, *, heads: int, dtype: torch.dtype, rate: float, bias: PositionBias | None
    ) -> None:
        self._heads, self._rate = heads, rate
        self._runs = batch.by_like_length()
        self._biases = [_masked_bias(run, bias, dtype) for run in self._runs]

    def __call__(self, qkv: Tensor, *, first_only: bool) -> Tensor:
        qkvs = qkv.split([len(run.ids) for run in self._runs])
        parts = [
            self._attend(run, own, bias, first_only)
            for run, own, bias in zip(self._runs, qkvs, self._biases, strict=True)
        ]
        return parts[0] if len(parts) == 1 else torch.cat(parts)

    def _attend(self, run: Batch, qkv: Tensor, bias: Tensor | None, first_only: bool) -> Tensor:
        padded = run.pad(qkv).unflatten(-1, (3, self._heads, -1))
        query, key, value = padded.permute(2, 0, 3, 1, 4)  # each (B, heads, L, H / heads)
        if first_only:
            query = query[:, :, :1]
        if bias is not None:
            bias = (bias[:, :, :1] if first_only else bias).to(qkv.dtype)
        if self._rate and qkv.is_cpu:  # PyTorch has no fused kernel for this
            scores = (query * query.shape[-1] ** -0.5) @ key.mT
            weights = (scores if bias is None else scores + bias).softmax(dim=-1)
            attended = dropout(weights, self._rate) @ value
        else:
            attended = F.scaled_dot_product_attention(query, key, value, bias, self._rate)
        attended = attended.transpose(1, 2)
        return attended.flatten(1) if first_only else run.unpad(attended)


def _masked_bias(run: Batch, position_bias: PositionBias | None, dtype: torch.dtype) -> Tensor | None:
    """What every layer adds to its attention scores: the position bias, and minus infinity at padding."""
    bias = position_bias(run.longest) if position_bias else None
    if not run.is_rectangular:
        padding = torch.where(run.mask, 0.0, -torch.inf)[:, None, None, :]
        bias = padding if bias is None else bias + padding
    if bias is None:
        return None
    if bias.is_cuda:
        return F.pad(bias.to(dtype), (0, -run.longest % _BIAS_ALIGNMENT))[..., : run.longest]
    return bias.to(dtype)


class FlashAttention:
    """No padding at all. It needs a recent GPU and a 16-bit type, and takes neither a bias nor dropout."""

    def __init__(self, batch: Batch, *, heads: int) -> None:
        self._batch, self._heads = batch, heads
        self._bounds = F.pad(batch.starts, (0, 1), value=len(batch.ids)).int()

    def __call__(self, qkv: Tensor, *, first_only: bool) -> Tensor:
        from torch.nn.attention.varlen import varlen_attn

        query, key, value = qkv.unflatten(-1, (3, self._heads, -1)).unbind(1)
        batch, bounds = self._batch, self._bounds
        if first_only:
            one_each = torch.arange(len(bounds), dtype=bounds.dtype, device=bounds.device)
            attended = varlen_attn(query[batch.starts], key, value, one_each, bounds, 1, batch.longest)
        else:
            attended = varlen_attn(query, key, value, bounds, bounds, batch.longest, batch.longest)
        assert isinstance(attended, Tensor)
        return attended.flatten(1)


@cache
def has_flash_attention(device: torch.device, dtype: torch.dtype, head_width: int) -> bool:
    """Whether this device has the kernel, and it agrees there with padded attention in fp32."""
    if device.type != "cuda" or dtype == torch.float32:
        return False
    batch = Batch.of(
        pa.array([[0] * length for length in (300, 129, 7, 1)], pa.large_list(pa.int32())), device
    )
    seeded = torch.Generator().manual_seed(0)
    qkv = torch.randn(len(batch.ids), 3 * 2 * head_width, generator=seeded).to(device, dtype)
    flash = FlashAttention(batch, heads=2)
    padded = PaddedAttention(batch, heads=2, dtype=torch.float32, rate=0, bias=None)
    for first_only in (False, True):
        try:
            found = flash(qkv, first_only=first_only)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            log.debug("No FlashAttention on %s: %s", device, error)
            return False
        expected = padded(qkv.float(), first_only=first_only)
        if not torch.allclose(found.float(), expected, rtol=0, atol=4 * torch.finfo(dtype).eps):
            return False
    return True


def dropout(x: Tensor, rate: float) -> Tensor:
    """On a CPU, a random number decides for four elements. PyTorch draws one for each, in one thread."""
    if not (rate and x.is_cpu):
        return F.dropout(x, rate, training=rate > 0)
    draws = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    kept = draws.view(torch.int16)[: x.numel()].view(x.shape) >= int(rate * 2**16) - 2**15
    return (x * kept.view(torch.uint8).to(x.dtype)).mul_(1 / (1 - rate))
