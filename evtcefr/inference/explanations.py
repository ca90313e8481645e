"""Why an item got its label: the words that mattered, the nearest reference items, and its clauses."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np

from evtcefr.inference.prediction import Clause, Explanation, Prediction, Reference, Scorer, WeightedWord
from evtcefr.model_store.calibration import logits_of
from evtcefr.tasks.task import Task

MOST_WORDS = 60
_REFERENCES = 3
_SURE_OF_A_CLAUSE = 0.7


def explained(
    predictor: Scorer, texts: Sequence[str], predictions: Sequence[Prediction], threshold: float | None
) -> list[Prediction]:
    """The `predictions` of these texts, each with its explanation if it has a label."""
    why = iter(
        explain(
            predictor, [text for text, each in zip(texts, predictions, strict=True) if each.label], threshold
        )
    )
    return [replace(each, explanation=next(why)) if each.label else each for each in predictions]


def explain(predictor: Scorer, texts: Sequence[str], threshold: float | None) -> list[Explanation]:
    """A word's weight is how far the label's lead falls without it, in logits."""
    task = predictor.info.task
    if threshold is None:
        threshold = predictor.info.threshold
    items = [task.wording(text).split() for text in texts]
    without = [
        " ".join(words[:place] + words[place + 1 :])
        for words in items
        for place in (len(words), *range(min(len(words), MOST_WORDS)))
    ]
    leads = iter(_leads(task, predictor.score(without).probabilities, threshold))
    explanations = []
    for words, clauses in zip(items, double_barrelled(predictor, texts, threshold), strict=True):
        whole, *others = islice(leads, 1 + min(len(words), MOST_WORDS))
        label = int(whole.argmax())
        # Without its only word an item has no scores, and then all of the lead is that word's.
        weights = [float(whole[label] - np.nan_to_num(each[label])) for each in others]
        weighted = tuple(
            WeightedWord(word, round(weight, 3)) for word, weight in zip(words, weights, strict=False)
        )
        explanations.append(Explanation(weighted, _reference_items(task).nearest(weighted), clauses))
    return explanations


def double_barrelled(
    predictor: Scorer, texts: Sequence[str], threshold: float | None
) -> list[tuple[Clause, ...]]:
    """For each item, two of its clauses that surely measure different constructs, or none."""
    task = predictor.info.task
    readings = [task.clauses(task.wording(text)) for text in texts]
    parts = [part for ways in readings for pair in ways for part in pair]
    said = dict(zip(parts, predictor.predict(parts, threshold=threshold), strict=True))

    def differ(pair: tuple[str, str]) -> bool:
        labels = {said[part].label for part in pair if (said[part].confidence or 0) >= _SURE_OF_A_CLAUSE}
        return len(labels - {task.other_label}) == 2

    pairs = (next(filter(differ, ways), ()) for ways in readings)
    return [tuple(Clause(part, str(said[part].label)) for part in pair) for pair in pairs]


def _leads(task: Task, probabilities: np.ndarray, threshold: float | None) -> np.ndarray:
    """(n, labels): each label's logit less the best other's. The threshold stands in for the none label."""
    if task.none_label is not None:
        probabilities = np.insert(
            probabilities, task.labels.index(task.none_label), np.array(threshold), axis=1
        )
    logits = logits_of(task, probabilities)
    second, best = np.sort(logits, axis=1)[:, -2:].T[:, :, None]
    return logits - np.where(logits == best, second, best)


class _ReferenceItems:
    """A task's starter items or else its examples, searched by the TF-IDF of their words' stems."""

    def __init__(self, task: Task) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.neighbors import NearestNeighbors

        files = sorted((task.folder / "starter").rglob("*.tsv"))
        rows = (line.split("\t") for file in files for line in file.read_text("utf-8").splitlines()[1:])
        self._items = [Reference(row[0], row[1]) for row in rows] or [
            Reference(text, label) for label, texts in task.examples.items() for text in texts if _stems(text)
        ]
        if not self._items:
            return
        self._tfidf = TfidfVectorizer(analyzer=_stems, binary=True)
        vectors = self._tfidf.fit_transform(each.text for each in self._items)
        nearest = min(_REFERENCES, len(self._items))
        self._neighbours = NearestNeighbors(n_neighbors=nearest, metric="cosine").fit(vectors)

    def nearest(self, words: Sequence[WeightedWord]) -> tuple[Reference, ...]:
        """The items that share the most rare words with this one, above all those that mattered."""
        if not self._items:
            return ()
        strongest = max([1e-6, *(each.weight for each in words)])
        stresses = {
            stem: 1 + 2 * max(each.weight, 0) / strongest for each in words for stem in _stems(each.word)
        }
        query = np.zeros(len(self._tfidf.idf_))
        for stem in stresses.keys() & self._tfidf.vocabulary_.keys():
            query[self._tfidf.vocabulary_[stem]] = stresses[stem]
        [distances], [rows] = self._neighbours.kneighbors([query * self._tfidf.idf_])
        return tuple(self._items[row] for row in rows[distances < 1])


_reference_items = cache(_ReferenceItems)


def _stems(text: str) -> list[str]:
    return [re.sub("(?<=...)(?:ing|ed|es|s|e)$", "", word)[:7] for word in re.findall("[a-z]+", text.lower())]
