"""Rows as units of work."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

import numpy as np

from evtcefr.labeling.corpus import Stretch
from evtcefr.storage.manifests import Span

_UNITS_AN_ACTOR = 16
_LIGHTEST, _HEAVIEST_ON_CPU, _HEAVIEST = 32 << 10, 256 << 10, 2 << 20
_MANY_UNITS = 10_000


def unit_weight(total: int, *, actors: int, on_gpus: bool) -> int:
    """Light enough to keep all actors busy to the end and to lose little in a crash; heavy enough to
    outweigh reading and writing.
    """
    heaviest = _HEAVIEST if on_gpus else min(max(_HEAVIEST_ON_CPU, total // _MANY_UNITS), _HEAVIEST)
    weight = min(max(total // (_UNITS_AN_ACTOR * actors), _LIGHTEST), heaviest)
    if total <= weight * actors:
        return weight
    rounds = math.ceil(total / (weight * actors))  # whole ones, so that no actor waits in the last
    return math.ceil(total / (rounds * actors))


def cut_into_units(stretches: Sequence[Stretch], weight: int) -> list[range]:
    """Ranges of equal weight, at most about `weight`, that may span small files and divide large ones."""
    rows, weights = np.cumsum([(0, 0), *stretches], axis=0).T
    if rows[-1] == 0:
        return [range(0)]
    marks = np.linspace(0, weights[-1], -(-weights[-1] // weight) + 1)[1:-1]
    edges = np.unique([0, *np.interp(marks, weights, rows).round().astype(np.int64), rows[-1]])
    return [range(start, stop) for start, stop in pairwise(edges.tolist())]


def cut_spans(
    spans: Sequence[Span], stretches: Mapping[Span, Sequence[Stretch]], weight: int
) -> list[list[Span]]:
    """The spans of each of the units that `cut_into_units` makes of consecutive `spans`."""
    starts = [0, *accumulate(span.rows for span in spans)]
    units = []
    for rows in cut_into_units([each for span in spans for each in stretches[span]], weight):
        unit = []
        for index in range(bisect_right(starts, rows.start) - 1, bisect_right(starts, rows.stop - 1)):
            span = spans[index]
            shift = span.start - starts[index]
            unit.append(
                Span(span.file, max(span.start, rows.start + shift), min(span.stop, rows.stop + shift))
            )
        units.append(unit)
    return units


def stretches_within(span: Span, stretches: Sequence[Stretch]) -> list[Stretch]:
    """`stretches` are those of the span's whole file."""
    found = []
    start = 0
    for rows, weight in stretches:
        shared = min(start + rows, span.stop) - max(start, span.start)
        if shared > 0:
            found.append(Stretch(shared, weight * shared // rows))
        start += rows
    return found
