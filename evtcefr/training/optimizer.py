"""AdamW with layer-wise learning-rate decay."""

from collections import defaultdict

import torch
from torch import nn

from evtcefr.errors import UserError
from evtcefr.tasks.network import Network
from evtcefr.training.recipe import Recipe


def depths(network: Network) -> dict[nn.Parameter, int]:
    """Steps down from the head: 0 for the head, 1 for the top layer, and one past the last for embeddings."""
    encoder = network.encoder
    count = encoder.config.num_hidden_layers
    stack = next(
        (each for each in encoder.modules() if isinstance(each, nn.ModuleList) and len(each) == count), None
    )
    if stack is None:
        raise UserError(
            f"A {encoder.config.model_type} encoder has no plain stack of layers. Choose another."
        )
    found = dict.fromkeys(network.parameters(), 0)
    found |= {parameter: count + 1 for name, parameter in encoder.named_parameters() if "pooler" not in name}
    found |= {
        parameter: count - index for index, layer in enumerate(stack) for parameter in layer.parameters()
    }
    return found


def adamw(network: Network, recipe: Recipe, *, head_only: bool) -> torch.optim.AdamW:
    """Freeze or unfreeze the encoder, and make an optimiser for the rest. Biases and norms do not decay."""
    groups: dict[tuple[float, float], list[nn.Parameter]] = defaultdict(list)
    layers = network.encoder.config.num_hidden_layers
    deepest = layers - recipe.frozen_layers if recipe.frozen_layers else layers + 1
    for parameter, depth in depths(network).items():
        parameter.requires_grad_(depth <= (0 if head_only else deepest))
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
