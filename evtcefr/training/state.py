"""Where a run stands. Early stopping and the best epochs follow from its history."""

from dataclasses import dataclass, field
from math import inf

from evtcefr.training.recipe import Recipe


@dataclass(frozen=True)
class Epoch:
    number: int
    """From 1."""
    step: int
    loss: float
    """The mean over the epoch's steps, without the adversarial part."""
    validation_rows: int
    metrics: dict[str, float | None]


@dataclass
class State:
    step: int = 0
    """How many steps are done."""
    loss_sum: float = 0.0
    """Over the current epoch's steps so far."""
    loss_scale: float = 2.0**16
    """Used in fp16 only."""
    history: list[Epoch] = field(default_factory=list)

    def best_epochs(self, recipe: Recipe) -> list[int]:
        """The numbers of the `average_best` best epochs, best first. Among equals the later wins."""
        ranked = sorted(self.history, key=lambda epoch: (_score(epoch, recipe), epoch.number), reverse=True)
        return [epoch.number for epoch in ranked[: recipe.average_best]]

    def is_finished(self, recipe: Recipe) -> bool:
        """Whether all epochs are done, or the last `patience` of them brought nothing better."""
        if not self.history:
            return False
        first_best = max(self.history, key=lambda epoch: _score(epoch, recipe))
        since_best = len(self.history) - max(first_best.number, recipe.head_only_epochs)
        return len(self.history) >= recipe.epochs or since_best >= (recipe.patience or inf)


def _score(epoch: Epoch, recipe: Recipe) -> float:
    value = epoch.metrics[recipe.monitor]
    return -inf if value is None else value
