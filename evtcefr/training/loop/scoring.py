"""Predict the labels of tokenised rows. Every rank takes its share, and gets the whole result."""

import numpy as np
import torch
from numpy.typing import NDArray

from evtcefr.encoders.batch import Batch, longest_first
from evtcefr.tasks.network import Network
from evtcefr.training.data.token_table import TokenRows
from evtcefr.training.loop.ranks import gather_rows, own_rows
from evtcefr.training.recipe import Recipe


@torch.no_grad()
def predicted_labels(network: Network, recipe: Recipe, rows: TokenRows) -> NDArray[np.int64]:
    network.eval()
    task = recipe.its_task()
    device = next(network.parameters()).device
    own = own_rows(len(rows))
    probabilities = np.empty((len(own), len(task.outputs)), dtype=np.float32)
    for places in longest_first(rows.lengths[own], tokens=recipe.micro_batch_tokens):
        logits = network.logits(Batch.of_rows(rows, own[places], device))
        probabilities[places] = network.probabilities(logits).float().cpu().numpy()
    return task.decide(gather_rows(probabilities))[0]
