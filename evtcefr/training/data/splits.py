"""Stratified splits that keep a group, and all copies of a text, on one side."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)


def clusters_of(keys: Sequence[NDArray[np.uint64]]) -> NDArray[np.int64]:
    """Number the sets of rows that are linked, directly or through others, by a shared key. 0 links none."""
    rows = np.arange(len(keys[0]))
    firsts = []
    for key in keys:
        _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
        firsts.append(np.where(key == 0, rows, first[inverse]))
    ends = (np.tile(rows, len(keys)), np.concatenate(firsts))
    links = coo_array((np.ones(len(ends[0]), dtype=bool), ends), shape=(len(rows), len(rows)))
    return connected_components(links, directed=False)[1].astype(np.int64)


def stratified_split(
    labels: NDArray[np.int64],
    clusters: NDArray[np.int64],
    shares: Mapping[int, float],
    rng: np.random.Generator,
) -> NDArray[np.int64]:
    """Each row's split. `shares` says how much of every label each held-out split should get.

    Clusters come up in random order, and a held-out split takes one if that brings its label counts closer
    to their targets (by χ²). It never takes a label's last training rows. Where every cluster is too large
    to help, it takes the best, and where none can be spared it stays empty.
    """
    _, clusters = np.unique(clusters, return_inverse=True)
    _, labels = np.unique(labels, return_inverse=True)
    counts = np.zeros((clusters.max() + 1, labels.max() + 1))
    np.add.at(counts, (clusters, labels), 1)
    totals = counts.sum(axis=0)
    in_training = totals.copy()
    splits = np.full(len(counts), TRAIN)

    def can_spare(cluster: int) -> bool:
        return bool((counts[cluster] < in_training).all())

    for split, share in shares.items():
        target = np.maximum(share * totals, 1)
        lacking = target.copy()
        candidates = rng.permutation(np.flatnonzero(splits == TRAIN))
        for cluster in candidates:
            if lacking.max() <= 0.5:
                break
            if _gain(counts[cluster], lacking, target) > 0 and can_spare(cluster):
                splits[cluster] = split
                lacking -= counts[cluster]
                in_training -= counts[cluster]
        if split not in splits and (spare := list(filter(can_spare, candidates))):
            best = max(spare, key=lambda cluster: _gain(counts[cluster], target, target))
            splits[best] = split
            in_training -= counts[best]
    return splits[clusters]


def _gain(counts: NDArray[np.float64], lacking: NDArray[np.float64], target: NDArray[np.float64]) -> float:
    """How far Σ lacking² / target falls if `counts` are added."""
    return float(counts @ ((2 * lacking - counts) / target))
