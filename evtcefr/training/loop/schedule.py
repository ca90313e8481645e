"""Everything about a step is a function of the recipe and the step's number.

So a run's position is one integer, every rank knows every other's rows, and none runs out early.
"""

from collections.abc import Iterator
from functools import lru_cache
from math import ceil

import numpy as np
from numpy.typing import NDArray

from evtcefr.encoders.batch import longest_first
from evtcefr.training.recipe import Recipe


class Schedule:
    """Steps and epochs count from 0."""

    def __init__(self, recipe: Recipe, rows: int) -> None:
        self._recipe, self._rows = recipe, rows
        self.steps_per_epoch = ceil(rows / recipe.batch_size)
        self.total_steps = self.steps_per_epoch * recipe.epochs
        self._head_only_steps = self.steps_per_epoch * recipe.head_only_epochs

    def rows(self, step: int) -> NDArray[np.int64]:
        """The step's global batch, as places in the training split. An epoch's last may be short."""
        epoch, index = divmod(step, self.steps_per_epoch)
        size = self._recipe.batch_size
        return _shuffled(self._rows, self._recipe.seed, epoch)[index * size : (index + 1) * size]

    def learning_rate_factor(self, step: int) -> float:
        """Linear warm-up from 0, then linear decay to 0."""
        warmup = ceil(self._recipe.warmup_share * self.total_steps)
        return step / warmup if step < warmup else (self.total_steps - step) / (self.total_steps - warmup)

    def is_head_only(self, step: int) -> bool:
        return step < self._head_only_steps

    def optimizer_age(self, step: int) -> int:
        """How many steps this step's optimiser has taken before it. Unfreezing starts a new optimiser."""
        return step if self.is_head_only(step) else step - self._head_only_steps

    def dropout_seed(self, step: int, rank: int) -> int:
        return int(np.random.SeedSequence([self._recipe.seed, step, rank]).generate_state(1)[0])


def micro_batches(
    lengths: NDArray[np.int64], recipe: Recipe, *, rank: int, ranks: int
) -> Iterator[NDArray[np.int64]]:
    """This rank's share of rows with these `lengths`, sorted by length. All ranks get as many, some empty."""
    for rows in longest_first(
        lengths, tokens=recipe.micro_batch_tokens, rows=recipe.micro_batch_size, ranks=ranks
    ):
        yield rows[rank::ranks]


@lru_cache(maxsize=1)
def _shuffled(rows: int, seed: int, epoch: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(rows)
