"""Agreement within subgroups, and the limits by which essay scoring judges it (Williamson et al. 2012)."""

from dataclasses import dataclass

from evtcefr.metrics import statistics as s
from evtcefr.metrics.bootstrap import Estimate, Measured, View, estimate
from evtcefr.metrics.groups import Column, encode
from evtcefr.metrics.sample import Sample

MOST_SUBGROUPS = 200
LIMITS = {"qwk": 0.70, "smd": 0.15, "dsm": 0.10}
_NOMINAL = (s.kappa, s.accuracy, s.macro_f1)
_ORDINAL = (s.qwk, s.accuracy, s.adjacent_accuracy, s.macro_f1, s.mae, s.pearson_r, s.smd, s.dsm)


@dataclass(frozen=True)
class Subgroup(Measured):
    name: str | None
    flags: list[str]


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


def by_subgroup(sample: Sample, values: Column) -> list[Subgroup]:
    """The figures of each distinct value; the rows with an empty cell form the subgroup named None."""
    codes, names = encode(values)
    view = View(_ORDINAL if sample.task.ordinal else _NOMINAL)
    found = estimate(sample.tally(layers=codes, depth=len(names)), {"": view}, sample.bootstrap)[""]
    subgroups = [
        Subgroup(figures.n, figures.metrics, name or None, flags(figures.metrics))
        for name, figures in zip(names, found, strict=True)
    ]
    # Grade 8 before grade 10, and the empty cells last.
    return sorted(subgroups, key=lambda each: (not each.name, _number_length(each.name or "")))


def _number_length(name: str) -> float:
    return len(name) if name.isdecimal() else float("inf")
