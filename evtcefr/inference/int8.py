"""An encoder's matrix products in 8-bit integers, on a CPU. All else stays in fp32.

A few channels of these encoders are far larger than the rest, and one scale for a whole tensor would round
the rest away. So each channel is centred, the widest few stay in fp32 (Dettmers et al. 2022), the others
share their range evenly with the weights (SmoothQuant; Xiao et al. 2023), and each token gets its own scale
and zero point. The calibration texts are fixed, so a text gets the same result in any batch.
"""

import copy
import json
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from evtcefr.encoders.batch import Batch
from evtcefr.encoders.packed import PackedEncoder, Projection
from evtcefr.encoders.tokens import Tokenizer
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.inference import torch_internals
from evtcefr.inference.projections import joined
from evtcefr.tasks.network import Network

_FLOAT_CHANNELS = 16
_TINY = 1e-6


@torch.inference_mode()
def quantize(network: Network, tokenizer: Tokenizer) -> Network:
    """An int8 twin of `network`, which stays as it is."""
    if not torch_internals.has_int8_products():
        raise UserError(
            f"PyTorch {torch.__version__} lacks the operations that int8 needs. Use "
            f"{option('precision', 'auto')}."
        )
    if network.packed is None:
        raise UserError(
            f"{option('precision', 'int8')} is for MPNet, RoBERTa and BERT, and not "
            f"{network.encoder.config.model_type}. Use auto."
        )
    quantized: dict[nn.Linear, Quantized] = {}

    class Calibrating(Projection):
        def __call__(self, x: Tensor) -> Tensor:
            # Most of GELU's outputs are nearly zero, and lose nothing in rounding if they stay there.
            centred = all(self is not layer.down for layer in calibrating.layers)
            quantized[self._linears[0]] = Quantized(self._linears, x, centred=centred)
            return super().__call__(x)

    calibrating = PackedEncoder(network.encoder, Calibrating)
    batch = Batch.of(tokenizer(sorted(_calibration_texts(), key=len, reverse=True)).ids)
    calibrating(batch, network.embed(batch), first_only=network.reads_first_token)
    twin = copy.copy(network)
    twin.packed = PackedEncoder(network.encoder, lambda linears: quantized[linears[0]])
    return twin


def _calibration_texts() -> list[str]:
    """About a thousand tokens of model-written items and essays. Changing them changes every int8 result."""
    return json.loads(Path(__file__).with_name("int8_texts.json").read_bytes())


class Quantized(Projection):
    """x·Wᵀ + b as ((x − centre) / s)·(W·s)ᵀ + (centre·Wᵀ + b), where only the first product is rounded."""

    def __init__(self, linears: Sequence[nn.Linear], sample: Tensor, *, centred: bool = True) -> None:
        weight, bias = joined(linears)  # a copy, which is changed in place to keep memory low
        centre = sample.mean(dim=0) * centred
        extent = torch.maximum(sample.amax(dim=0) - centre, centre - sample.amin(dim=0))
        self._wide = extent.topk(min(_FLOAT_CHANNELS, len(centre) // 8)).indices
        wide_weight = weight[:, self._wide]
        weight[:, self._wide] = 0
        self._bias = torch.addmv(bias, weight, centre)

        # A channel that hardly moved in the sample may yet move for other texts.
        spread = _size_of_columns(sample - centre)
        spread = spread.clamp(min=spread.median() / 2)
        row_sizes = weight.norm(dim=1).clamp(min=_TINY)
        smoothing = (spread / _size_of_columns(weight.div_(row_sizes[:, None]))).sqrt()
        self._factor = smoothing.reciprocal().index_fill(0, self._wide, 0)
        self._shift = -centre * self._factor

        weight *= smoothing
        steps = torch.maximum(weight.amax(dim=1), -weight.amin(dim=1)).clamp(min=_TINY) / _largest_weight()
        weight.div_(steps[:, None]).round_()
        self._weight = torch_internals.pack_int8(weight.to(torch.int8))
        self._weight_steps = steps * row_sizes
        # The last row takes each token's zero point out of the product again.
        self._float_weight = torch.cat([wide_weight.T, -(weight.sum(dim=1) * self._weight_steps)[None]])

    def __call__(self, x: Tensor) -> Tensor:
        smooth = torch.addcmul(self._shift, x, self._factor)
        lowest, highest = smooth.amin(dim=1, keepdim=True), smooth.amax(dim=1, keepdim=True)
        steps = (highest - lowest).clamp_(min=_TINY) / 254
        zero_points = (-lowest / steps).ceil_()
        # The cast cuts the fraction off, so half a step more makes it round.
        integers = smooth.mul_(steps.reciprocal()).add_(zero_points + 0.5).to(torch.uint8)
        product = torch_internals.int8_product(integers, self._weight, self._weight_steps)
        torch.addcmul(self._bias, product, steps, out=product)
        in_float = torch.cat([x.index_select(1, self._wide), zero_points * steps], dim=1)
        return product.addmm_(in_float, self._float_weight)

    def gelu(self, x: Tensor) -> Tensor:
        return torch_internals.gelu_(self(x))

    def plus(self, x: Tensor, residual: Tensor, rate: float) -> Tensor:
        return self(x).add_(residual)


def _size_of_columns(matrix: Tensor) -> Tensor:
    """By the 4-norm, which heeds large entries but is steadier than the largest."""
    powers = torch.stack([rows.square().square_().sum(dim=0) for rows in matrix.split(128)])
    return powers.sum(dim=0).pow(0.25).clamp(min=_TINY)


def _largest_weight() -> int:
    """Without VNNI, two products are added in 16 bits, and weights of the full range would overflow them."""
    capabilities = torch.cpu.get_capabilities()
    return 127 if capabilities.get("avx512_vnni") or capabilities.get("avx_vnni") else 64
