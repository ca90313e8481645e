"""Every call to a PyTorch operation that is not public. Any release may change or drop them.

So each kind is tried once before it is used. Without the packed products the public ones take over, and
without the integer ones int8 is refused.
"""

from collections.abc import Callable
from functools import cache
from typing import Literal

import torch
from torch import Tensor

_ROWS_EXPECTED = 512


def pack(weight: Tensor) -> Tensor:
    """`weight` in oneDNN's own layout."""
    return torch.ops.mkldnn._reorder_linear_weight(weight, _ROWS_EXPECTED)


def packed_product(x: Tensor, packed: Tensor, bias: Tensor, then: Literal["none", "gelu"] = "none") -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, packed, bias, then, [], "none" if then == "gelu" else "")


def pack_int8(weight: Tensor) -> Tensor:
    return torch.ops.onednn.qlinear_prepack(weight, [_ROWS_EXPECTED, weight.shape[1]])


def int8_product(x: Tensor, packed: Tensor, row_scales: Tensor) -> Tensor:
    """`x` in uint8 times the int8 weights, each of whose rows has a scale. The result is in fp32."""
    zero_points = torch.zeros(len(row_scales), dtype=torch.int64)
    return torch.ops.onednn.qlinear_pointwise(
        x, 1.0, 0, packed, row_scales, zero_points, None, 1.0, 0, torch.float32, "none", [], ""
    )


def gelu_(x: Tensor) -> Tensor:
    """GELU in place. ATen's operations are stable, though this one has no function in ``torch``."""
    return torch.ops.aten.gelu_(x)


@cache
def has_packed_products() -> bool:
    return _multiplies(lambda ones: packed_product(ones, pack(ones), torch.zeros(len(ones))))


@cache
def has_int8_products() -> bool:
    return _multiplies(lambda ones: int8_product(ones.byte(), pack_int8(ones.char()), ones[0]))


def _multiplies(product: Callable[[Tensor], Tensor]) -> bool:
    ones = torch.ones(16, 16)
    try:
        return torch.equal(product(ones), 16 * ones)
    except (AttributeError, RuntimeError, TypeError):
        return False
