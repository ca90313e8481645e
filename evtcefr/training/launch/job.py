"""What a worker is told."""

from dataclasses import dataclass

from evtcefr.training.recipe import Recipe
from evtcefr.training.run_folder import RunFolder


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    run: RunFolder
    max_steps: int | None
