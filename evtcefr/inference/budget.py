"""How many tokens go into a batch."""

import logging
from dataclasses import dataclass

log = logging.getLogger(__name__)

# A CPU is fastest while a batch's activations stay in its cache; a GPU needs far more work at once.
BATCH_TOKENS = {"cpu": 1024, "cuda": 32_768}


@dataclass
class TokenBudget:
    """It halves when memory runs out. Another process may have held that memory, so it grows back later."""

    most: int
    halvings: int = 0
    patience: int = 32
    """How many batches must succeed before a larger one is tried. Each failure doubles it."""
    succeeded: int = 0

    @property
    def tokens(self) -> int:
        return max(self.most >> self.halvings, 1)

    def ran_out(self, tokens: int) -> None:
        if tokens == self.tokens:  # else another thread has halved it already
            self.halvings, self.patience, self.succeeded = (
                self.halvings + 1,
                min(2 * self.patience, 1 << 14),
                0,
            )
            log.warning("Out of GPU memory. Going on with batches of %d tokens.", self.tokens)

    def ran(self, batches: int) -> None:
        self.succeeded += batches
        if self.halvings and self.succeeded >= self.patience:
            self.halvings, self.succeeded = self.halvings - 1, 0
