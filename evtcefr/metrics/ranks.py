"""Agreement of two columns of numbers that need not share a scale: correlations, and standardised gaps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from evtcefr.metrics.bootstrap import Bootstrap, Estimate, reach
from evtcefr.metrics.confusion import Floats, Integers, ratio
from evtcefr.metrics.groups import Column, encode
from evtcefr.metrics.subgroups import Subgroup, beyond_chance, flags, in_order, units_in, verdict
from evtcefr.metrics.tally import effective_number

_ROWS_IN_ALL_RESAMPLES = 10_000_000
_FEWEST_RESAMPLES = 200
_CONSTANT = "One side gave every row the same score."


@dataclass(frozen=True)
class Scored:
    """Rows that have both numbers. A resample is a weight for each row, so nothing is sorted twice."""

    reference: Floats
    predicted: Floats
    groups: Integers | None
    bootstrap: Bootstrap

    @property
    def resamples(self) -> int:
        """Fewer than were asked for, where there are very many rows."""
        return min(
            self.bootstrap.resamples, max(_FEWEST_RESAMPLES, _ROWS_IN_ALL_RESAMPLES // len(self.reference))
        )

    @property
    def tail(self) -> float:
        """The share of the resamples that lies beyond each end of an interval."""
        if self.groups is None:
            return float(ndtr(-reach(None)))
        return float(ndtr(-reach(effective_number(np.unique(self.groups, return_counts=True)[1]))))

    def weights(self) -> Iterator[Floats]:
        """Those of the sample itself, and then of each resample of rows or whole groups."""
        rng = np.random.default_rng(self.bootstrap.seed)
        rows = len(self.reference)
        units = np.arange(rows) if self.groups is None else np.unique(self.groups, return_inverse=True)[1]
        count = int(units.max()) + 1
        yield np.ones(rows)
        for _ in range(self.resamples):
            yield np.bincount(rng.integers(count, size=count), minlength=count)[units].astype(np.float64)


def correlations(scored: Scored) -> dict[str, Estimate]:
    """Spearman's and Pearson's, with percentile intervals."""
    layers = np.zeros(len(scored.reference), np.int64)
    x, y = _Ranks(scored.reference, layers), _Ranks(scored.predicted, layers)
    found = np.array(
        [
            [
                _correlation(x.under(w), y.under(w), w, layers)[0],
                _correlation(scored.reference, scored.predicted, w, layers)[0],
            ]
            for w in scored.weights()
        ]
    )
    return {"spearman": _estimate(found[:, 0], scored.tail), "pearson_r": _estimate(found[:, 1], scored.tail)}


def gaps_by_subgroup(scored: Scored, values: Column, columns: int = 1) -> list[Subgroup]:
    """A gap is a subgroup's mean prediction less its mean reference, each standardised over all rows."""
    layers, names = encode(values)
    x, y = _Ranks(scored.reference, layers), _Ranks(scored.predicted, layers)

    def gaps(w: Floats) -> Floats:
        difference = _standardised(scored.predicted, w) - _standardised(scored.reference, w)
        return ratio(_sums(layers, w * difference), _sums(layers, w))

    found = np.array([[_correlation(x.under(w), y.under(w), w, layers), gaps(w)] for w in scored.weights()])
    units = units_in(layers, scored.groups)
    subgroups = []
    is_clear = beyond_chance(found[0, 1], found[1:, 1], units, columns)
    for index, (name, n) in enumerate(zip(names, np.bincount(layers).tolist(), strict=True)):
        # The resamples of one row are copies, and would look precise.
        metrics = {
            key: _estimate(found[: None if n > 2 else 1, place, index], scored.tail)
            for place, key in enumerate(("spearman", "dsm"))
        }
        flagged = flags(metrics) if is_clear[index] else []
        subgroups.append(
            Subgroup(n, metrics, name or None, flagged, verdict(flagged, metrics["dsm"], units[index]))
        )
    return in_order(subgroups)


def levels_by_length(words: Integers, reference: Integers) -> Integers:
    """The longer the text, the higher its level, in the reference's own proportions."""
    below, up_to = (np.searchsorted(np.sort(words), words, side) for side in ("left", "right"))
    return np.sort(reference)[(below + up_to - 1) // 2]


class _Ranks:
    """Mid-ranks within each layer, apart from a constant for the layer, which no correlation sees."""

    def __init__(self, values: Floats, layers: Integers) -> None:
        places = np.unique(values, return_inverse=True)[1]
        self._places = np.unique(layers * len(values) + places, return_inverse=True)[1]

    def under(self, weights: Floats) -> Floats:
        counts = _sums(self._places, weights)
        return (counts.cumsum() - counts / 2)[self._places]


def _sums(layers: Integers, values: Floats) -> Floats:
    return np.bincount(layers, values).astype(np.float64, copy=False)


def _correlation(x: Floats, y: Floats, weights: Floats, layers: Integers) -> Floats:
    """Pearson's, within each layer."""
    sizes = np.maximum(_sums(layers, weights), 1)
    x, y = (each - (_sums(layers, weights * each) / sizes)[layers] for each in (x, y))
    xy, xx, yy = (_sums(layers, weights * each) for each in (x * y, x * x, y * y))
    return np.clip(ratio(xy, np.sqrt(xx * yy) * (np.minimum(xx, yy) > 1e-18)), -1, 1)


def _standardised(values: Floats, weights: Floats) -> Floats:
    centred = values - weights @ values / weights.sum()
    deviation = np.sqrt(weights @ centred**2 / max(weights.sum() - 1, 1))
    return centred / (deviation if deviation > 1e-9 else np.nan)


def _estimate(found: Floats, tail: float) -> Estimate:
    """From the sample's value, followed by the resamples'."""
    value = found[0]
    resampled = found[1:][~np.isnan(found[1:])]
    if np.isnan(value):
        return Estimate(None, reason=_CONSTANT)
    if not resampled.size or np.ptp(resampled) < 1e-12:
        return Estimate(float(value), reason="It rests on too few rows or groups for an interval.")
    low, high = np.quantile(resampled, [tail, 1 - tail]).tolist()
    return Estimate(float(value), low, high, resamples=resampled.size)
