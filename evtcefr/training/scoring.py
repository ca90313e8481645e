"""Passes without gradients over tokenised rows. Every rank takes its share, and gets the whole result."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from evtcefr.tasks import task_named
from evtcefr.tasks.encoding.batch import Batch, longest_first
from evtcefr.tasks.network import Network
from evtcefr.training.ranks import gather_rows, own_rows
from evtcefr.training.recipe import Recipe
from evtcefr.training.token_table import TokenRows


def predicted_labels(network: Network, recipe: Recipe, rows: TokenRows) -> NDArray[np.int64]:
    task = task_named(recipe.task)
    return task.decide(_collect(network, recipe, rows, network.probabilities, len(task.outputs)))[0]


def inputs_of(layer: nn.Linear, network: Network, recipe: Recipe, rows: TokenRows) -> NDArray[np.float32]:
    """What a `layer` of the head is given for each row."""
    given: list[Tensor] = []
    with layer.register_forward_pre_hook(lambda _, inputs: given.append(inputs[0])):
        return _collect(network, recipe, rows, lambda _: given.pop(), layer.in_features)


@torch.no_grad()
def _collect(
    network: Network, recipe: Recipe, rows: TokenRows, after_pass: Callable[[Tensor], Tensor], width: int
) -> NDArray[np.float32]:
    """`after_pass` is given the logits of some rows, and returns `width` numbers for each."""
    network.eval()
    device, own = next(network.parameters()).device, own_rows(len(rows))
    results = np.empty((len(own), width), dtype=np.float32)
    for places in longest_first(rows.lengths[own], tokens=recipe.micro_batch_tokens):
        logits = network.logits(Batch.of(rows.ids.take(own[places]), device))
        results[places] = after_pass(logits).float().cpu().numpy()
    return gather_rows(results)
