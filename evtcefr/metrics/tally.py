"""Rows counted into cells, and the counts that resampling or leaving out rows or whole groups would give."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from evtcefr.metrics.confusion import Floats, Integers

_NUMBERS_AT_ONCE = 2_000_000
# One binomial draw costs about as much as picking and counting this many units.
_PICKS_PER_BINOMIAL = 10


class Tally:
    """Counts of `shape`, in which row i falls into the cell ``(cells[0][i], cells[1][i], …)``.

    The unit of resampling is the row, or the group if `groups` numbers them. Units with equal counts are
    interchangeable, so each *kind* of unit is stored once: a million rows are at most 36 kinds. Kinds are
    sorted, which makes every result independent of the rows' order and the groups' names.
    """

    def __init__(self, cells: Sequence[Integers], shape: tuple[int, ...], groups: Integers | None) -> None:
        flat = np.ravel_multi_index(tuple(cells), shape)
        if groups is None:
            members, self._copies = np.unique(flat, return_counts=True)
            sizes = np.ones_like(members)
        else:
            members, sizes, self._copies = _kinds_of_group(flat, groups)
        kinds = np.repeat(np.arange(len(sizes)), sizes)
        self._kinds = sparse.csr_array(
            (np.ones(len(members)), (kinds, members)), (len(sizes), math.prod(shape))
        )
        self._shape = shape
        self.units = int(self._copies.sum())
        self.effective_groups = (
            None if (sizes == 1).all() else effective_number(np.repeat(sizes, self._copies))
        )
        self._picks = self.units < len(sizes) * _PICKS_PER_BINOMIAL
        self._at_once = max(1, _NUMBERS_AT_ONCE // max(*self._kinds.shape, self.units * self._picks))
        self.counts: Floats = (self._copies @ self._kinds).reshape(shape)

    def resample(self, times: int, seed: int) -> Iterator[Floats]:
        """Stacks of counts, `times` in all, each of as many units drawn with replacement."""
        rng = np.random.default_rng(seed)
        for done in range(0, times, self._at_once):
            drawn = self._draw(min(self._at_once, times - done), rng)
            yield np.ascontiguousarray(drawn @ self._kinds).reshape(-1, *self._shape)

    def _draw(self, times: int, rng: np.random.Generator) -> Integers:
        """How often each kind is drawn, (times, kinds), by the quicker of two equivalent ways."""
        kinds = len(self._copies)
        if not self._picks:
            return rng.multinomial(self.units, self._copies / self.units, size=times)
        picked = np.repeat(np.arange(kinds), self._copies)[rng.integers(self.units, size=(times, self.units))]
        picked += kinds * np.arange(times)[:, None]
        return np.bincount(picked.ravel(), minlength=times * kinds).reshape(times, kinds)

    def jackknife(self) -> Iterator[tuple[Floats, Integers]]:
        """Stacks of the counts without one unit of each kind, and how many units are of those kinds."""
        for start in range(0, len(self._copies), self._at_once):
            these = slice(start, start + self._at_once)
            yield self.counts - self._kinds[these].toarray().reshape(-1, *self._shape), self._copies[these]


def effective_number(sizes: Integers) -> float:
    """Kish's: as many equal groups as would give as precise a mean as groups of these `sizes`."""
    return float(sizes.sum() ** 2 / max((sizes.astype(np.float64) ** 2).sum(), 1))


def _kinds_of_group(cells: Integers, groups: Integers) -> tuple[Integers, Integers, Integers]:
    """The cells of each kind's rows, end to end; how many rows each kind has; how many groups are of it."""
    order = np.lexsort((cells, groups))
    _, starts = np.unique(groups[order], return_index=True)
    packing = np.dtype(">u4")  # Big-endian bytes sort as the numbers do.
    packed = cells[order].astype(packing).tobytes()
    bounds = np.append(starts, len(cells)) * packing.itemsize
    copies = Counter(packed[start:end] for start, end in pairwise(bounds.tolist()))
    kinds = sorted(copies)
    return (
        np.frombuffer(b"".join(kinds), dtype=packing).astype(np.int64),
        np.array([len(kind) // packing.itemsize for kind in kinds], dtype=np.int64),
        np.array([copies[kind] for kind in kinds], dtype=np.int64),
    )
