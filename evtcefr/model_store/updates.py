"""A model as its difference from a pretrained encoder: low-rank changes to that, and the head whole.

In an update, a key that ends in ``.left`` has a twin in ``.right``, and their product is added to the
encoder's weight of that name. Every other tensor stands for itself.
"""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor

from evtcefr.tasks.network import Network

_LEFT, _RIGHT = ".left", ".right"
# Adding an update to a weight in fp32 leaves about this much beside it, as a share of the update's size.
_ROUNDING = 1e-3


def encoder_weights(network: Network, folder: Path) -> dict[str, Tensor]:
    """The weights of the pretrained encoder in `folder`, under the names that `network` has for them."""
    prefix = next(name for name, module in network.stored.named_modules() if module is network.encoder)
    own, within = network.encoder.state_dict(), f"{network.encoder.config.model_type}."
    with safe_open(folder / "model.safetensors", "pt") as file:
        stored = {key.removeprefix(within): key for key in file.keys()}  # noqa: SIM118
        return {f"{prefix}.{key}": file.get_tensor(stored[key]).float() for key in own if key in stored}


def merged(base: Mapping[str, Tensor], update: Mapping[str, Tensor]) -> dict[str, Tensor]:
    weights = dict(base)
    for key, tensor in update.items():
        if key.endswith(_LEFT):
            name = key.removesuffix(_LEFT)
            weights[name] = torch.addmm(base[name], tensor.float(), update[name + _RIGHT].float())
        elif not key.endswith(_RIGHT):
            weights[key] = tensor
    return weights


def difference(
    base: Mapping[str, Tensor], weights: Mapping[str, Tensor], *, rank: int, dtype: torch.dtype
) -> dict[str, Tensor]:
    """The update that makes `weights` of `base`. Raises ValueError if a change has more than this `rank`."""
    update = {}
    for key, weight in weights.items():
        if key not in base:
            update[key] = weight
        elif (change := weight - base[key]).any():
            left, sizes, right = torch.linalg.svd(torch.atleast_2d(change), full_matrices=False)
            if change.ndim != 2 or sizes[rank:].norm() > _ROUNDING * sizes.norm():
                raise ValueError(f"{key} has changed by more than an update of rank {rank}")
            update[key + _LEFT] = left[:, :rank] * sizes[:rank].sqrt()
            update[key + _RIGHT] = right[:rank] * sizes[:rank, None].sqrt()
    return {key: tensor.to(dtype).contiguous() for key, tensor in update.items()}
