"""Straight lines through learners' levels over time, with 95% intervals."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from evtcefr.metrics.bootstrap import CONFIDENCE
from evtcefr.metrics.confusion import Floats, Integers
from evtcefr.metrics.gains import NO_ERROR

FEWEST_DATES = 4
FEWEST_LEARNERS = 3


class Slopes(NamedTuple):
    """NaN where there is too little for a slope, or for its interval."""

    value: Floats
    low: Floats
    high: Floats


class Trends:
    """Fit slopes of level over time. Learners are numbered from 0, with one point per learner and time."""

    def __init__(self, learners: Integers, times: Floats, levels: Floats) -> None:
        self._points = np.bincount(learners)
        self.mean_time, self.mean_level = (
            np.bincount(learners, each) / self._points for each in (times, levels)
        )
        x, y = times - self.mean_time[learners], levels - self.mean_level[learners]
        self._xx, self._xy = np.bincount(learners, x * x), np.bincount(learners, x * y)
        self._slopes = np.divide(self._xy, self._xx, out=np.zeros_like(self._xx), where=self._points > 1)
        self._residuals = np.bincount(learners, (y - self._slopes[learners] * x) ** 2)

    def of_learners(self) -> Slopes:
        """Each learner's least-squares slope, with Student's interval."""
        freedom = np.where(self._points >= FEWEST_DATES, self._points - 2, np.nan)
        error = np.sqrt(self._residuals / (freedom * self._xx))
        return _with_interval(np.where(np.isnan(freedom), np.nan, self._slopes), error, freedom)

    @property
    def followed(self) -> int:
        """How many learners have two points or more."""
        return int((self._points > 1).sum())

    def of_cohort(self) -> Slopes:
        """The slope within learners (fixed effects), which does not move when learners join or leave.

        Its error comes from leaving out one learner at a time, since a learner's points are not independent.
        Its degrees of freedom are those of the effective number of learners, since a few may weigh most.
        """
        if self.followed < FEWEST_LEARNERS:
            return Slopes(*np.full((3, 1), np.nan))
        xx, xy = self._xx[self._points > 1], self._xy[self._points > 1]
        slope = xy.sum() / xx.sum()
        without_one = (xy.sum() - xy) / (xx.sum() - xx)
        error = np.sqrt((len(xx) - 1) * np.mean((without_one - slope) ** 2))
        freedom = max(xx.sum() ** 2 / (xx**2).sum() - 1, 1)
        return _with_interval(*np.array([[slope], [error], [freedom]]))


def _with_interval(slope: Floats, error: Floats, freedom: Floats) -> Slopes:
    scale = np.where(error > NO_ERROR, error, np.nan)
    low, high = stats.t.interval(CONFIDENCE, freedom, loc=slope, scale=scale)
    return Slopes(slope, low, high)
