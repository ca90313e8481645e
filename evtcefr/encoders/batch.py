"""A batch as one run of tokens, and the cutting of many sequences into such batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Protocol, Self

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from evtcefr.encoders.transfers import upload

# Padding a sequence to a little more than its length costs less than a further call.
_ALIKE_SHARE, _ALIKE_TOKENS = 0.85, 8


class Tokenised(Protocol):
    """Sequences from which batches are taken."""

    @property
    def ids(self) -> pa.LargeListArray: ...

    @property
    def measures(self) -> NDArray[np.float32] | None: ...


@dataclass(frozen=True)
class Batch:
    """B sequences laid end to end, T tokens in all. The longest has L."""

    ids: Tensor
    """(T,) token ids."""
    sequence: Tensor
    """(T,) which sequence each token belongs to."""
    position: Tensor
    """(T,) its place there, from 0."""
    starts: Tensor
    """(B,) where each sequence begins."""
    lengths: Tensor
    """(B,)"""
    sizes: NDArray[np.int64]
    """`lengths` again, where reading them does not wait for a GPU."""
    measures: Tensor | None = None
    """(B,) the measure of the passage that each sequence comes from, for a network that reads one."""

    @classmethod
    def of(
        cls,
        sequences: pa.LargeListArray,
        device: torch.device | str = "cpu",
        measures: NDArray[np.float32] | None = None,
    ) -> Self:
        lengths = lengths_of(sequences)
        starts = np.cumsum(lengths) - lengths
        sequence = np.repeat(np.arange(len(lengths)), lengths)
        position = np.arange(len(sequence)) - starts[sequence]
        parts = (sequences.flatten().to_numpy(), sequence, position, starts, lengths)
        joined = upload(np.concatenate(parts, dtype=np.int64), device)  # one transfer for all five
        ids, *layout = joined.split([len(part) for part in parts])
        on_device = None if measures is None else upload(measures.copy(), device)
        return cls(ids, *layout, sizes=lengths, measures=on_device)  # type: ignore[misc]

    @classmethod
    def of_rows(cls, tokens: Tokenised, rows: NDArray[np.int64], device: torch.device) -> Self:
        return cls.of(
            tokens.ids.take(rows), device, None if tokens.measures is None else tokens.measures[rows]
        )

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def longest(self) -> int:
        return int(self.sizes.max())

    def by_like_length(self) -> list["Batch"]:
        """The batch in runs of sequences that need little padding, if it is sorted longest first."""
        cuts = [0]
        while cuts[-1] < len(self):
            too_short = self.sizes[cuts[-1] :] < _ALIKE_SHARE * self.sizes[cuts[-1]] - _ALIKE_TOKENS
            cuts.append(cuts[-1] + int(too_short.argmax()) if too_short.any() else len(self))
        return [self] if len(cuts) == 2 else [self._rows(*ends) for ends in pairwise(cuts)]

    def _rows(self, first: int, end: int) -> "Batch":
        rows, tokens = slice(first, end), slice(int(self.sizes[:first].sum()), int(self.sizes[:end].sum()))
        return Batch(
            ids=self.ids[tokens],
            sequence=self.sequence[tokens] - first,
            position=self.position[tokens],
            starts=self.starts[rows] - tokens.start,
            lengths=self.lengths[rows],
            sizes=self.sizes[rows],
        )

    @property
    def is_rectangular(self) -> bool:
        return len(self.ids) == len(self) * self.longest

    @cached_property
    def mask(self) -> Tensor:
        """(B, L), true at real tokens."""
        return torch.arange(self.longest, device=self.ids.device) < self.lengths[:, None]

    def pad(self, packed: Tensor) -> Tensor:
        """(T, H) to (B, L, H). A short sequence's last row is repeated, which leaves its maximum as it is."""
        if not self.is_rectangular:
            packed = packed.index_select(0, self._token_of_cell)
        return packed.view(len(self), self.longest, -1)

    def unpad(self, padded: Tensor) -> Tensor:
        """(B, L, ...) to (T, H)."""
        rows = padded.reshape(len(self) * self.longest, -1)
        return rows if self.is_rectangular else rows.index_select(0, self._cell_of_token)

    def sum(self, packed: Tensor) -> Tensor:
        """(T, H) to (B, H): the sum over each sequence's tokens."""
        return self.pad(packed).where(self.mask[..., None], 0).sum(dim=1)

    @cached_property
    def _token_of_cell(self) -> Tensor:
        places = torch.arange(self.longest, device=self.ids.device).minimum(self.lengths[:, None] - 1)
        return (self.starts[:, None] + places).flatten()

    @cached_property
    def _cell_of_token(self) -> Tensor:
        return self.sequence * self.longest + self.position


def lengths_of(sequences: pa.LargeListArray) -> NDArray[np.int64]:
    return np.diff(sequences.offsets.to_numpy())


def longest_first(
    lengths: NDArray[np.int64], *, tokens: int, rows: int | None = None, ranks: int = 1
) -> Iterator[NDArray[np.int64]]:
    """Indices into `lengths`, sorted by length and cut into batches.

    Divided among `ranks`, a batch gives each of them at most `rows` rows, which hold at most `tokens`
    tokens even when padded. A single sequence may pass that budget.
    """
    order = np.argsort(-lengths, kind="stable")
    start = 0
    while start < len(order):
        share = max(1, tokens // int(lengths[order[start]]))
        size = ranks * min(share, rows or share)
        yield order[start : start + size]
        start += size
