"""How often an audit's 95% intervals hold a label's true share, for a model that errs as the EVT card's does.

python -m benchmarks.audit_coverage [--corpus N] [--repeats N] [--groups N]
"""

import argparse
from collections import defaultdict

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from benchmarks.card import MATRIX
from evtcefr.analysis.audit.shares import FEWEST_IN_A_GROUP, Audited, Groups, difference_table, group_table
from evtcefr.metrics.bootstrap import Estimate
from evtcefr.metrics.ppi import corrected_share, sample_share
from evtcefr.tasks import EVT


def simulate_audits(
    matrix: NDArray[np.int64], *, corpus: int, sample: int, repeats: int, is_finite: bool = False
) -> dict[str, NDArray[np.float64]]:
    """For each label, each estimate's coverage and mean width. Every repeat has a new corpus and sample."""
    rng, labels, found = np.random.default_rng(42), len(matrix), defaultdict(list)
    for _ in range(repeats):
        coder, model = np.divmod(rng.choice(matrix.size, corpus, p=matrix.ravel() / matrix.sum()), labels)
        for label in range(labels):
            by_coder, by_model = coder == label, model == label
            counted = by_model.mean()
            reach = 1.96 * np.sqrt(counted * (1 - counted) / corpus)
            estimates = {
                "corrected": corrected_share(
                    by_coder[:sample], by_model[:sample], by_model[sample:], is_finite=is_finite
                ),
                "sample": sample_share(by_coder[:sample]),
                "raw": Estimate(counted, counted - reach, counted + reach),
            }
            for name, each in estimates.items():
                assert each.low is not None
                assert each.high is not None
                found[name].append(each.low <= by_coder.mean() <= each.high)
                found[f"{name}_width"].append(each.high - each.low)
    return {name: np.reshape(values, (repeats, labels)).mean(axis=0) for name, values in found.items()}


def simulate_groups(
    matrix: NDArray[np.int64], *, groups: int, coded: int, repeats: int, are_alike: bool = False
) -> dict[str, NDArray[np.float64]]:
    """The same for groups of 1,000 rows with about `coded` of each in the sample, and for their differences.

    From the first group to the last, the model's errors triple and, unless they `are_alike`, the shares tilt.
    "found" is how often any difference is called beyond chance.
    """
    rng, labels, found = np.random.default_rng(42), len(matrix), defaultdict(list)
    cells = []
    for place in np.linspace(0, 1, groups):
        answers = np.where(np.eye(labels), matrix, matrix * (0.5 + place))
        shares = matrix.sum(axis=1) * np.exp(0 if are_alike else (place - 0.5) * np.linspace(-1, 1, labels))
        cells.append(answers / answers.sum(axis=1, keepdims=True) * shares[:, None] / shares.sum())
    truth = np.sum(cells, axis=2)
    first, second = np.triu_indices(groups, 1)
    named = Groups("group", np.repeat(np.arange(groups), 1000), list(map(str, range(groups))))
    for _ in range(repeats):
        drawn = np.concatenate([rng.choice(matrix.size, 1000, p=each.ravel()) for each in cells])
        coder, model = np.divmod(drawn, labels)
        members = rng.choice(len(drawn), groups * coded, replace=False)
        if np.bincount(named.numbers[members], minlength=groups).min() < FEWEST_IN_A_GROUP:
            continue
        table = group_table(EVT, Audited(model, members, coder[members], members[:0]), named, is_finite=False)
        differences = difference_table(EVT, table)
        found["shares"].append(_holds(table, truth).mean(axis=0))
        found["differences"].append(_holds(differences, (truth[second] - truth[first]).T).mean(axis=1))
        found["found"].append(differences["beyond_chance"].to_numpy().any())
    return {name: np.mean(values, axis=0) for name, values in found.items()}


def _holds(table: pa.Table, truth: NDArray[np.float64]) -> NDArray[np.bool_]:
    low, high = (table[name].to_numpy().reshape(truth.shape) for name in ("low", "high"))
    return (low <= truth) & (truth <= high)


def _print_groups(groups: int, repeats: int) -> None:
    print("| Coded in a group | Shares | Differences | False alarms |\n|--:|--:|--:|--:|")
    for coded in (15, 50, 200):
        found = simulate_groups(MATRIX, groups=groups, coded=coded, repeats=repeats)
        alike = simulate_groups(MATRIX, groups=groups, coded=coded, repeats=repeats, are_alike=True)
        spans = (f"{found[name].min():.3f}–{found[name].max():.3f}" for name in ("shares", "differences"))
        print(f"| {coded} | {' | '.join(spans)} | {alike['found']:.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--corpus", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=2000)
    parser.add_argument("--finite", action="store_true", help="with the finite-population correction")
    parser.add_argument("--groups", type=int, help="for this many groups, and their differences")
    options = parser.parse_args()
    if options.groups:
        _print_groups(options.groups, options.repeats)
        return
    print("| Coded | Corrected | Sample alone | Raw count | Relative width |\n|--:|--:|--:|--:|--:|")
    for sample in (each for each in (50, 200, 1000) if each < options.corpus):
        found = simulate_audits(
            MATRIX, corpus=options.corpus, sample=sample, repeats=options.repeats, is_finite=options.finite
        )
        spans = (
            f"{found[name].min():.3f}–{found[name].max():.3f}" for name in ("corrected", "sample", "raw")
        )
        width = (found["corrected_width"] / found["sample_width"]).mean()
        print(f"| {sample:,} | {' | '.join(spans)} | {width:.0%} |")


if __name__ == "__main__":
    main()
