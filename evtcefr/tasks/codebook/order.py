"""Whether labels are the steps of a scale, by their names."""

import re
from collections.abc import Sequence

from evtcefr.tasks.codebook.book import label_key

_FEWEST_LEVELS = 3
# From the lowest step to the highest. Names that are joined by a slash take the same step.
_SCALES = (
    "none/no/absent/zero, very low/minimal, low/lower/mild/slight, mid/med/medium/middle/moderate/average, "
    "high/higher/severe, very high/extreme",
    "none/absent, very weak, weak, medium/moderate, strong, very strong",
    "very poor/very bad, poor/bad/weak, fair/average/ok/okay/adequate/satisfactory, good, very good, "
    "excellent",
    "very negative, negative, neutral, positive, very positive",
    "very easy, easy, medium/moderate, hard/difficult, very hard/very difficult",
    "never, rarely/seldom, occasionally, sometimes, often/frequently, very often/usually, always",
    "strongly disagree, disagree, somewhat disagree, neutral/neither/neither agree nor disagree, "
    "somewhat agree, agree, strongly agree",
    "novice/beginner, basic/elementary, intermediate, proficient, advanced, expert",
    "small/short, medium, large/long",
    "a1, a2, b1, b2, c1, c2",
)
_NUMBERED_STEP = re.compile(r"(?:level|stage|grade|band|score|step) (\d{1,3})")


def obvious_order(labels: Sequence[str]) -> list[str] | None:
    """The labels from the lowest to the highest, if they are numbers or the usual names of steps."""
    if len(labels) < _FEWEST_LEVELS:
        return None
    keys = [label_key(label) for label in labels]
    words = [re.sub(r"[\s_-]+", " ", str(key)) for key in keys]
    readings: list[Sequence[float | None]] = [
        [key if isinstance(key, float) else None for key in keys],
        [int(step[1]) if (step := _NUMBERED_STEP.fullmatch(each)) else None for each in words],
        *([_steps(scale).get(each) for each in words] for scale in _SCALES),
    ]
    for places in readings:
        by_place = {place: label for place, label in zip(places, labels, strict=True) if place is not None}
        if len(by_place) == len(labels):
            return [by_place[place] for place in sorted(by_place)]
    return None


def _steps(scale: str) -> dict[str, int]:
    return {name: place for place, step in enumerate(scale.split(", ")) for name in step.split("/")}
