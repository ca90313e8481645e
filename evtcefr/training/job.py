"""What a worker is told."""

from dataclasses import dataclass, field

from evtcefr.front_end import FrontEnd, current_front_end
from evtcefr.training.recipe import Recipe
from evtcefr.training.run_folder import RunFolder


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    run: RunFolder
    max_steps: int | None
    front_end: FrontEnd = field(default_factory=current_front_end)
