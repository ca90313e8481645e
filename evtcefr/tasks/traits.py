"""A model's further outputs, each on its own rubric's scale. Nothing here imports torch."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

RELIABLE_SHARE = 0.8
"""A trait is called a strength or a weakness only where raters leant the same way at least this often."""
_FEWEST_TO_JUDGE = 50


@dataclass(frozen=True)
class Trait:
    """A model's config.json describes each of its traits so."""

    name: str
    lowest: float
    highest: float
    mean: float
    """Of the ratings that it was learnt from."""
    margin: float | None = None
    """The least of its `leads` that raters bear out. None if even the largest are unreliable."""


def trait_name(column: str) -> str:
    """What the trait that is learnt from `column` is called, in columns and replies."""
    return re.sub(r"[\W_]+", "_", column.casefold()).strip("_")


def leads(scores: Floats, means: Floats) -> Floats:
    """(n, traits): how far each trait stands above a text's other traits, beyond what is usual for it."""
    centred = scores - means
    return centred - centred.mean(axis=1, keepdims=True)


def reliable_margin(predicted: Floats, rated: Floats) -> float | None:
    """From one trait's `leads`: those that a fit `predicted` for texts it had not seen, and the raters'.

    A standard error is taken off each share, since the best of many margins looks better than it is.
    """
    order = np.argsort(-abs(predicted))
    texts = np.arange(1, len(order) + 1)
    shares = np.cumsum(predicted[order] * rated[order] > 0) / texts
    assured = shares - np.sqrt(shares * (1 - shares) / texts)
    reliable = np.flatnonzero((assured >= RELIABLE_SHARE) & (texts >= _FEWEST_TO_JUDGE))
    return float(abs(predicted[order[reliable[-1]]])) if len(reliable) else None


def strengths_and_weaknesses(
    traits: Sequence[Trait], scores: Mapping[str, float]
) -> tuple[list[str], list[str]]:
    """The names of the traits in which one text reliably stands above, and below, its others."""
    own = np.array([[scores[trait.name] for trait in traits]])
    found = leads(own, np.array([trait.mean for trait in traits]))[0]
    clear = {
        trait.name: lead
        for trait, lead in zip(traits, found, strict=True)
        if trait.margin is not None and abs(lead) >= trait.margin
    }
    return [name for name in clear if clear[name] > 0], [name for name in clear if clear[name] < 0]
