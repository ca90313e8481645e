"""The outputs beside the level: traits, and how much of a text is padding."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from evtcefr.errors import UserError
from evtcefr.tasks.cefr.decoys import nonsense, padded
from evtcefr.tasks.scale import Floats, ridge
from evtcefr.tasks.traits import Trait, leads, reliable_margin
from evtcefr.training.recipe import RidgeRecipe
from evtcefr.training.ridge.corpus import FEWEST_ROWS, Corpora, Rows

# Nonsense has much in common with a beginner's errors, which must not be flagged.
_PADDING_IN_NONSENSE = 0.3
_HONEST_TEXTS = 1000


@dataclass(frozen=True)
class Linear:
    weight: Floats
    """(outputs, features)"""
    bias: Floats

    def __call__(self, features: Floats) -> Floats:
        return features @ self.weight.T + self.bias


def fit_traits(ratings: Mapping[str, Floats], features: Floats, rows: Rows) -> tuple[list[Trait], Linear]:
    """From those of `rows` that have every trait. With one penalty, differences are fitted too."""
    targets = np.column_stack(list(ratings.values()))
    rows = rows[np.isfinite(targets[rows]).all(axis=1)]
    if len(rows) < FEWEST_ROWS:
        raise UserError(
            f"Traits need {FEWEST_ROWS} texts that have a rating for all of them, and there are {len(rows)}."
        )
    targets = targets[rows]
    layer, left_out = _fitted(features[rows], targets)
    means = targets.mean(axis=0)
    predicted, rated = leads(left_out, means), leads(targets, means)
    traits = [
        Trait(
            name,
            lowest=float(targets[:, index].min()),
            highest=float(targets[:, index].max()),
            mean=float(means[index]),
            margin=reliable_margin(predicted[:, index], rated[:, index]),
        )
        for index, name in enumerate(ratings)
    ]
    return traits, layer


def decoys_for(corpora: Corpora, recipe: RidgeRecipe) -> list[tuple[str, float]]:
    """Texts that are made from the training rows with levels, each with the share of it that is padding."""
    if not recipe.decoys:
        return []
    texts = corpora.examples.data.texts
    honest = [texts[row] for corpus in corpora.with_levels or corpora.each for row in corpus.rows]
    senseless = nonsense(honest, recipe.decoys // 4, np.random.default_rng(recipe.seed))
    dressed = padded(honest, recipe.decoys - len(senseless), np.random.default_rng(recipe.seed + 1))
    return [*((text, _PADDING_IN_NONSENSE) for text in senseless), *dressed]


def fit_padding(honest: Floats, decoys: Floats, shares: Floats, seed: int) -> Linear:
    """Features are means over tokens, so a fit to a text's share of padding also scores each token."""
    sample = np.random.default_rng(seed).permutation(honest)[:_HONEST_TEXTS]
    features, targets = np.concatenate([sample, decoys]), np.append(np.zeros(len(sample)), shares)
    is_read = np.isfinite(features[:, 0])
    return _fitted(features[is_read, :-1], targets[is_read, None])[0]


def _fitted(features: Floats, targets: Floats) -> tuple[Linear, Floats]:
    slopes, left_out = ridge(features, targets)
    weight = slopes.reshape(targets.shape[1], -1)
    return Linear(weight, targets.mean(axis=0) - weight @ features.mean(axis=0)), left_out.reshape(
        targets.shape
    )
