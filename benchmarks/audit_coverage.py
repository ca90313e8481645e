"""How often an audit's 95% intervals hold a label's true share, for a model that errs as the EVT card's does.

python -m benchmarks.audit_coverage [--corpus N] [--repeats N]
"""

import argparse
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from benchmarks.card import MATRIX
from evtcefr.metrics.bootstrap import Estimate
from evtcefr.metrics.ppi import corrected_share, sample_share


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--corpus", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=2000)
    parser.add_argument("--finite", action="store_true", help="with the finite-population correction")
    options = parser.parse_args()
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
