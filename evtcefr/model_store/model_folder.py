"""Save a network as a model folder, and load it again strictly."""

from __future__ import annotations

import pickle
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import safetensors.torch
import torch
from safetensors import SafetensorError
from tokenizers import Tokenizer
from torch import Tensor

from evtcefr.encoders.bare import bare_config
from evtcefr.encoders.pretrained import read_config, read_tokenizer, with_dropout
from evtcefr.errors import UserError, writing_to
from evtcefr.model_store.calibration import Calibration
from evtcefr.model_store.hub import BaseEncoder
from evtcefr.model_store.model_info import ModelInfo, digests_of
from evtcefr.model_store.settings import (
    SETTINGS_FILE,
    UPDATE_FILE,
    WEIGHT_FILES,
    ModelSettings,
    Provenance,
)
from evtcefr.model_store.stock_loading import is_stock, refuse_stock_loading
from evtcefr.model_store.updates import encoder_weights, merged
from evtcefr.storage.locations import Location, locate
from evtcefr.storage.scratch import scratch_folder
from evtcefr.tasks.network import Network
from evtcefr.tasks.task import Task

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerFast

# What published checkpoints hold beside the weights that the networks use.
_UNUSED = ("pooler.dense.weight", "pooler.dense.bias", "pos_weights", "embeddings.position_ids")


@dataclass(frozen=True)
class Update:
    """Weights as their difference from a `base` encoder, which `updates.difference` gives."""

    base: BaseEncoder
    tensors: Mapping[str, Tensor]


def save_model(
    folder: Location,
    *,
    task: Task,
    network: Network,
    tokenizer: PreTrainedTokenizerFast,
    max_tokens: int,
    provenance: Provenance,
    threshold: float | None = None,
    calibration: Calibration | None = None,
    update: Update | None = None,
) -> None:
    """Write a model folder. With an `update`, it holds that in place of the weights and the tokenizer.

    The settings file goes last: a folder counts as a model only when it is whole.
    """
    with scratch_folder(SafetensorError) as scratch:
        tensors = update.tensors if update else network.stored.state_dict()
        weights = {key: value.detach().cpu().clone() for key, value in tensors.items()}
        file = scratch / (UPDATE_FILE if update else WEIGHT_FILES[0])
        safetensors.torch.save_file(weights, file, metadata={"format": "pt"})
        network.encoder.config.save_pretrained(scratch)
        if update is None:
            if not is_stock(network):
                refuse_stock_loading(scratch)
            tokenizer.model_max_length = max_tokens
            tokenizer.save_pretrained(scratch)
        digests = digests_of(locate(scratch).children())
        with writing_to(folder):
            (folder / SETTINGS_FILE).remove()
            locate(scratch).copy_to(folder)
    threshold = task.threshold if threshold is None else threshold
    base = update.base if update else None
    ModelSettings(task, max_tokens, threshold, digests, provenance, calibration, base).write(folder)


def load_model(info: ModelInfo, *, dropout: float | None = None) -> tuple[Network, PreTrainedTokenizerFast]:
    """The network, in fp32 and evaluation mode on the CPU, and its tokenizer.

    `dropout` replaces every dropout rate, for a model that is to be trained further.
    """
    folder, weights = _own_weights(info)
    network_type = info.task.network_type()
    try:
        config = (
            network_type.published_config(folder, weights) if info.published_layout else read_config(folder)
        )
    except KeyError as missing:
        raise _not_this_task(info, f"it lacks the weight {missing.args[0]}") from missing
    network = network_type.from_config(with_dropout(config, dropout))
    return network, read_tokenizer(_fill(network, weights, info), config)


def load_for_inference(info: ModelInfo) -> tuple[Network, Tokenizer | PreTrainedTokenizerFast]:
    """As `load_model`, but without transformers where the packed forward pass can do all."""
    is_described = not info.published_layout and "tokenizer.json" in (
        info.base.files if info.base else info.digests
    )
    _check_unchanged(info, ["config.json"])
    config = bare_config(info.local_folder()) if is_described else None
    if config is None or (network := info.task.network_type().bare(config)) is None:
        return load_model(info)
    folder = _fill(network, _own_weights(info)[1], info)
    return network, Tokenizer.from_file(str(folder / "tokenizer.json"))


def _check_unchanged(info: ModelInfo, names: Collection[str]) -> None:
    digests = {name: digest for name, digest in info.digests.items() if name in names}
    if not info.published_layout and (fault := _changed_file(locate(info.local_folder()), digests)):
        raise UserError(f"{fault}. Copy the model folder again, whole.")


def _own_weights(info: ModelInfo) -> tuple[Path, dict[str, Tensor]]:
    _check_unchanged(info, info.digests)
    folder, name = (
        info.local_folder(),
        next(name for name in (*WEIGHT_FILES, UPDATE_FILE) if name in info.digests),
    )
    return folder, _read_weights(folder / name)


def _fill(network: Network, weights: dict[str, Tensor], info: ModelInfo) -> Path:
    """Give `network` its weights, strictly, and return the folder that has its tokenizer."""
    folder = info.local_folder()
    if info.max_tokens > (limit := network.token_limit() or info.max_tokens):
        raise UserError(
            f"{info.folder / SETTINGS_FILE} is damaged: max_tokens is {info.max_tokens:,}, and the encoder "
            f"reads at most {limit:,}. Copy the model folder again."
        )
    if info.base is not None:
        folder = checked_encoder(info.base, info.name)
        weights = merged(encoder_weights(network, folder), weights)

    needed = network.stored.state_dict()
    faults = [
        *(f"it lacks the weight {key}" for key in needed if key not in weights),
        *(
            f"it has an unknown weight {key}"
            for key in weights
            if key not in needed and not key.endswith(_UNUSED)
        ),
        *(
            f"{key} has the shape {tuple(weights[key].shape)}, not {tuple(needed[key].shape)}"
            for key in needed
            if key in weights and weights[key].shape != needed[key].shape
        ),
    ]
    if faults:
        raise _not_this_task(
            info, faults[0] + (f" (and {len(faults) - 1} more faults)" if faults[1:] else "")
        )
    network.stored.load_state_dict({key: weights[key].to(needed[key].dtype) for key in needed}, assign=True)
    network.eval()
    return folder


def checked_encoder(base: BaseEncoder, model: str) -> Path:
    """The folder of the encoder that `model` needs, once its files are known to be the right ones."""
    folder = base.fetch()
    if fault := _changed_file(locate(folder), base.files):
        raise UserError(
            f"{model} was made for another {base.hub_id} than the one here: {fault}. Delete the folder "
            f"{folder.parents[1]}, and it will be downloaded again."
        )
    return folder


def _changed_file(folder: Location, digests: Mapping[str, str]) -> str | None:
    found = digests_of(file for file in folder.children() if file.name in digests)
    for name, digest in digests.items():
        if found.get(name) != digest:
            return f"{folder / name} {'has changed' if name in found else 'is missing'}"
    return None


def _read_weights(file: Path) -> dict[str, Tensor]:
    try:
        if file.suffix == ".safetensors":
            # Read, not mapped, so that a tensor which inference has repacked can be freed.
            return safetensors.torch.load_file(file, backend="pread")
        return dict(torch.load(file, map_location="cpu", weights_only=True))
    except (SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, TypeError) as error:
        raise UserError(
            f"{file} is damaged, or holds more than plain weights, and was not loaded. Download it again."
        ) from error


def _not_this_task(info: ModelInfo, fault: str) -> UserError:
    return UserError(f"{info.source} is not a whole {info.task.name.upper()} model: {fault}.")
