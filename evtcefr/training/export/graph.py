"""A network as an ONNX graph, for any number of texts of any length.

A network reads packed tokens, in steps that depend on their lengths, which a graph cannot hold. So here its
own head is given a padded batch that behaves like a packed one, and transformers' forward pass under it.
"""

import logging
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from evtcefr.model_store.model_info import ModelInfo
from evtcefr.tasks.network import Network

OPSET = 18
MEASURE = "log_distinct_words"
_SPARE_PADDING = 32
"""A check looks at stretches of tokens, so a batch is padded to this length: a graph cannot branch."""


class _PaddedBatch:
    """What a head asks of a `Batch`. Its tokens are all B × L cells, padding too."""

    def __init__(self, ids: Tensor, mask: Tensor, measures: Tensor | None) -> None:
        self.ids = ids.flatten()
        self.mask = mask
        self.lengths = mask.sum(dim=1)
        self.longest = mask.shape[1]
        self.measures = measures

    def pad(self, packed: Tensor) -> Tensor:
        """The first token stands in for padding, which leaves a sequence's maximum as it is."""
        padded = packed.reshape(-1, self.longest, packed.shape[-1])
        return padded.where(self.mask[..., None], padded[:, :1])

    def unpad(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1)

    def sum(self, packed: Tensor) -> Tensor:
        return (self.pad(packed) * self.mask[..., None]).sum(dim=1)


class _PaddedEncoder:
    """What a head asks of a `PackedEncoder`."""

    def __init__(self, network: Network) -> None:
        self._encoder = network.encoder
        self.layers = network.layers()

    def __call__(self, batch: _PaddedBatch, words: Tensor, *, first_only: bool = False) -> Tensor:
        *_, last = self.states(batch, words)
        return batch.pad(last)[:, 0] if first_only else last

    def states(self, batch: _PaddedBatch, words: Tensor) -> Iterator[Tensor]:
        found = self._encoder(
            inputs_embeds=batch.pad(words), attention_mask=batch.mask, output_hidden_states=True
        )
        return map(batch.unpad, found.hidden_states[1:])


class _Graph(nn.Module):
    def __init__(self, network: Any, info: ModelInfo) -> None:
        super().__init__()
        if network.packed is not None:
            network.packed = _PaddedEncoder(network)
        self.network = network
        self._calibration = info.calibration
        self._widths = [len(info.task.outputs), len(network.traits), len(network.checks)]

    def forward(self, ids: Tensor, mask: Tensor, measures: Tensor | None = None) -> tuple[Tensor, ...]:
        if self.network.checks:
            spare = (0, torch.sym_max(ids.shape[1], _SPARE_PADDING) - ids.shape[1])
            ids = F.pad(ids, spare)
            mask = F.pad(mask, spare)
        readings = self.network.readings(_PaddedBatch(ids, mask != 0, measures))
        logits, *further = readings.split(self._widths, dim=1)
        scaled = logits
        if self._calibration is not None:
            scaled = self._calibration.slope * logits + self._calibration.bias
        return logits, self.network.probabilities(scaled), *(each for each in further if each.shape[1])


def write_graph(network: Network, info: ModelInfo, file: Path, *, has_measure: bool) -> None:
    """This changes `network`, which is of no further use."""
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    length = min(_SPARE_PADDING + 8, info.max_tokens)
    example = {name: torch.ones(3, length, dtype=torch.int64) for name in ("input_ids", "attention_mask")}
    axes = [{0: "batch", 1: "tokens"}, {0: "batch", 1: "tokens"}]
    if has_measure:
        example[MEASURE] = torch.ones(3)
        axes.append({0: "batch"})
    outputs = ["logits", "probabilities", *(name for name in ("traits", "checks") if getattr(network, name))]
    # The exporter tells of its own workings, and of libraries that it could have used.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            _Graph(network, info).eval(),
            tuple(example.values()),
            input_names=list(example),
            output_names=outputs,
            dynamic_shapes=axes,
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # its stack traces name this machine's folders
    program.save(file)
