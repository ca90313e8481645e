"""An output layer for ordered labels, fitted in closed form.

The most probable level of a softmax classifier is seldom a rare or an outer one, so its labels bunch in the
middle. Essay scoring has a standard remedy: regress the level on the features, stretch the scores to the
raters' mean and spread, and round. All of that fits into the weights of the usual output layer.
"""

import numpy as np
from numpy.typing import NDArray
from torch import nn

from evtcefr.errors import UserError
from evtcefr.tasks.network import Network

MAX_ROWS = 4096

# Penalties to choose from, as shares of the features' total sum of squares.
_PENALTIES = np.logspace(-5, 1, 25)
# What rounding to whole levels adds by itself. It keeps the logits finite after a perfect fit.
_LEAST_VARIANCE = 1 / 12

Floats = NDArray[np.float64]


def output_layer(network: Network, outputs: int) -> nn.Linear:
    """The layer that makes the logits."""
    *_, last = (module for module in network.modules() if isinstance(module, nn.Linear))
    if last.out_features != outputs or last.bias is None:
        kind = network.encoder.config.model_type
        raise UserError(f"regression_head cannot be used with a {kind} encoder. Choose another.")
    return last


def ordinal_layer(features: Floats, levels: NDArray[np.int64], outputs: int) -> tuple[Floats, Floats]:
    """Weights (outputs, H) and biases under which level k has a probability ∝ exp(−(score − k)² / 2σ²).

    The score's spread and its error σ are measured on leave-one-out predictions, as new texts will have them.
    """
    slopes, left_out = ridge(features, levels.astype(np.float64))
    mean = levels.mean()
    stretch = levels.std() / left_out.std() if left_out.std() else 0.0
    variance = max(np.mean((mean + stretch * (left_out - mean) - levels) ** 2), _LEAST_VARIANCE)
    slopes *= stretch
    intercept = mean - features.mean(axis=0) @ slopes
    # The square of the score is the same for all levels, and so drops out of the softmax.
    k = np.arange(outputs)
    return np.outer(k, slopes) / variance, (k * intercept - k**2 / 2) / variance


def without_direction(features: Floats, direction: Floats) -> Floats:
    """A layer that is fitted to these features gives `direction` no weight, since ridge never sees it."""
    return features - np.outer(features @ direction, direction) / (direction @ direction or 1.0)


def ridge(features: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Slopes and leave-one-out predictions, at the penalty that makes those best. The intercept is free."""
    left, singular, right = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)
    centred = targets - targets.mean()
    projected = left.T @ centred
    penalties = _PENALTIES[:, None] * (singular @ singular or 1.0)
    kept = singular**2 / (singular**2 + penalties)
    leverage = kept @ left.T**2 + 1 / len(targets)
    errors = (centred - (kept * projected) @ left.T) / (1 - leverage)
    best = np.square(errors).sum(axis=1).argmin()
    return (projected * singular / (singular**2 + penalties[best])) @ right, targets - errors[best]
