"""What a worker is told."""

from dataclasses import dataclass, field

from evtcefr.front_end import FrontEnd, current_front_end
from evtcefr.training.feature_cache import FeatureCache
from evtcefr.training.recipe import Recipe
from evtcefr.training.run_folder import RunFolder


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    run: RunFolder
    max_steps: int | None
    front_end: FrontEnd = field(default_factory=current_front_end)


@dataclass(frozen=True)
class FeatureJob:
    """Read the run's `texts_to_read` with its initial model, into the cache."""

    run: RunFolder
    cache: FeatureCache
    precision: str
    front_end: FrontEnd = field(default_factory=current_front_end)
