"""How well raters agree with each other, beside how well the predictions agree with each of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

from evtcefr.metrics import statistics as s
from evtcefr.metrics.bootstrap import Measured, View, estimate
from evtcefr.metrics.confusion import Integers
from evtcefr.metrics.sample import Sample
from evtcefr.metrics.statistics import Statistic

MOST_RATERS = 12
_NOMINAL = (s.kappa, s.krippendorff_alpha, s.accuracy, s.macro_f1)
_ORDINAL = (s.qwk, s.accuracy, s.adjacent_accuracy, s.kappa, s.pearson_r)


@dataclass(frozen=True)
class RaterPair(Measured):
    first: str
    second: str


def rater_agreement(
    sample: Sample, raters: Mapping[str, Integers], predicted_column: str
) -> dict[str, list[RaterPair]]:
    """Every pair, on those of the sample's rows that both labelled; a negative index is a missing rating."""

    def pair(first: str, second: str, smd: Statistic) -> RaterPair:
        found = _measure(sample, raters[first], raters.get(second, sample.predicted), smd)
        return RaterPair(found.n, found.metrics, first, second)

    return {
        "between": [pair(first, second, s.pooled_smd) for first, second in combinations(raters, 2)],
        "predicted": [
            pair(name, predicted_column, s.smd) for name in raters if predicted_column not in raters
        ],
    }


def _measure(sample: Sample, first: Integers, second: Integers, smd: Statistic) -> Measured:
    both = (first >= 0) & (second >= 0)
    groups = None if sample.groups is None else sample.groups[both]
    tally = replace(sample, reference=first[both], predicted=second[both], groups=groups).tally()
    view = View((*_ORDINAL, smd) if sample.task.ordinal else _NOMINAL)
    return estimate(tally, {"": view}, sample.bootstrap)[""][0]
