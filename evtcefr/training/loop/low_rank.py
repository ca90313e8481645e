"""Low-rank adaptation (LoRA; Hu et al. 2022): the encoder stays as it is, and learns a small update."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from evtcefr.tasks.network import Network
from evtcefr.training.recipe import Recipe

# The update is scaled by this, whatever its rank: the usual α = 2r.
_SCALE = 2


@contextmanager
def low_rank_updates(network: Network, recipe: Recipe) -> Iterator[None]:
    """Give each linear layer that is not frozen an update of rank `lora_rank`, and merge it at the end."""
    if not recipe.lora_rank:
        yield
        return
    from peft import LoraConfig, LoraModel

    layers = network.layers()[recipe.frozen_layers :]
    linears = {each for layer in layers for each in layer.modules() if isinstance(each, nn.Linear)}
    targets = [name for name, module in network.encoder.named_modules() if module in linears]
    config = LoraConfig(r=recipe.lora_rank, lora_alpha=_SCALE * recipe.lora_rank, target_modules=targets)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)  # the same on every rank
        adapted = LoraModel(network.encoder, config, "default")
    network.repack()
    yield
    adapted.merge_and_unload()
    network.repack()


def is_update(name: str) -> bool:
    """Whether the parameter of this name is a factor of a low-rank update."""
    return ".lora_" in name
