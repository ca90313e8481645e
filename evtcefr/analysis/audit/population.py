"""The rows that an audit draws from. A row is known by its text, so sorting or resaving changes nothing.

Stored sheets depend on every bit of this arithmetic: a change needs a new version of the sheet.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evtcefr.labeling.labelled import Labelled
from evtcefr.metrics.confusion import Integers
from evtcefr.model_store.seen import hashes
from evtcefr.tasks.labels import MISSING

Hashes = NDArray[np.uint64]


@dataclass(frozen=True)
class Population:
    """The classified rows of a corpus. Other code numbers them from 0, as *members*."""

    positions: Integers
    """Where each stands in the corpus."""
    texts: Hashes

    @classmethod
    def of(cls, labelled: Labelled) -> Self:
        positions = np.flatnonzero(labelled.predicted != MISSING)
        return cls(positions, np.concatenate(list(map(hashes, labelled.texts.as_shown())))[positions])

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(np.sort(self.texts).astype("<u8").tobytes()).hexdigest()[:12]

    @cached_property
    def ids(self) -> Hashes:
        """A text's hash, plus how many copies of it come before."""
        order = np.argsort(self.texts, kind="stable")
        copies_before = np.empty(len(self), dtype=np.uint64)
        copies_before[order] = np.arange(len(self)) - np.searchsorted(self.texts[order], self.texts[order])
        return self.texts + copies_before

    def members(self, ids: Hashes) -> Integers:
        """The member with each id, or -1."""
        order = np.argsort(self.ids)
        found = order[np.searchsorted(self.ids, ids, sorter=order).clip(max=len(self) - 1)]
        return np.where(self.ids[found] == ids, found, -1)

    def draw(self, size: int, seed: int) -> Integers:
        """A simple random sample, in random order. A larger one of the same seed begins with this one.

        It takes the smallest seeded hashes of the ids, since NumPy's generators may change between versions.
        """
        return np.argsort(_mixed(self.ids ^ _mixed(np.array([seed], dtype=np.uint64))), kind="stable")[:size]


def _mixed(x: Hashes) -> Hashes:
    """SplitMix64 (Steele, Lea and Flood 2014)."""
    x = x + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))
