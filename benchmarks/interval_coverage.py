"""How often do the 95% intervals hold the truth? A simulation in which the truth is known.

    python -m benchmarks.interval_coverage

Levels are drawn with fixed shares. Each group has its own chance, from Beta(2, 1), that a prediction copies
the reference; any other prediction is drawn afresh. So rows of one group are right or wrong together.
"""

import argparse

import numpy as np

from evtcefr.metrics import statistics as s
from evtcefr.metrics.bootstrap import Bootstrap, View, estimate
from evtcefr.metrics.tally import Tally

SHARES = np.array([0.1, 0.2, 0.25, 0.25, 0.12, 0.08])
COPIED = 2 / 3
# Any weighted κ of this process is the chance of copying.
TRUTH = {
    s.kappa: COPIED,
    s.qwk: COPIED,
    s.accuracy: COPIED + (1 - COPIED) * float(SHARES @ SHARES),
    s.macro_f1: COPIED + (1 - COPIED) * float(SHARES.mean()),
}
DESIGNS = ((100, 1), (300, 1), (1295, 1), (10, 12), (20, 12), (50, 12), (200, 12))


def coverage(*, groups: int, size: int, by_group: bool, studies: int, resamples: int) -> dict[str, float]:
    """For each statistic, the share of `studies`, each of `groups` × `size` rows, whose interval is right."""
    rng, group = np.random.default_rng(0), np.repeat(np.arange(groups), size)
    covered = dict.fromkeys(TRUTH, 0)
    for study in range(studies):
        reference, afresh = rng.choice(len(SHARES), size=(2, len(group)), p=SHARES)
        predicted = np.where(rng.random(len(group)) < rng.beta(2, 1, size=groups)[group], reference, afresh)
        tally = Tally((reference, predicted), (len(SHARES),) * 2, group if by_group else None)
        (found,) = estimate(tally, {"": View(list(TRUTH))}, Bootstrap(resamples, seed=study))[""]
        for statistic, truth in TRUTH.items():
            interval = found.metrics[statistic.name]
            covered[statistic] += interval.low is not None and interval.low <= truth <= (interval.high or 0)
    return {statistic.name: hits / studies for statistic, hits in covered.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--resamples", type=int, default=2000)
    options = vars(parser.parse_args())
    for groups, size in DESIGNS:
        for by_group in (False, True) if size > 1 else (False,):
            found = coverage(groups=groups, size=size, by_group=by_group, **options)
            shares = "  ".join(f"{name} {share:.3f}" for name, share in found.items())
            print(
                f"{groups:>5} × {size:<2} resampling {'groups' if by_group else 'rows':<6}  {shares}",
                flush=True,
            )


if __name__ == "__main__":
    main()
