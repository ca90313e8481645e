"""The best rate at which any library here does an encoder's largest matrix products, and nothing else."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from benchmarks.runtimes import runtimes
from evtcefr.inference.budget import BATCH_TOKENS
from evtcefr.inference.precision import float_type


def matrix_product_rates(
    config: Any, precisions: list[str], device: str, scratch: Path
) -> dict[str, tuple[float, str]]:
    """For each precision, operations a second and the library that reached them."""
    narrow, wide, rows = config.hidden_size, config.intermediate_size, 2 * BATCH_TOKENS[device]
    layer, x = nn.Linear(wide, narrow, bias=False), torch.randn(rows, wide)
    products: list[tuple[str, str, Callable[[], Any]]] = []
    for library, precision, run in runtimes(
        layer, {"x": x}, precisions=precisions, device=device, scratch=scratch
    ):
        ready = x.to(device, float_type(precision)) if library == "PyTorch" else x
        products.append((library, precision, partial(run, {"x": ready})))
    if device == "cpu" and torch.backends.mkldnn.is_available():
        products += _onednn(layer.weight.detach(), x, precisions)

    best: dict[str, tuple[float, str]] = {}
    for library, precision, product in products:
        rate = 2 * rows * narrow * wide / min(_seconds(product) for _ in range(20))
        best[precision] = max(best.get(precision, (0.0, "")), (rate, library))
    return best


def _onednn(weight: Tensor, x: Tensor, precisions: list[str]) -> Iterator[tuple[str, str, Callable[[], Any]]]:
    for precision in precisions:
        if precision == "int8":
            packed = torch.ops.onednn.qlinear_prepack(weight.to(torch.int8), [*x.shape])
            scales = torch.ones(len(weight)), torch.zeros(len(weight), dtype=torch.int64)
            arguments = (x.to(torch.uint8), 1.0, 0, packed, *scales, None, 1.0, 0, torch.float32)
            product = partial(torch.ops.onednn.qlinear_pointwise, *arguments)
        else:
            packed = torch.ops.mkldnn._reorder_linear_weight(weight.to(float_type(precision)), len(x))
            product = partial(torch.ops.mkldnn._linear_pointwise, x.to(float_type(precision)), packed, None)
        yield "oneDNN", precision, partial(product, "none", [], "")


def _seconds(product: Callable[[], Tensor]) -> float:
    started = time.perf_counter()
    product()[0, 0].item()  # waits for a GPU
    return time.perf_counter() - started
