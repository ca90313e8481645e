"""Stacks of confusion matrices. Every statistic is a function of one, so a resample costs 36 numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Confusion:
    """Counts (..., labels, labels): the reference label picks the row, the predicted label the column."""

    counts: Floats

    @classmethod
    def of(cls, reference: ArrayLike, predicted: ArrayLike, size: int) -> "Confusion":
        """The one matrix of two arrays of label indices."""
        pairs = np.asarray(reference, dtype=np.int64), np.asarray(predicted, dtype=np.int64)
        cells = np.bincount(np.ravel_multi_index(pairs, (size, size)), minlength=size * size)
        return cls(cells.reshape(size, size).astype(np.float64))

    @property
    def size(self) -> int:
        return self.counts.shape[-1]

    # einsum is several times faster than sum() along axes this short.
    @cached_property
    def reference(self) -> Floats:
        """How often each label is the reference: (..., labels)."""
        return np.einsum("...ij->...i", self.counts)

    @cached_property
    def predicted(self) -> Floats:
        """How often each label is predicted: (..., labels)."""
        return np.einsum("...ij->...j", self.counts)

    @cached_property
    def n(self) -> Floats:
        return np.einsum("...i->...", self.reference)

    @property
    def hits(self) -> Floats:
        return np.einsum("...ii->...i", self.counts)

    @property
    def distances(self) -> Floats:
        """How many places apart the two labels of each cell are: (labels, labels)."""
        places = np.arange(self.size, dtype=np.float64)
        return np.abs(places[:, None] - places)

    def total(self, weights: Floats) -> Floats:
        """The sum of the counts, each times its cell's weight."""
        return np.einsum("...ij,...ij->...", self.counts, weights)

    def without_reference(self, label: int) -> "Confusion":
        return Confusion(self.counts * (np.arange(self.size) != label)[:, None])

    def without_predicted(self, label: int) -> "Confusion":
        return Confusion(self.counts * (np.arange(self.size) != label))

    def without(self, label: int) -> "Confusion":
        """The smaller matrices of the rows to which neither side gave `label`."""
        return Confusion(np.delete(np.delete(self.counts, label, axis=-1), label, axis=-2))

    def one_against_rest(self) -> "Confusion":
        """A matrix for each label, (..., labels, 2, 2), in which that label comes first."""
        missed = self.reference - self.hits
        false = self.predicted - self.hits
        rest = self.n[..., None] - self.reference - false
        return Confusion(np.stack([self.hits, missed, false, rest], axis=-1).reshape(*rest.shape, 2, 2))


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """The quotient, or NaN where the denominator is 0."""
    return numerator / np.where(denominator == 0, np.nan, denominator)
