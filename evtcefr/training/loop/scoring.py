"""Passes without gradients over tokenised rows. Every rank takes its share, and gets the whole result."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from evtcefr.encoders.batch import Batch, longest_first
from evtcefr.tasks import task_named
from evtcefr.tasks.network import Network
from evtcefr.training.data.token_table import TokenRows
from evtcefr.training.loop.ranks import gather_rows, own_rows
from evtcefr.training.recipe import Recipe


def predicted_labels(network: Network, recipe: Recipe, rows: TokenRows) -> NDArray[np.int64]:
    task = task_named(recipe.task)
    probabilities = _collect(
        network, recipe, rows, lambda batch: network.probabilities(network.logits(batch)), len(task.outputs)
    )
    return task.decide(probabilities)[0]


def features_of(network: Network, recipe: Recipe, rows: TokenRows) -> NDArray[np.float32]:
    """What the output layer is given for each row."""
    outputs = len(task_named(recipe.task).outputs)
    width = network.output_layer(outputs).in_features
    return _collect(network, recipe, rows, lambda batch: network.features(batch, outputs), width)


@torch.no_grad()
def _collect(
    network: Network, recipe: Recipe, rows: TokenRows, read: Callable[[Batch], Tensor], width: int
) -> NDArray[np.float32]:
    """`read` returns `width` numbers for each row of a batch."""
    network.eval()
    device, own = next(network.parameters()).device, own_rows(len(rows))
    results = np.empty((len(own), width), dtype=np.float32)
    for places in longest_first(rows.lengths[own], tokens=recipe.micro_batch_tokens):
        results[places] = read(Batch.of_rows(rows, own[places], device)).float().cpu().numpy()
    return gather_rows(results)
