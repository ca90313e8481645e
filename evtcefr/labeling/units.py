"""A corpus as units of work: ranges of its rows, counted through all of its files in order."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from evtcefr.labeling.corpus import Stretch

_UNITS_AN_ACTOR = 16
_LIGHTEST, _HEAVIEST_ON_CPU, _HEAVIEST = 32 << 10, 256 << 10, 2 << 20
_MANY_UNITS = 10_000


def unit_weight(total: int, *, actors: int, on_gpus: bool) -> int:
    """Light enough to keep all actors busy to the end and to lose little in a crash; heavy enough to
    outweigh reading and writing.
    """
    heaviest = _HEAVIEST if on_gpus else min(max(_HEAVIEST_ON_CPU, total // _MANY_UNITS), _HEAVIEST)
    return min(max(total // (_UNITS_AN_ACTOR * actors), _LIGHTEST), heaviest)


def cut_into_units(stretches: Sequence[Stretch], weight: int) -> list[range]:
    """Ranges of equal weight, at most about `weight`, that may span small files and divide large ones."""
    rows, weights = np.cumsum([(0, 0), *stretches], axis=0).T
    if rows[-1] == 0:
        return [range(0)]
    marks = np.linspace(0, weights[-1], -(-weights[-1] // weight) + 1)
    edges = np.unique(np.interp(marks, weights, rows).round().astype(np.int64))
    return [range(start, stop) for start, stop in pairwise(edges.tolist())]
