"""An encoder's matrix products in 8-bit integers, on a CPU. All else stays in fp32.

A few channels of these encoders are far larger than the rest, and one scale for a whole tensor would round
the rest away. So each channel is centred, part of its range is moved into the weights (SmoothQuant; Xiao et
al. 2023), and each token gets a scale of its own. Centres and ranges come from fixed texts, never from the
user's, so a text's result does not depend on its company.
"""

import copy
from collections.abc import Sequence

import torch
from pyarrow import csv
from torch import Tensor, nn

from evtcefr.errors import UserError
from evtcefr.inference.projections import joined
from evtcefr.tasks import TASKS
from evtcefr.tasks.encoding.batch import Batch, lengths_of, longest_first
from evtcefr.tasks.encoding.packed import PackedEncoder, Projection
from evtcefr.tasks.encoding.tokens import Tokenizer
from evtcefr.tasks.network import Network

_MIGRATION = 0.5
"""SmoothQuant's α."""
_ZERO_POINT = 128
"""oneDNN's fast kernels take unsigned inputs."""
_TINY = 1e-6


@torch.inference_mode()
def quantize(network: Network, tokenizer: Tokenizer) -> Network:
    """An int8 twin of `network`, which stays as it is."""
    if network.packed is None:
        raise UserError(
            f"--precision int8 is for MPNet, RoBERTa and BERT, and not {network.encoder.config.model_type}. "
            "Use auto."
        )
    observers: dict[nn.Linear, _Observer] = {}
    observed = PackedEncoder(
        network.encoder, lambda linears: observers.setdefault(linears[0], _Observer(linears))
    )
    sequences = tokenizer(_calibration_texts()).ids
    for rows in longest_first(lengths_of(sequences), tokens=1024):
        batch = Batch.of(sequences.take(rows))
        observed(batch, network.embed(batch), first_only=network.reads_first_token)
    twin = copy.copy(network)
    twin.packed = PackedEncoder(
        network.encoder, lambda linears: Quantized(linears, *observers[linears[0]].found())
    )
    return twin


def _calibration_texts() -> list[str]:
    """Every task's examples: about a thousand tokens of questionnaire items and learners' texts."""
    parsing = csv.ParseOptions(newlines_in_values=True)
    tables = (csv.read_csv(task.folder / "example.csv", parse_options=parsing) for task in TASKS.values())
    return [text for table in tables for text in table["text"].to_pylist()]


class _Observer(Projection):
    def __init__(self, linears: Sequence[nn.Linear]) -> None:
        super().__init__(linears)
        self._rows = 0
        self._seen: list[Tensor] = []

    def __call__(self, x: Tensor) -> Tensor:
        self._rows += len(x)
        self._seen.append(torch.stack([x.sum(dim=0), x.amin(dim=0), x.amax(dim=0)]))
        return super().__call__(x)

    def found(self) -> tuple[Tensor, Tensor]:
        """Each input channel's mean, and its largest distance from that."""
        sums, lowest, highest = torch.stack(self._seen, dim=1)
        centre = sums.sum(dim=0) / self._rows
        return centre, torch.maximum(highest.amax(dim=0) - centre, centre - lowest.amin(dim=0))


class Quantized(Projection):
    """x·Wᵀ + b as ((x − centre) / s)·(W·s)ᵀ + (centre·Wᵀ + b), where only the first product is rounded."""

    def __init__(self, linears: Sequence[nn.Linear], centre: Tensor, spread: Tensor) -> None:
        weight, bias = joined(linears)
        self._bias = torch.addmv(bias, weight, centre)
        # A channel that hardly moved in calibration may yet move for other texts.
        spread = spread.clamp(min=max(spread.median().item() / 2, _TINY))
        smoothing = spread**_MIGRATION / weight.abs().amax(dim=0).clamp(min=_TINY) ** (1 - _MIGRATION)
        self._factor, self._shift = 1 / smoothing, -centre / smoothing

        weight *= smoothing
        self._weight_steps = weight.abs().amax(dim=1).clamp(min=_TINY) / _largest_weight()
        self._weight_zeros = torch.zeros(len(weight), dtype=torch.int64)
        integers = weight.div_(self._weight_steps[:, None]).round_().to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(integers, [512, weight.shape[1]])

    def __call__(self, x: Tensor) -> Tensor:
        x = torch.addcmul(self._shift, x, self._factor)
        steps = torch.maximum(x.amax(dim=1), -x.amin(dim=1)).clamp_(min=_TINY)[:, None] / 127
        # The cast cuts the fraction off, so half a step more makes it round.
        integers = torch.addcdiv(torch.tensor(_ZERO_POINT + 0.5), x, steps, out=x).to(torch.uint8)
        product = torch.ops.onednn.qlinear_pointwise(
            *(integers, 1.0, _ZERO_POINT),
            *(self._weight, self._weight_steps, self._weight_zeros),
            *(None, 1.0, 0, torch.float32, "none", [], ""),  # no bias, and a plain result in fp32
        )
        return torch.addcmul(self._bias, product, steps, out=product)

    def gelu(self, x: Tensor) -> Tensor:
        return torch.ops.aten.gelu_(self(x))

    def plus(self, x: Tensor, residual: Tensor, dropout: float) -> Tensor:
        return self(x).add_(residual)


def _largest_weight() -> int:
    """Without VNNI, two products are added in 16 bits, and weights of the full range would overflow them."""
    capabilities = torch.cpu.get_capabilities()
    return 127 if capabilities.get("avx512_vnni") or capabilities.get("avx_vnni") else 64
