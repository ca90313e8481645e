"""Time and peak memory for every interval of an evaluation, at 10,000 resamples.

    python -m benchmarks.intervals [--scipy] [--groups]

That is all overall, per-label, scenario, calibration and threshold figures, for simulated predictions.
"""

import argparse
import resource
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from evtcefr.metrics.agreement import agreement
from evtcefr.metrics.confusion import Floats
from evtcefr.metrics.sample import Sample
from evtcefr.metrics.scores import calibration, threshold_sweep
from evtcefr.tasks import CEFR, EVT
from evtcefr.tasks.task import Task


def simulate(task: Task, rows: int, groups: int | None = None) -> tuple[Sample, Floats]:
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet(np.full(len(task.outputs), 0.3), size=rows)
    predicted, _ = task.decide(probabilities)
    reference = np.where(rng.random(rows) < 0.7, predicted, rng.integers(len(task.labels), size=rows))
    return Sample(
        task, reference, predicted, rng.integers(groups, size=rows) if groups else None
    ), probabilities


def all_intervals(sample: Sample, probabilities: Floats) -> None:
    agreement(sample)
    calibration(sample, probabilities)
    if sample.task.none_label is not None:
        threshold_sweep(sample, probabilities, sample.task.threshold)


def scipy_kappa(sample: Sample) -> None:
    from scipy.stats import bootstrap
    from sklearn.metrics import cohen_kappa_score

    pairs = sample.reference, sample.predicted
    bootstrap(pairs, cohen_kappa_score, paired=True, vectorized=False, n_resamples=sample.bootstrap.resamples)


def report(title: str, work: Callable[[], None]) -> None:
    start = time.perf_counter()
    work()
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{title:<48}{seconds:7.2f} s   peak so far {peak:4.0f} MiB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--scipy", action="store_true", help="also time SciPy around scikit-learn, for κ alone"
    )
    parser.add_argument("--groups", action="store_true", help="also time a million rows in 100,000 groups")
    options = parser.parse_args()
    for rows in (1295, 1_000_000):
        for task in (EVT, CEFR):
            report(f"{task.name}, {rows:,} rows", partial(all_intervals, *simulate(task, rows)))
    if options.groups:
        report(
            "cefr, 1,000,000 rows in 100,000 groups", partial(all_intervals, *simulate(CEFR, 10**6, 10**5))
        )
    if options.scipy:
        report("SciPy and scikit-learn, κ alone, 1,295 rows", partial(scipy_kappa, simulate(EVT, 1295)[0]))


if __name__ == "__main__":
    main()
