"""The joint loss against weighted cross-entropy alone, over three seeds, on a corpus with a split column.

    python -m benchmarks.quality.cefr_loss cefr_sp.parquet --out FOLDER [--set KEY=VALUE]...

A seed's two runs have the same rows, order, first weights and dropout.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import evtcefr
from benchmarks.markdown import print_table
from benchmarks.quality.shared import Rows, command_line, on_rows, resampled, written
from evtcefr.cluster import ray_session
from evtcefr.metrics import statistics
from evtcefr.storage.locations import locate
from evtcefr.tasks import CEFR
from evtcefr.training.recipe import parse_settings

RECIPES, SEEDS = ("cefr", "cefr-wce"), (1, 2, 3)


def row(statistic: statistics.Statistic, tests: dict[str, list[pd.DataFrame]]) -> list[str]:
    figures = {
        recipe: [on_rows(statistic, CEFR, test["label"], test["cefr_label"]) for test in by_seed]
        for recipe, by_seed in tests.items()
    }

    def mean(recipe: str, rows: Rows) -> float:
        return float(np.mean([figure(rows) for figure in figures[recipe]]))

    texts = np.arange(len(tests["cefr"][0]))
    gains = [joint(texts) - plain(texts) for joint, plain in zip(*figures.values(), strict=True)]
    low, high = stats.ttest_1samp(gains, 0).confidence_interval()
    return [
        statistic.name,
        *(resampled(partial(mean, recipe), texts) for recipe in RECIPES),
        resampled(lambda rows: mean("cefr", rows) - mean("cefr-wce", rows), texts),
        written({"value": np.mean(gains), "low": low, "high": high}),
    ]


def main(arguments: Sequence[str] | None = None) -> None:
    options = command_line(__doc__, trains=True).parse_args(arguments)

    def tested(recipe: str, seed: int) -> pd.DataFrame:
        run, settings = options.out / f"{recipe}-{seed}", parse_settings([*options.settings, f"seed={seed}"])
        evtcefr.train(recipe, out=run, data=options.data, settings=settings, resume=True)
        return pd.read_csv(run / "evaluation" / "predictions.csv")

    with ray_session(log_file=locate(options.out / "ray.log")):
        tests = {recipe: [tested(recipe, seed) for seed in SEEDS] for recipe in RECIPES}
    print_table(
        ["Mean of the seeds", "Joint", "λ = 0", "Difference, over texts", "Difference, over seeds"],
        (row(each, tests) for each in (statistics.qwk, statistics.mae, statistics.accuracy)),
    )


if __name__ == "__main__":
    main()
