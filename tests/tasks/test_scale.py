import numpy as np
import pytest
import torch
from scipy.special import softmax
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from evtcefr.tasks import scale

WIDTH = 40
TRUE_SLOPES = np.linspace(-0.5, 0.5, WIDTH)
UNRELATED_SLOPES = np.ones(WIDTH)


def rated(count, rng):
    """Features and levels that both follow a hidden ability, so loosely that they correlate at about .8."""
    ability = rng.normal(2.4, 1, count)
    features = np.outer(ability, TRUE_SLOPES) + rng.normal(3, 1, (count, WIDTH))
    return features, np.clip(np.round(ability + rng.normal(0, 0.35, count)), 0, 5).astype(np.int64)


def logits(fitted, features):
    weight, bias = fitted.layer(6)
    return features @ weight.T + bias


@pytest.mark.parametrize("rows", [20, 90])
def test_the_ridges_predictions_are_those_of_fits_without_each_row(rows):
    features, levels = rated(rows, np.random.default_rng(rows))
    slopes, left_out = scale.ridge(features, levels.astype(float))
    centred = features - features.mean(axis=0)
    penalty = (centred.T @ (levels - centred @ slopes)) @ slopes / (slopes @ slopes)  # the normal equations
    assert left_out == pytest.approx(cross_val_predict(Ridge(penalty), features, levels, cv=LeaveOneOut()))


@pytest.mark.parametrize("slopes", [TRUE_SLOPES, UNRELATED_SLOPES], ids=["a good model", "a useless one"])
@pytest.mark.parametrize("seed", range(3))
def test_new_texts_get_levels_with_the_raters_mean_and_spread_and_fair_confidences(seed, slopes):
    rng = np.random.default_rng(seed)
    fitted = scale.fit_scale(*rated(2000, rng), slopes)
    assert fitted.is_refitted == (slopes is UNRELATED_SLOPES)
    features, levels = rated(20_000, rng)
    probabilities = softmax(logits(fitted, features), axis=1)
    given = probabilities.argmax(axis=1)
    assert given.tolist() == fitted.scores(features).round().clip(0, 5).tolist()
    assert given.mean() == pytest.approx(levels.mean(), abs=0.06)
    assert given.std() == pytest.approx(levels.std(), abs=0.06)
    assert np.corrcoef(given, levels)[0, 1] > 0.72
    assert probabilities.max(axis=1).mean() == pytest.approx((given == levels).mean(), abs=0.04)


def test_a_fair_model_is_mostly_just_moved_by_few_ratings_and_corrected_by_many():
    fair = TRUE_SLOPES + np.random.default_rng(0).normal(0, 0.25, WIDTH)

    def share_refitted(count):
        fits = (scale.fit_scale(*rated(count, np.random.default_rng(seed)), fair) for seed in range(20))
        return np.mean([each.is_refitted for each in fits])

    assert share_refitted(30) <= 0.35
    assert share_refitted(600) == 1


@pytest.mark.parametrize(
    ("features", "levels", "expected"),
    [
        (np.ones((6, 3)), [1, 1, 2, 2, 3, 3], [2] * 6),
        (np.eye(4), [3, 3, 3, 3], [3] * 4),
        (np.arange(6.0)[:, None], range(6), range(6)),
    ],
    ids=["no signal", "one level", "a perfect fit"],
)
def test_degenerate_data_gives_finite_weights(features, levels, expected):
    found = logits(scale.fit_scale(features, np.array(levels), np.ones(features.shape[1])), features)
    assert np.abs(found).max() < 200
    assert found.argmax(axis=1).tolist() == list(expected)


def test_a_layer_gives_back_the_direction_of_the_scale_that_was_written_into_it():
    layer = torch.nn.Linear(WIDTH, 6)
    scale.fit_scale(*rated(50, np.random.default_rng(0)), TRUE_SLOPES).write_into(layer)
    assert np.corrcoef(scale.slopes_of(layer), TRUE_SLOPES)[0, 1] == pytest.approx(1)
