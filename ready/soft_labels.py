"""Soft labels for the written items, so that a model learns how sure it may be.

They join two kinds of doubt. An item's writer says which other subscale might hold such a wording. And small
classifiers on a frozen encoder, which have not seen the item, show where its wording misleads.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from evtcefr.encoders.batch import Batch, lengths_of, longest_first
from evtcefr.encoders.packed import PackedEncoder
from evtcefr.encoders.pretrained import read_config, read_encoder, read_tokenizer
from evtcefr.encoders.tokens import Tokenizer
from evtcefr.model_store.hub import MPNET
from evtcefr.tasks import EVT

_ENSEMBLES_SHARE = 0.35
_LAYERS, _FOLDS = (9, 12), 5


def soft_labels(items: pa.Table, work: Path) -> NDArray[np.float32]:
    """(items, labels). `items` has the columns text, label, rival and doubt."""
    written, stored = torch.tensor(_as_written(items)), work / "states.npy"
    if not stored.exists():
        np.save(stored, _mean_states([EVT.wording(text) for text in items["text"].to_pylist()]))
    states = torch.tensor(np.load(stored)).float()
    torch.manual_seed(0)
    ensemble = torch.stack([_out_of_fold(layer, written) for layer in states.unbind(dim=1)]).mean(dim=0)
    return written.lerp(ensemble, _ENSEMBLES_SHARE).numpy()


def _as_written(items: pa.Table) -> NDArray[np.float32]:
    shares = np.zeros((len(items), len(EVT.labels)), np.float32)
    for row, item in enumerate(items.to_pylist()):
        doubt = float(item["doubt"] or 0)
        shares[row, EVT.labels.index(item["label"])] = 1 - doubt
        if doubt:
            shares[row, EVT.labels.index(item["rival"])] += doubt
    return shares


@torch.inference_mode()
def _mean_states(texts: Sequence[str]) -> NDArray[np.float16]:
    """(texts, `_LAYERS`, width), from the encoder as it was published."""
    folder = str(MPNET.fetch())
    config = read_config(folder)
    encoder = read_encoder(folder, config).eval()
    packed, windows = PackedEncoder(encoder), Tokenizer(read_tokenizer(folder, config), 128)(texts)
    found = np.empty((len(texts), len(_LAYERS), config.hidden_size), np.float16)
    for rows in longest_first(lengths_of(windows.ids), tokens=768):
        batch = Batch.of_rows(windows, rows, torch.device("cpu"))
        states = list(packed.states(batch, encoder.get_input_embeddings()(batch.ids)))
        found[rows] = torch.stack(
            [batch.sum(states[each - 1]) / batch.lengths[:, None] for each in _LAYERS], 1
        )
    return found


def _out_of_fold(states: Tensor, targets: Tensor) -> Tensor:
    """Each row's probabilities, from a classifier that was fitted without it."""
    features = (states - states.mean(dim=0)) / (states.std(dim=0) + 1e-3)
    folds, found = torch.randperm(len(features)) % _FOLDS, torch.empty_like(targets)
    for fold in range(_FOLDS):
        classifier = _fitted(features[folds != fold], targets[folds != fold])
        found[folds == fold] = classifier(features[folds == fold]).softmax(dim=1).detach()
    return found


def _fitted(features: Tensor, targets: Tensor, *, epochs: int = 8) -> nn.Module:
    hidden = nn.Linear(features.shape[1], 256)
    network = nn.Sequential(
        nn.Dropout(0.3), hidden, nn.GELU(), nn.Dropout(0.2), nn.Linear(256, targets.shape[1])
    )
    batches = [rows for _ in range(epochs) for rows in torch.randperm(len(features)).split(128)]
    optimizer = torch.optim.AdamW(network.parameters(), lr=2e-3, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    for rows in batches:
        optimizer.zero_grad()
        F.cross_entropy(network(features[rows]), targets[rows]).backward()
        optimizer.step()
        schedule.step()
    return network.eval()
