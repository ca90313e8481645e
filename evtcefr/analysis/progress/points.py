"""A point for each learner and time, and the tables that come from those points."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.analysis.progress.design import Design
from evtcefr.analysis.progress.result import (
    DAYS_A_YEAR,
    FELL,
    FEWEST_DAYS_FOR_A_RATE,
    ONCE,
    ROSE,
    WITHIN_ERROR,
)
from evtcefr.labeling.labelled import label_names
from evtcefr.metrics.confusion import Floats, Integers
from evtcefr.metrics.gains import differences, mean_gain, reliable_gain
from evtcefr.metrics.trends import Slopes, Trends
from evtcefr.tasks import CEFR
from evtcefr.tasks.cefr.levels import level_at

_INTERVAL = dict.fromkeys(("low", "high"), pa.float64())
_GROUPS = pa.schema(
    {"by": pa.string(), "group": pa.string(), "learners": pa.int64(), "gain": pa.float64()} | _INTERVAL
)
_DIFFERENCES = pa.schema(
    dict.fromkeys(("by", "first", "second"), pa.string())
    | {"difference": pa.float64()}
    | _INTERVAL
    | {"p": pa.float64()}
)


class Points:
    """A learner's texts of one day or wave share its mood and its task, so they count as one point."""

    def __init__(self, design: Design, usable: NDArray[np.bool_], scores: Floats, places: Floats) -> None:
        present, learners = np.unique(design.learners[usable], return_inverse=True)
        self.names, self.waves = [design.names[index] for index in present], design.waves
        self.groups = {
            column: [groups[index] for index in present] for column, groups in design.groups.items()
        }
        self.who, self.times, self.texts, self.scores = _means(learners, design.times[usable], scores[usable])
        self.places = _means(learners, design.times[usable], places[usable])[-1]
        self.last = np.bincount(self.who).cumsum() - 1
        self.first = self.last - np.bincount(self.who) + 1
        self.gains = np.where(
            self.last > self.first, self.scores[self.last] - self.scores[self.first], np.nan
        )
        self._spans = self.times[self.last] - self.times[self.first]
        self._trends = Trends(self.who, self.times / DAYS_A_YEAR, self.scores)
        self._when = "wave" if self.waves else "date"

    def table(self) -> pa.Table:
        return pa.table(
            {
                "learner": pa.array(self.names).take(self.who),
                self._when: self._shown(self.times),
                "texts": self.texts,
            }
            | {"score": self.scores.round(4), "level": label_names(CEFR, level_at(self.places))}
        )

    def learner_table(self, error: float) -> pa.Table:
        first, last, slopes = self.first, self.last, self._trends.of_learners()
        needed = reliable_gain(error, self.texts[first], self.texts[last])
        rose = (self.gains > needed) | ((slopes.low > 0) & (self.gains > 0))
        fell = (self.gains < -needed) | ((slopes.high < 0) & (self.gains < 0))
        columns = {
            "learner": self.names,
            "texts": np.bincount(self.who, self.texts).astype(np.int64),
            f"{self._when}s": last - first + 1,
            f"first_{self._when}": self._shown(self.times[first]),
            f"last_{self._when}": self._shown(self.times[last]),
            "first_score": self.scores[first].round(4),
            "last_score": self.scores[last].round(4),
            "last_level": label_names(CEFR, level_at(self.places[last])),
            **({} if self.waves else _rates(slopes, self._spans)),
            "first_level": label_names(CEFR, level_at(self.places[first])),
            "gain": pa.array(self.gains.round(4), from_pandas=True),
            "change": np.select([rose, fell, first == last], [ROSE, FELL, ONCE], WITHIN_ERROR),
        }
        return pa.table(
            columns
            | {f"input_{name}" if name in columns else name: each for name, each in self.groups.items()}
        )

    def cohort_table(self) -> pa.Table:
        """The mean of the learners who wrote in each month or wave, each learner counting once."""
        months = self.times.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
        _, periods, _, scores = _means(self.who, self.times if self.waves else months, self.scores)
        _, periods, learners, scores = _means(np.zeros_like(periods), periods, scores)
        when = (
            {"wave": self._shown(periods)}
            if self.waves
            else {"month": np.datetime_as_string(periods.astype("datetime64[M]"))}
        )
        return pa.table(when | {"learners": learners, "score": scores.round(4)})

    def cohort_rate(self) -> dict[str, Any]:
        """A yearly rate needs the typical learner to have been followed for long enough."""
        span = 0 if self.waves or not self._trends.followed else np.median(self._spans[self._spans > 0])
        return {
            "learners": self._trends.followed,
            **pa.table(_rates(self._trends.of_cohort(), np.array([span]))).to_pylist()[0],
        }

    def followed_in_part(self) -> int:
        return int(((self._spans > 0) & (self._spans < np.ptp(self.times))).sum())

    def _shown(self, times: Integers) -> pa.Array:
        return pa.array(self.waves).take(times) if self.waves else pa.array(times.astype("datetime64[D]"))


def group_tables(gains: Floats, groups: Mapping[str, Sequence[str]]) -> dict[str, pa.Table]:
    """Learners without a group are shown, and compared with none."""
    means, pairs = [], []
    for column, names in groups.items():
        members = {
            name: gains[np.array(names) == name]
            for name in sorted(set(names), key=lambda name: (not name, name.casefold()))
        }
        means += [{"by": column, "group": name or None, **mean_gain(each)} for name, each in members.items()]
        pairs += [
            {"by": column, **each}
            for each in differences({name: each for name, each in members.items() if name})
        ]
    return (
        {
            "groups": pa.Table.from_pylist(means, _GROUPS),
            "differences": pa.Table.from_pylist(pairs, _DIFFERENCES),
        }
        if groups
        else {}
    )


def _means(
    learners: Integers, times: Integers, levels: Floats
) -> tuple[Integers, Integers, Integers, Floats]:
    """For each learner and time, in that order: those two, how many levels there are, and their mean."""
    offsets = times - times.min()
    _, first, which, counts = np.unique(
        learners * (offsets.max() + 1) + offsets, return_index=True, return_inverse=True, return_counts=True
    )
    return learners[first], times[first], counts, np.bincount(which, levels) / counts


def _rates(slopes: Slopes, days: NDArray[Any]) -> dict[str, pa.Array]:
    return {
        name: pa.array(np.where(days >= FEWEST_DAYS_FOR_A_RATE, each, np.nan), from_pandas=True)
        for name, each in zip(("levels_per_year", "low", "high"), slopes, strict=True)
    }
