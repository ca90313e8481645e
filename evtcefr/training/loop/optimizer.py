"""AdamW with layer-wise learning-rate decay."""

from collections import defaultdict

import torch
from torch import nn

from evtcefr.tasks.network import Network
from evtcefr.training.loop.low_rank import is_update
from evtcefr.training.recipe import Recipe


def depths(network: Network) -> dict[nn.Parameter, int]:
    """Steps down from the head: 0 for the head, 1 for the top layer, and one past the last for embeddings."""
    encoder, stack = network.encoder, network.layers()
    count = len(stack)
    found = dict.fromkeys(network.parameters(), 0)
    found |= {parameter: count + 1 for name, parameter in encoder.named_parameters() if "pooler" not in name}
    found |= {
        parameter: count - index for index, layer in enumerate(stack) for parameter in layer.parameters()
    }
    return found


def changeable(network: Network, recipe: Recipe) -> dict[str, nn.Parameter]:
    """The parameters that a checkpoint holds. Under a low-rank update, the encoder's own never change."""
    depth_of = depths(network)
    return {
        name: parameter
        for name, parameter in network.named_parameters()
        if not recipe.lora_rank or is_update(name) or depth_of[parameter] == 0
    }


def adamw(network: Network, recipe: Recipe, *, head_only: bool) -> torch.optim.AdamW:
    """Freeze or unfreeze the encoder, and make an optimiser for the rest. Biases and norms do not decay."""
    groups: dict[tuple[float, float], list[nn.Parameter]] = defaultdict(list)
    layers = network.encoder.config.num_hidden_layers
    deepest = layers - recipe.frozen_layers if recipe.frozen_layers else layers + 1
    may_change = set(changeable(network, recipe).values())
    for parameter, depth in depths(network).items():
        parameter.requires_grad_(parameter in may_change and depth <= (0 if head_only else deepest))
        if parameter.requires_grad:
            rate = recipe.learning_rate * recipe.layer_decay**depth
            groups[rate, recipe.weight_decay if parameter.ndim > 1 else 0.0].append(parameter)
    return torch.optim.AdamW(
        [
            {"params": parameters, "lr": rate, "peak_lr": rate, "weight_decay": decay}
            for (rate, decay), parameters in groups.items()
        ],
        fused=True,
    )
