"""Checkpoints on shared storage, and the mean of the best epochs.

A checkpoint holds whole tensors under the network's own names, not ZeRO's shards, so it resumes on any
number of workers and under any stage. Its ``state.json`` is written last: without it, there is none.
"""

import copy
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.storage.locations import Location
from evtcefr.storage.records import from_json
from evtcefr.training.state import State

FORMAT_VERSION = 1
Tensors = dict[str, Tensor]


@dataclass(frozen=True)
class _Marker:
    format_version: int
    state: State


class Checkpoints:
    def __init__(self, folder: Location) -> None:
        self._folder = folder
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def latest(self) -> State | None:
        markers = [each / "state.json" for each in self._folder.children() if each.name.startswith("step-")]
        whole = [marker for marker in markers if marker.exists()]
        return from_json(_Marker, whole[-1].read_json(), source=whole[-1]).state if whole else None

    def read(self, step: int, name: str) -> dict[str, Tensor]:
        return _read(self._step(step) / f"{name}.safetensors")

    def save(
        self, state: State, tensors: Mapping[str, Tensors], *, epoch: int | None, keep_epochs: Collection[int]
    ) -> None:
        """Copy a step's "weights" and moments, and write them while training goes on. With an `epoch`, the
        weights are kept as that epoch's too. At most one checkpoint is under way.
        """
        self.wait()
        # Under ZeRO, parameters are views of one buffer, which safetensors refuses.
        copies = {
            name: {key: each.detach().to("cpu", copy=True) for key, each in group.items()}
            for name, group in tensors.items()
        }
        self._writing = self._writer.submit(self._write, copy.deepcopy(state), copies, epoch, keep_epochs)

    def wait(self) -> None:
        """Until the last checkpoint is whole. If it could not be written, that is raised here."""
        writing, self._writing = self._writing, None
        if writing is not None:
            writing.result()

    def _write(
        self, state: State, tensors: Mapping[str, Tensors], epoch: int | None, keep_epochs: Collection[int]
    ) -> None:
        for name, group in tensors.items():
            content = safetensors.torch.save(group)
            (self._step(state.step) / f"{name}.safetensors").write_bytes(content)
            if name == "weights" and epoch is not None:
                self._epoch(epoch).write_bytes(content)
        # Only when this checkpoint is declared whole is the one before it deleted.
        (self._step(state.step) / "state.json").write_json(asdict(_Marker(FORMAT_VERSION, state)))
        kept = {self._step(state.step), *map(self._epoch, keep_epochs)}
        for each in set(self._folder.children()) - kept:
            each.remove()

    def mean_of_epochs(self, numbers: Sequence[int]) -> dict[str, Tensor]:
        total = _read(self._epoch(numbers[0]))
        for number in numbers[1:]:
            for key, tensor in _read(self._epoch(number)).items():
                total[key] = total[key] + tensor
        return {key: tensor / len(numbers) for key, tensor in total.items()}

    def _step(self, step: int) -> Location:
        return self._folder / f"step-{step:08d}"

    def _epoch(self, number: int) -> Location:
        return self._folder / f"epoch-{number}.safetensors"


def _read(file: Location) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load(file.read_bytes())
    except (SafetensorError, FileNotFoundError) as error:
        raise UserError(
            f"The checkpoint's file {file} is cut short, damaged or missing. Restore it from a copy, or "
            f"start the run again with {option('overwrite', True)}."
        ) from error
