"""A point for each learner and time, and the tables that come from those points."""

from collections.abc import Sequence
from functools import cached_property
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
from evtcefr.metrics.gains import differences, mean_gain, reliable_changes
from evtcefr.metrics.trends import Slopes, Trends
from evtcefr.notes import note
from evtcefr.tasks import CEFR
from evtcefr.tasks.cefr.levels import level_at

_INTERVAL = dict.fromkeys(("low", "high"), pa.float64())
_GROUPS = pa.schema(
    {"by": pa.string(), "group": pa.string(), "learners": pa.int64(), "gain": pa.float64()}
    | _INTERVAL
    | {"days": pa.float64()}
)
_DIFFERENCES = pa.schema(
    dict.fromkeys(("by", "first", "second"), pa.string())
    | {"difference": pa.float64()}
    | _INTERVAL
    | dict.fromkeys(("p", "p_adjusted"), pa.float64())
)


class Points:
    """A learner's texts of one day or wave share its mood and its task, so they count as one point."""

    def __init__(self, design: Design, usable: NDArray[np.bool_], scores: Floats, places: Floats) -> None:
        present, learners = np.unique(design.learners.of_row[usable], return_inverse=True)
        self.names = [design.learners.names[index] for index in present]
        ids = design.learners.ids
        self._ids = None if ids is None else [ids[index] or design.learners.names[index] for index in present]
        self.waves = design.waves
        self.classes = {column: np.array(classes)[present] for column, classes in design.classes.items()}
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
        self.spans = self.times[self.last] - self.times[self.first]
        self._trends = Trends(self.who, self.times / DAYS_A_YEAR, self.scores)
        self._when = "wave" if self.waves else "date"

    def table(self) -> pa.Table:
        return pa.table(
            {
                **{name: pa.array(each).take(self.who) for name, each in self._identities().items()},
                self._when: self._shown(self.times),
                "texts": self.texts,
            }
            | {"score": self.scores.round(4), "level": label_names(CEFR, level_at(self.places))}
        )

    def learner_table(self, error: float) -> pa.Table:
        first, last, slopes = self.first, self.last, self._trends.of_learners()
        trend = reliable_changes(self.who, self.times.astype(np.float64), self.scores, self.texts, error)
        rose = (trend > 0) & (self.gains > 0)
        fell = (trend < 0) & (self.gains < 0)
        columns = {
            **self._identities(),
            "texts": np.bincount(self.who, self.texts).astype(np.int64),
            f"{self._when}s": last - first + 1,
            f"first_{self._when}": self._shown(self.times[first]),
            f"last_{self._when}": self._shown(self.times[last]),
            "first_score": self.scores[first].round(4),
            "last_score": self.scores[last].round(4),
            "last_level": label_names(CEFR, level_at(self.places[last])),
            **({} if self.waves else _rates(slopes, self.spans)),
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
        span = 0 if self.waves or not self._trends.followed else np.median(self.spans[self.spans > 0])
        return {
            "learners": self._trends.followed,
            **pa.table(_rates(self._trends.of_cohort(), np.array([span]))).to_pylist()[0],
        }

    @cached_property
    def span(self) -> tuple[int, int] | None:
        """The two waves between which gains are compared.

        They are the furthest apart of those that enough learners have: half as many as the best-attended two.
        """
        if not self.waves or not self.spans.any():
            return None
        wrote = np.zeros((len(self.names), len(self.waves)))
        wrote[self.who, self.times] = 1
        both = np.triu(wrote.T @ wrote, k=1)
        pairs = [(first, last) for first, last in np.argwhere(2 * both >= both.max()).tolist()]
        return max(pairs, key=lambda pair: (pair[1] - pair[0], both[pair]))

    @cached_property
    def compared(self) -> tuple[Integers, Integers]:
        """The first and the last point of each learner whose gain is compared with the others'."""
        if self.span is None:
            return self.first[self.spans > 0], self.last[self.spans > 0]
        first, last = (np.flatnonzero(self.times == wave) for wave in self.span)
        return first[np.isin(self.who[first], self.who[last])], last[np.isin(self.who[last], self.who[first])]

    @cached_property
    def comparable_gains(self) -> Floats:
        """NaN for a learner who lacks either wave of the `span`, since less time gives a smaller gain."""
        first, last = self.compared
        gains = np.full(len(self.names), np.nan)
        gains[self.who[first]] = self.scores[last] - self.scores[first]
        return gains

    def mean_gain(self) -> dict[str, Any]:
        """With what it spans: two waves, or the least, the median and the most days."""
        found = mean_gain(self.comparable_gains)
        if self.waves:
            return found | {"waves": None if self.span is None else [self.waves[each] for each in self.span]}
        days = self.spans[self.spans > 0]
        return found | {"days": np.quantile(days, [0, 0.5, 1]).tolist() if len(days) else None}

    def _identities(self) -> dict[str, list[str]]:
        return {"learner": self.names} if self._ids is None else {"learner": self._ids, "name": self.names}

    def _shown(self, times: Integers) -> pa.Array:
        return pa.array(self.waves).take(times) if self.waves else pa.array(times.astype("datetime64[D]"))


def group_tables(points: Points) -> dict[str, pa.Table]:
    """Learners without a group are shown, and compared with none."""
    if not points.groups:
        return {}
    gains = points.comparable_gains
    means = []
    groupings: dict[str, dict[str, Floats]] = {}
    for column, names in points.groups.items():
        classes = _assigned_whole(points.classes.get(column), names, column)
        for name in sorted(set(names), key=lambda name: (not name, name.casefold())):
            members = (np.array(names) == name) & ~np.isnan(gains)
            days = float(points.spans[members].mean()) if members.any() and not points.waves else None
            units = gains[members] if classes is None else _class_means(gains[members], classes[members])
            found = mean_gain(units) | {"learners": int(members.sum()), "days": days}
            means.append({"by": column, "group": name or None, **found})
            if name:
                groupings.setdefault(column, {})[name] = units
    return {
        "groups": pa.Table.from_pylist(means, _GROUPS),
        "differences": pa.Table.from_pylist(list(differences(groupings)), _DIFFERENCES),
    }


def _assigned_whole(
    classes: NDArray[np.str_] | None, groups: Sequence[str], column: str
) -> NDArray[np.str_] | None:
    """The classes, if none is divided among the groups. Classmates then share a teacher, and count as one."""
    if classes is None or len(set(zip(classes, groups, strict=True))) > len(set(classes)):
        return None
    note(
        f'Whole classes belong to the groups of "{column}", so the groups are compared by their classes\' '
        "means."
    )
    return classes


def _class_means(gains: Floats, classes: NDArray[np.str_]) -> Floats:
    _, which, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    return np.bincount(which, gains) / sizes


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
