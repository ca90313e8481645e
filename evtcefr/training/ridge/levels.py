"""The level of a text, from several corpora whose raters differ in severity and in rubric.

One regression on all corpora would learn to tell them apart, since that explains their raters' differences.
So each corpus gets a ridge regression of its own, and the score is the mean of those. Only then is it put on
the scale of the corpora that have levels, where each has a say by its weight, and not by its size.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.model_store.seen import hashes
from evtcefr.tasks.scale import Floats, Scale, ridge
from evtcefr.training.data.splits import TRAIN, clusters_of
from evtcefr.training.recipe import RidgeRecipe
from evtcefr.training.ridge.corpus import Corpora, Corpus, Rows

_FEWEST_TO_FIT = 10


@dataclass(frozen=True)
class _Regression:
    """On one corpus, in standard deviations of its ratings, so that any rubric counts alike."""

    slopes: Floats
    optimism: Floats
    """For each row of the corpus, its fitted score less that from a fit which has not seen it."""


class LevelFitter:
    """The last of the `features` is the log of the number of distinct words."""

    def __init__(self, corpora: Corpora, features: Floats, recipe: RidgeRecipe, earlier: Floats | None):
        """`earlier` are the slopes of a model to go on from, which counts as one more corpus."""
        self._corpora, self._features, self._recipe, self._earlier = corpora, features, recipe, earlier
        self._regressions: dict[bytes, _Regression] = {}

    def fit(self, without: Rows | None = None) -> Scale:
        """From all training rows, or all but some."""
        kept = self._corpora.each
        if without is not None:
            kept = [replace(corpus, rows=np.setdiff1d(corpus.rows, without)) for corpus in kept]
        kept = [corpus for corpus in kept if self._can_fit(corpus)]
        rated = [corpus for corpus in kept if corpus.has_levels]
        if not rated:
            raise UserError(
                "Without one fold, too few texts of different levels are left to fit. Add data, name a "
                f"finer {option('group_column')}, or add {option('no_groups', True)}."
            )
        parts = [(corpus.weight, self._regression(corpus).slopes) for corpus in kept]
        if self._earlier is not None:
            rows = np.concatenate([corpus.rows for corpus in kept])
            parts.append((1.0, self._earlier / (self._features[rows] @ self._earlier).std()))
        total = sum(weight for weight, _ in parts)
        slopes = np.sum([weight / total * own for weight, own in parts], axis=0)
        slopes[-1] += self._recipe.vocabulary_weight
        scores = [
            self._features[corpus.rows] @ slopes - corpus.weight / total * self._regression(corpus).optimism
            for corpus in rated
        ]
        return self._on_the_raters_scale(slopes, rated, scores)

    def held_out_scores(self, folds: Sequence[Rows]) -> Floats:
        """For every row of a fold, its score from a whole fit without that fold; NaN for other rows."""
        scores = np.full(len(self._features), np.nan)
        for rows in folds:
            scores[rows] = self.fit(without=rows).scores(self._features[rows])
        return scores

    def _can_fit(self, corpus: Corpus) -> bool:
        return len(corpus.rows) >= _FEWEST_TO_FIT and bool(np.ptp(self._corpora.ratings[corpus.rows]))

    def _regression(self, corpus: Corpus) -> _Regression:
        """It leaves out the count of words, whose worth depends too much on a corpus's tasks."""
        if (key := corpus.rows.tobytes()) not in self._regressions:
            states, ratings = self._features[corpus.rows, :-1], self._corpora.ratings[corpus.rows]
            slopes, left_out = ridge(states, (ratings - ratings.mean()) / ratings.std())
            fitted = (states - states.mean(axis=0)) @ slopes
            self._regressions[key] = _Regression(np.append(slopes, 0), fitted - left_out)
        return self._regressions[key]

    def _on_the_raters_scale(self, slopes: Floats, rated: list[Corpus], scores: list[Floats]) -> Scale:
        """Spreads are compared within corpora, so that a difference in severity stretches nothing."""
        weights = [corpus.weight for corpus in rated]
        levels = [self._corpora.ratings[corpus.rows] for corpus in rated]
        wanted = np.average([each.var() for each in levels], weights=weights)
        found = np.average([each.var() for each in scores], weights=weights)
        stretch = self._recipe.spread * np.sqrt(wanted / found)
        gaps = [level - stretch * score for level, score in zip(levels, scores, strict=True)]
        intercept = float(np.average([each.mean() for each in gaps], weights=weights))
        return Scale(stretch * slopes, intercept, intercept - np.concatenate(gaps))


def each_corpus(corpora: Corpora) -> list[Rows]:
    """A fold for each corpus. A text that another corpus has too is held out with it."""
    texts, training = hashes(corpora.examples.data.texts), corpora.examples.rows(TRAIN)
    return [training[np.isin(texts[training], texts[corpus.rows])] for corpus in corpora.each]


def grouped_folds(corpora: Corpora, count: int, seed: int) -> Iterator[Rows]:
    """Folds of the training rows, each with whole groups and with all copies of a text."""
    from sklearn.model_selection import GroupKFold

    data, rows = corpora.examples.data, corpora.examples.rows(TRAIN)
    keys = [hashes(data.texts), *([hashes(data.table[data.group_column])] if data.group_column else [])]
    clusters = clusters_of([key[rows] for key in keys])
    if (found := len(set(clusters))) < count:
        raise UserError(
            f"{count} folds need as many groups, and {data.name} has {found}. Give fewer with "
            f"{option('folds')}, or add {option('no_groups', True)}."
        )
    for _, held in GroupKFold(count, shuffle=True, random_state=seed).split(rows, groups=clusters):
        yield rows[held]
