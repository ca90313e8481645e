"""Agreement within subgroups, and the limits by which essay scoring judges it (Williamson et al. 2012)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from evtcefr.metrics import statistics as s
from evtcefr.metrics.bootstrap import Estimate, Measured, View, estimate
from evtcefr.metrics.confusion import Confusion, Floats, Integers
from evtcefr.metrics.groups import Column, encode
from evtcefr.metrics.sample import Sample

MOST_SUBGROUPS = 200
FEWEST_ROWS = 30
LIMITS = {"qwk": 0.70, "smd": 0.15, "dsm": 0.10}
DIFFERS = "differs"
TOO_FEW = "too few to tell"
NO_GAP = "no gap that matters"
_FALSE_ALARMS = 0.05
_FEWEST_GROUPS = 5
_RESAMPLES = 1000
_NOMINAL = (s.kappa, s.accuracy, s.macro_f1)
_ORDINAL = (s.qwk, s.accuracy, s.adjacent_accuracy, s.macro_f1, s.mae, s.pearson_r, s.smd, s.dsm)
_LIMITED = (s.qwk, s.smd, s.dsm)


@dataclass(frozen=True)
class Subgroup(Measured):
    name: str | None
    flags: list[str]
    """The statistics that are past their limits, and further from the whole sample's than chance explains."""
    verdict: str | None


def flags(metrics: dict[str, Estimate]) -> list[str]:
    """The statistics whose value is past its limit: QWK below it, a difference above it in size."""
    values = {name: metrics[name].value for name in LIMITS if name in metrics}
    # Rounded, so that a value which is exactly at its limit is not pushed past it by its last digit.
    rounded = {name: round(value, 12) for name, value in values.items() if value is not None}
    return [
        name
        for name, value in rounded.items()
        if (value < LIMITS[name] if name == "qwk" else abs(value) > LIMITS[name])
    ]


def by_subgroup(sample: Sample, values: Column, columns: int = 1) -> list[Subgroup]:
    """Each distinct value's figures, in one of `columns` such columns. Empty cells are the subgroup None."""
    codes, names = encode(values)
    view = View(_ORDINAL if sample.task.ordinal else _NOMINAL)
    tally = sample.tally(layers=codes, depth=len(names))
    found = estimate(tally, {"": view}, sample.bootstrap)[""]
    units = units_in(codes, sample.groups)
    if not sample.task.ordinal:
        return in_order(
            [
                Subgroup(each.n, each.metrics, name or None, [], None if n else TOO_FEW)
                for name, each, n in zip(names, found, units, strict=True)
            ]
        )
    resampled = np.concatenate(
        [_contrasts(counts) for counts in tally.resample(_RESAMPLES, sample.bootstrap.seed)]
    )
    contrasts = _contrasts(tally.counts[None])[0]
    is_clear = beyond_chance(contrasts, resampled, units, columns)
    is_clear[0] &= contrasts[0] < 0  # A QWK above the whole sample's is no fault of the subgroup.
    subgroups = []
    for index, (name, each) in enumerate(zip(names, found, strict=True)):
        clear = [statistic.name for statistic, marks in zip(_LIMITED, is_clear, strict=True) if marks[index]]
        flagged = [one for one in flags(each.metrics) if one in clear]
        subgroups.append(
            Subgroup(
                each.n,
                each.metrics,
                name or None,
                flagged,
                verdict(flagged, each.metrics["dsm"], units[index]),
            )
        )
    return in_order(subgroups)


def _contrasts(counts: Floats) -> Floats:
    """(stack, statistics, subgroups): each subgroup's value less the whole sample's."""
    parts = Confusion(counts)
    whole = Confusion(counts.sum(axis=1, keepdims=True))
    return np.stack([statistic(parts) - statistic(whole) for statistic in _LIMITED], axis=1)


def units_in(codes: Integers, groups: Integers | None) -> Integers:
    """How many independent rows or groups each subgroup has, or 0 where there are too few to judge it."""
    rows = np.bincount(codes)
    units = rows if groups is None else np.bincount(np.unique(np.column_stack([codes, groups]), axis=0)[:, 0])
    return np.where((rows >= FEWEST_ROWS) & (units >= _FEWEST_GROUPS), units, 0)


def beyond_chance(contrasts: Floats, resampled: Floats, units: Integers, columns: int) -> NDArray[np.bool_]:
    """Which contrasts (…, subgroups) a t-test finds. Bonferroni's rule keeps false alarms under 5% in all."""
    tests = columns * max(1, np.broadcast_to(units > 0, contrasts.shape).sum())
    freedom = np.where(units > 0, units - 1, np.nan)
    error = np.ma.masked_invalid(resampled).std(axis=0).filled(np.nan) * np.sqrt(units / freedom)
    return np.abs(contrasts) > np.maximum(stdtrit(freedom, 1 - _FALSE_ALARMS / 2 / tests) * error, 1e-9)


def verdict(flagged: list[str], gap: Estimate, units: int) -> str:
    """A gap is ruled out only if its whole interval lies within the limit."""
    is_ruled_out = (
        units and gap.low is not None and gap.high is not None and max(-gap.low, gap.high) <= LIMITS["dsm"]
    )
    return DIFFERS if flagged else NO_GAP if is_ruled_out else TOO_FEW


def in_order(subgroups: list[Subgroup]) -> list[Subgroup]:
    # Grade 8 before grade 10, and the empty cells last.
    return sorted(subgroups, key=lambda each: (not each.name, _number_length(each.name or "")))


def _number_length(name: str) -> float:
    return len(name) if name.isdecimal() else float("inf")
