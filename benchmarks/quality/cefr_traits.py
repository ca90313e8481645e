"""A model's traits, strengths and fairness, on essays of ELLIPSE that it has not seen.

python -m benchmarks.quality.cefr_traits ellipse.parquet --model M --features FOLDER

FOLDER keeps the essays' features, in int8. It serves every model that has the same encoder.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
import torch
from scipy.stats import spearmanr

import evtcefr
from benchmarks.markdown import print_table
from benchmarks.quality.shared import command_line, resampled
from evtcefr.metrics.bootstrap import Bootstrap
from evtcefr.metrics.ranks import Scored, gaps_by_subgroup
from evtcefr.model_store.model_folder import load_model
from evtcefr.model_store.model_info import describe_model
from evtcefr.reports.wording import ranged
from evtcefr.storage.locations import locate
from evtcefr.tasks.cefr.pooled import PooledNetwork
from evtcefr.tasks.scale import Floats, slopes_of
from evtcefr.tasks.traits import Trait, leads
from evtcefr.training.feature_cache import FeatureCache

_SUBGROUPS = ("gender", "grade", "race_ethnicity", "SES")


def trait_rows(traits: Sequence[Trait], scores: Floats, rated: Floats) -> Iterator[list[str]]:
    means = np.array([trait.mean for trait in traits])
    found, true = leads(scores, means).T, leads(rated, means).T
    for index, trait in enumerate(traits):
        is_shown = abs(found[index]) >= (trait.margin or np.inf)
        agrees = (found[index] * true[index] > 0)[is_shown]
        yield [
            trait.name,
            f"{np.sqrt(np.mean((scores - rated)[:, index] ** 2)):.3f}",
            f"{np.corrcoef(found[index], true[index])[0, 1]:.2f}",
            f"{is_shown.mean():.0%}",
            f"{agrees.mean():.0%}" if len(agrees) else "–",
        ]


def subgroup_rows(essays: pd.DataFrame, scores: Floats) -> Iterator[list[object]]:
    """What `evtcefr evaluate --by` reports."""
    scored = Scored(essays["Overall"].to_numpy(), scores, None, Bootstrap())
    for column in _SUBGROUPS:
        for each in gaps_by_subgroup(scored, essays[column], len(_SUBGROUPS)):
            figures = (ranged(one.value, one.low, one.high, ".2f") for one in each.metrics.values())
            yield [f"{column}: {each.name}", each.n, *figures, each.verdict]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command_line(__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--features", required=True)
    options = parser.parse_args(arguments)
    essays, cache = pd.read_parquet(options.data), FeatureCache(locate(options.features))
    texts = essays["full_text"].tolist()
    if missing := cache.missing(texts):
        cache.add(missing, evtcefr.load(options.model, "int8").features(missing))
    features, network = cache.read(texts), load_model(describe_model(options.model))[0]
    assert isinstance(network, PooledNetwork)
    assert network.trait_head is not None, "the model has no traits"
    traits = network.traits
    scores = network.trait_head(torch.tensor(features).float()).detach().double().numpy()
    scores = scores.clip([trait.lowest for trait in traits], [trait.highest for trait in traits])
    rated = essays[[trait.name.capitalize() for trait in traits]].to_numpy()
    levels, overall = features @ slopes_of(network.head), essays["Overall"].to_numpy()

    def error(rows: np.ndarray) -> float:
        return float(np.sqrt(np.mean((scores - rated)[rows] ** 2, axis=0)).mean())

    pairs = [
        np.corrcoef(scores[:, one] - scores[:, other], rated[:, one] - rated[:, other])[0, 1]
        for one, other in combinations(range(len(traits)), 2)
    ]
    order = resampled(lambda rows: spearmanr(levels[rows], overall[rows]).statistic, essays["prompt"])
    print_table(
        ["", "Figure"],
        [
            ["ρ of the level with the overall score", order],
            ["Mean RMSE of the traits", resampled(error, essays["prompt"])],
            [
                "r of a difference of two traits",
                f"{np.mean(pairs):.2f}, {min(pairs):.2f} to {max(pairs):.2f}",
            ],
        ],
    )
    print_table(
        ["Trait", "RMSE", "r of its lead", "Shown", "Raters agree"], trait_rows(traits, scores, rated)
    )
    print_table(["Subgroup", "n", "ρ", "Gap", "Verdict"], subgroup_rows(essays, levels))


if __name__ == "__main__":
    main()
