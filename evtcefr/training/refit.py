"""The recipe setting ``regression_head``: end training by fitting the output layer as `adapt` does."""

from collections.abc import Callable

import numpy as np

from evtcefr.tasks import scale, task_named
from evtcefr.tasks.network import Network
from evtcefr.training.data.token_table import TokenRows
from evtcefr.training.events import Event, Refitting
from evtcefr.training.loop.scoring import features_of
from evtcefr.training.recipe import Recipe


def refit_output_layer(
    network: Network, recipe: Recipe, training: TokenRows, report: Callable[[Event], None]
) -> None:
    rows = training.sample(scale.MAX_ROWS, seed=recipe.seed)
    report(Refitting(len(rows)))
    layer = network.output_layer(len(task_named(recipe.task).outputs))
    features, slopes = features_of(network, recipe, rows).astype(np.float64), scale.slopes_of(layer)
    short = np.flatnonzero(rows.lengths < recipe.max_tokens)[: recipe.repeated_rows]
    if len(short):
        repeated = rows.take(short).repeated(3, max_tokens=recipe.max_tokens)
        shift = (features_of(network, recipe, repeated) - features[short]).mean(axis=0)
        features, slopes = scale.without_direction(features, shift), scale.without_direction(slopes, shift)
    scale.fit_scale(features, rows.labels, slopes).write_into(layer)
