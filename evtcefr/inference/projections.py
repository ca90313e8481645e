"""An encoder's matrix products in a float type, laid out for inference. They take over its weights.

As in training, only the products and attention use a 16-bit type. Residuals and norms stay in fp32.
"""

from collections.abc import Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from evtcefr.encoders.packed import PackedEncoder, Projection
from evtcefr.inference import torch_internals
from evtcefr.inference.precision import float_type, resolve_precision
from evtcefr.tasks.network import Network


def prepare(network: Network, device: torch.device, dtype: torch.dtype) -> Network:
    """Give `network` its fastest form on `device`. It can then be neither trained nor saved."""
    network.requires_grad_(False).to(device)
    if network.packed is None:
        network.encoder.to(dtype)
    else:
        network.packed = PackedEncoder(network.encoder, partial(_fastest(device, dtype), dtype=dtype))
    return network


def _fastest(device: torch.device, dtype: torch.dtype) -> type["Joined"]:
    if device.type != "cpu":
        return Joined
    if dtype not in (torch.float32, float_type(resolve_precision("auto", device))):
        return Widened
    # PyTorch's default, MKL, runs at half speed on AMD's AVX-512. On AVX2 it is the faster of the two.
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return Prepacked if has_avx512 and torch_internals.has_packed_products() else Joined


def joined(linears: Sequence[nn.Linear]) -> tuple[Tensor, Tensor]:
    """The weight and bias of one layer that does the work of all."""
    return torch.cat([each.weight for each in linears]), torch.cat([each.bias for each in linears])


class Joined(Projection):
    def __init__(self, linears: Sequence[nn.Linear], dtype: torch.dtype) -> None:
        self.dtype = dtype
        self._weight, self._bias = (each.to(dtype) for each in joined(linears))
        for linear in linears:
            del linear.weight, linear.bias  # or the model would be in memory twice

    def __call__(self, x: Tensor) -> Tensor:
        return F.linear(x.to(self.dtype), self._weight, self._bias)

    def gelu(self, x: Tensor) -> Tensor:
        return torch_internals.gelu_(self(x))

    def plus(self, x: Tensor, residual: Tensor, rate: float) -> Tensor:
        return self(x) + residual


class Prepacked(Joined):
    """oneDNN, with the weights in its own layout, and GELU within the product."""

    def __init__(self, linears: Sequence[nn.Linear], dtype: torch.dtype) -> None:
        super().__init__(linears, dtype)
        self._weight = torch_internals.pack(self._weight)

    def __call__(self, x: Tensor) -> Tensor:
        return torch_internals.packed_product(x.to(self.dtype), self._weight, self._bias)

    def gelu(self, x: Tensor) -> Tensor:
        return torch_internals.packed_product(x.to(self.dtype), self._weight, self._bias, "gelu")


class Widened(Joined):
    """For a 16-bit type that the CPU lacks: sums in fp32, as hardware makes them. Emulation is far slower."""

    def __call__(self, x: Tensor) -> Tensor:
        return F.linear(x.to(self.dtype).float(), self._weight.float(), self._bias.float()).to(self.dtype)
