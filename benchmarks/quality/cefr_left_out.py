"""How a ridge recipe does on each corpus with levels, when that corpus is left out of the fit.

python -m benchmarks.quality.cefr_left_out RUN
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score

from benchmarks.markdown import print_table
from benchmarks.quality.shared import Rows, command_line, resampled
from evtcefr.analysis.calibrate.fitting import fit_calibration
from evtcefr.metrics.confusion import Confusion
from evtcefr.metrics.statistics import qwk
from evtcefr.tasks import CEFR
from evtcefr.tasks.cefr.levels import level_at
from evtcefr.tasks.scale import Floats, Scale, moved

_COVERAGE, _RATINGS, _DRAWS = 0.8, 48, 200
# A level with fewer texts counts as if it had this many, so that a handful cannot decide a figure.
_FEWEST_OF_A_LEVEL = 15


def agreement(own: pd.DataFrame) -> dict[str, str]:
    scores, ratings = own["score"].to_numpy(), own["rating"].to_numpy()
    levels, given = level_at(ratings), level_at(scores)
    weights = 1 / np.maximum(np.bincount(levels)[levels], _FEWEST_OF_A_LEVEL)
    even = cohen_kappa_score(levels, given, labels=range(6), weights="quadratic", sample_weight=weights)
    texts = range(len(own))
    return {
        "Texts": f"{len(own):,}",
        "Spearman's ρ": resampled(lambda rows: spearmanr(scores[rows], ratings[rows]).statistic, texts),
        "QWK": resampled(lambda rows: _qwk(levels[rows], given[rows]), texts),
        "QWK, each level counting alike": f"{even:.3f}",
        "Mean error, in levels": f"{np.mean(given - levels):+.2f}",
        "Within one level": f"{np.mean(abs(given - levels) <= 1):.0%}",
        f"QWK after adapt, from {_RATINGS} ratings": f"{_adapted(scores, levels):.3f}",
    }


def calibration(own: pd.DataFrame, others: pd.DataFrame) -> dict[str, str]:
    """The spread and the ranges are fitted to the `others` alone, each corpus counting alike."""
    others = others.groupby("corpus").sample(len(others), replace=True, random_state=42)
    known, levels = level_at(others["rating"]), level_at(own["rating"])
    scale = Scale(np.ones(1), 0, others["score"].to_numpy() - known)
    fitted = fit_calibration(CEFR, scale.probabilities(others["score"].to_numpy(), 6), known, _COVERAGE)
    probabilities = scale.probabilities(own["score"].to_numpy(), 6)
    given = probabilities.argmax(axis=1)
    sets, is_close = fitted.sets(CEFR, probabilities, given), CEFR.are_close_calls(probabilities)
    is_wrong = given != levels
    return {
        "The same level": f"{1 - is_wrong.mean():.0%}",
        "Mean confidence": f"{fitted.scaled(CEFR, probabilities).max(axis=1).mean():.0%}",
        "The range holds the level": f"{sets[np.arange(len(own)), levels].mean():.0%}",
        "Levels in a range": f"{sets.sum(axis=1).mean():.1f}",
        "Wrong, of close calls": f"{is_wrong[is_close].mean():.0%}",
        "Wrong, of the others": f"{is_wrong[~is_close].mean():.0%}",
    }


def _qwk(levels: Rows, given: Rows) -> float:
    return float(qwk(Confusion.of(levels, given, len(CEFR.labels))))


def _adapted(scores: Floats, levels: Rows) -> float:
    """The mean over random choices of the rated texts, each judged on the others."""
    rng, found = np.random.default_rng(42), []
    for _ in range(_DRAWS):
        rated, others = np.split(rng.permutation(len(scores)), [_RATINGS])
        scale = moved(scores[rated, None], levels[rated], np.ones(1))
        found.append(_qwk(levels[others], level_at(scale.scores(scores[others, None]))))
    return float(np.mean(found))


def main(arguments: Sequence[str] | None = None) -> None:
    run = command_line(__doc__).parse_args(arguments).data
    frame = pd.read_csv(run / "out_of_fold.csv")
    with_levels = pd.read_csv(run / "evaluation" / "predictions.csv")["corpus"].unique()
    frame = frame[frame["corpus"].isin(with_levels)]
    figures = {
        str(name): agreement(own) | calibration(own, frame[frame["corpus"] != name])
        for name, own in frame.groupby("corpus", sort=False)
    }
    print_table(["", *figures], pd.DataFrame(figures).reset_index().to_numpy().tolist())


if __name__ == "__main__":
    main()
