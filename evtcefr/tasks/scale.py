"""An output layer for ordered labels, fitted to a set of ratings in closed form.

The most probable level of a softmax classifier is seldom a rare or an outer one, so its labels bunch in the
middle. Essay scoring has a standard remedy: take a linear score, stretch it to the raters' mean and spread,
and round. All of that fits into the weights of the usual output layer.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import nn

MAX_ROWS = 4096
"""More ratings than this are sampled. Fitting takes time with the cube of their number, and gains little."""

# Penalties to choose from, as shares of the features' total sum of squares.
_PENALTIES = np.logspace(-5, 1, 25)
# What rounding to whole levels adds by itself. It keeps the logits finite after a perfect fit.
_LEAST_VARIANCE = 1 / 12

Floats = NDArray[np.float64]
Levels = NDArray[np.int64] | Floats


@dataclass(frozen=True)
class Scale:
    """A text's score is ``features @ slopes + intercept``, and its level is that score rounded."""

    slopes: Floats
    intercept: float
    errors: Floats
    """Each rated text's score less its level, as far as possible from a fit that did not see the text."""
    is_refitted: bool = False
    """Whether the slopes are new, and not just a multiple of the model's own."""

    @property
    def variance(self) -> float:
        return max(float(np.mean(self.errors**2)), _LEAST_VARIANCE)

    def scores(self, features: Floats) -> Floats:
        return features @ self.slopes + self.intercept

    def layer(self, outputs: int) -> tuple[Floats, Floats]:
        """Weights and biases under which level k has a probability ∝ exp(−(score − k)² / 2σ²)."""
        k, variance = np.arange(outputs), self.variance
        # The square of the score is the same for all levels, and so drops out of the softmax.
        return np.outer(k, self.slopes) / variance, (k * self.intercept - k**2 / 2) / variance

    def probabilities(self, scores: Floats, outputs: int) -> Floats:
        """(n, outputs): what the `layer` gives texts with these scores."""
        from scipy.special import softmax

        return softmax(-((scores[:, None] - np.arange(outputs)) ** 2) / (2 * self.variance), axis=1)

    def write_into(self, layer: "nn.Linear") -> None:
        weight, bias = self.layer(layer.out_features)
        layer.load_state_dict(
            {"weight": layer.weight.new_tensor(weight), "bias": layer.bias.new_tensor(bias)}
        )


def slopes_of(layer: "nn.Linear") -> Floats:
    """The direction in which an output layer's logits tilt towards the higher levels."""
    return tilt(layer.weight.detach().cpu().double().numpy().T)


def tilt(logits: Floats) -> Floats:
    """How far each row of `logits` (n, outputs) rises towards the higher levels."""
    k = np.arange(logits.shape[1])
    return logits @ (k - k.mean())


def moved(features: Floats, levels: Levels, slopes: Floats) -> Scale:
    """The score that has these `slopes`, at the raters' mean and spread."""
    return stretched(features, levels, slopes, features @ slopes)


def fit_scale(features: Floats, levels: Levels, slopes: Floats) -> Scale:
    """Move the score that has these `slopes` to the raters' `levels`, and correct it if that clearly helps.

    The correction is a ridge regression on what the score leaves unexplained. It is kept if it lowers the
    leave-one-out squared error by more than a standard error, which few ratings seldom show.
    """
    from sklearn.linear_model import LinearRegression

    own = features @ slopes
    plain = moved(features, levels, slopes)
    line = LinearRegression().fit(own[:, None], levels)
    explained = line.predict(own[:, None])
    correction, left_out = ridge(features, levels - explained)
    refitted = stretched(features, levels, line.coef_ * slopes + correction, explained + left_out)
    gains = plain.errors**2 - refitted.errors**2
    is_better = gains.mean() > gains.std() / np.sqrt(len(gains))
    return replace(refitted, is_refitted=True) if is_better else plain


def stretched(features: Floats, levels: Levels, slopes: Floats, left_out: Floats) -> Scale:
    """The score with these `slopes`, at the raters' mean and standard deviation.

    `left_out` are the rated texts' scores from fits that did not see them, which vary as new texts' will.
    """
    stretch = levels.std() / left_out.std() if np.ptp(left_out) > 1e-9 else 0.0
    errors = levels.mean() + stretch * (left_out - left_out.mean()) - levels
    return Scale(stretch * slopes, levels.mean() - stretch * features.mean(axis=0) @ slopes, errors)


def ridge(features: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Slopes and leave-one-out predictions, at the penalty that makes those best. The intercept is free.

    `targets` (n, T) share one penalty, and give slopes (T, F).
    """
    from sklearn.linear_model import RidgeCV

    total = len(features) * features.var(axis=0).sum()
    if not total:
        return np.zeros((*targets.shape[1:], features.shape[1])), np.zeros_like(targets) + targets.mean(
            axis=0
        )
    penalties = _PENALTIES * total
    # scikit-learn's default for more rows than features would pay a large matrix product for each penalty.
    mode = "svd" if len(features) > features.shape[1] else "eigen"
    # Given a scorer, it keeps the predictions, and not just their errors.
    fitted = RidgeCV(penalties, scoring="neg_mean_squared_error", gcv_mode=mode, store_cv_results=True).fit(
        features, targets
    )
    return fitted.coef_, fitted.cv_results_[..., np.argmax(penalties == fitted.alpha_)]
