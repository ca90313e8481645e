"""Bias-corrected and accelerated (BCa) bootstrap intervals (Efron 1987) for many statistics at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.metrics.confusion import Confusion, Floats
from evtcefr.metrics.statistics import NO_ROWS, Statistic
from evtcefr.metrics.tally import Tally

CONFIDENCE = 0.95
_RESAMPLES_ALLOWED = range(200, 100_001)
# Different matrices with one value of a statistic can differ in its last digits.
_TIE = 1e-12
_TAIL = (1 - CONFIDENCE) / 2
_OFTEN_UNDEFINED = (
    f"It rests on so few rows or groups that over {_TAIL:.1%} of the resamples leave it undefined. "
    "The interval comes from the others, and may be too narrow."
)


@dataclass(frozen=True)
class Bootstrap:
    resamples: int = 10_000
    seed: int = 42

    def __post_init__(self) -> None:
        if self.resamples not in _RESAMPLES_ALLOWED:
            raise UserError(
                f"{option('resamples')} must be from {_RESAMPLES_ALLOWED[0]} to {_RESAMPLES_ALLOWED[-1]:,}, "
                f"and cannot be {self.resamples}."
            )
        if self.seed < 0:
            raise UserError(f"{option('seed')} must be 0 or more, and cannot be {self.seed}.")


@dataclass(frozen=True)
class Estimate:
    """A statistic and its 95% interval. `reason` says why one of them is None or in doubt."""

    value: float | None
    low: float | None = None
    high: float | None = None
    reason: str | None = None
    resamples: int = 0
    """The resamples in which the statistic was defined; the interval rests on these."""


@dataclass(frozen=True)
class Measured:
    """Some statistics of `n` rows, by name."""

    n: int
    metrics: dict[str, Estimate]


class View(NamedTuple):
    """The statistics to take of some confusion matrices that a tally's counts hold."""

    statistics: Sequence[Statistic]
    matrices: Callable[[Floats], Confusion] = Confusion
    """From a stack of counts (stack, …) to matrices (stack, …, labels, labels)."""


def estimate(tally: Tally, views: Mapping[str, View], bootstrap: Bootstrap) -> dict[str, list[Measured]]:
    """For each view, the statistics of each of its matrices. All views share one set of resamples."""

    def measure(counts: Floats) -> Floats:
        """(stack, figures), by view, then statistic, then matrix."""
        columns = []
        for view in views.values():
            matrices = view.matrices(counts)
            columns += [statistic(matrices).reshape(len(counts), -1) for statistic in view.statistics]
        return np.hstack(columns)

    values = measure(tally.counts[None])[0]
    replicates = np.full((len(values), bootstrap.resamples), np.nan)
    if tally.units > 1:
        done = 0
        for counts in tally.resample(bootstrap.resamples, bootstrap.seed):
            replicates[:, done : done + len(counts)] = measure(counts).T
            done += len(counts)
    estimates = map(
        partial(_bca, z=reach(tally.effective_groups)),
        values,
        replicates,
        _acceleration(tally, measure, values),
    )

    results: dict[str, list[Measured]] = {}
    for name, view in views.items():
        results[name] = [Measured(int(n), {}) for n in view.matrices(tally.counts[None]).n.ravel()]
        for statistic in view.statistics:
            for figures in results[name]:
                undefined = Estimate(None, reason=statistic.why_undefined if figures.n else NO_ROWS)
                figures.metrics[statistic.name] = next(estimates) or undefined
    return results


def reach(groups: float | None) -> float:
    """How many standard errors of the resamples an interval spans on each side.

    Resamples of few groups vary too little, and their spread is itself uncertain. Hesterberg's (2015)
    expanded interval allows for both, as Student's does for a mean.
    """
    if groups is None:
        return float(ndtri(1 - _TAIL))
    groups = max(groups, 2)
    return float(np.sqrt(groups / (groups - 1)) * stdtrit(groups - 1, 1 - _TAIL))


def _acceleration(tally: Tally, measure: Callable[[Floats], Floats], values: Floats) -> Floats:
    """A sixth of the skewness of the leave-one-out values' sum, from running sums of their powers.

    It is NaN for a figure that is undefined without some unit.
    """
    sums = np.zeros((3, len(values)))
    n = max(tally.units, 1)
    for counts, copies in tally.jackknife():
        influence = values - measure(counts)
        sums += [copies @ power for power in (influence, influence**2, influence**2 * influence)]
    first, second, third = sums
    mean = first / n
    squares = second - n * mean**2
    cubes = third - 3 * mean * second + 2 * n * mean**3
    return cubes / (6 * np.where(squares > _TIE**2 + _TIE * second, squares, np.inf) ** 1.5)


def _bca(value: float, replicates: Floats, acceleration: float, *, z: float) -> Estimate | None:
    if np.isnan(value):
        return None
    undefined = np.isnan(replicates)
    value = float(value)
    replicates = replicates[~undefined]
    # Such as a subgroup that lies within one group: its resamples are copies, and would look precise.
    if np.isnan(acceleration) or not replicates.size:
        return Estimate(value, reason="It rests on only one row or group, which is too few for an interval.")
    # Zero width would claim a certainty that a small sample with perfect agreement does not give.
    if np.ptp(replicates) <= _TIE:
        reason = "Every resample gives the same value, so resampling says nothing of its uncertainty."
        return Estimate(value, reason=reason, resamples=replicates.size)
    below = (np.mean(replicates < value - _TIE) + np.mean(replicates <= value + _TIE)) / 2
    if below in (0, 1):
        reason = "Every resample falls on one side of the value, so its bias cannot be corrected."
        return Estimate(value, reason=reason, resamples=replicates.size)
    bias = ndtri(below)
    ends = bias + np.array([-z, z])
    low, high = np.quantile(replicates, ndtr(bias + ends / np.maximum(1 - acceleration * ends, _TIE)))
    doubt = _OFTEN_UNDEFINED if undefined.mean() > _TAIL else None
    return Estimate(value, float(low), float(high), doubt, replicates.size)
