"""Why an item got its label: the words that mattered, the nearest reference items, and its clauses."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from evtcefr.inference.prediction import Clause, Explanation, Prediction, Reference, WeightedWord
from evtcefr.model_store.calibration import logits_of
from evtcefr.tasks.task import Task

if TYPE_CHECKING:
    from evtcefr.inference.predictor import Predictor

MOST_WORDS = 60
_REFERENCES = 3
_SURE_OF_A_CLAUSE = 0.7


def explained(
    predictor: "Predictor", texts: Sequence[str], predictions: Sequence[Prediction], threshold: float | None
) -> list[Prediction]:
    """The `predictions` of these texts, each with its explanation if it has a label."""
    why = iter(
        explain(
            predictor, [text for text, each in zip(texts, predictions, strict=True) if each.label], threshold
        )
    )
    return [replace(each, explanation=next(why)) if each.label else each for each in predictions]


def explain(predictor: "Predictor", texts: Sequence[str], threshold: float | None) -> list[Explanation]:
    """A word's weight is how far the label's lead falls without it, in logits."""
    task, threshold = predictor.info.task, predictor.info.threshold if threshold is None else threshold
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
        explanations.append(Explanation(weighted, _nearest(task, weighted), clauses))
    return explanations


def double_barrelled(
    predictor: "Predictor", texts: Sequence[str], threshold: float | None
) -> list[tuple[Clause, ...]]:
    """For each item, two of its clauses that surely measure different constructs, or none."""
    task = predictor.info.task
    readings = [task.clauses(task.wording(text)) for text in texts]
    parts = [part for ways in readings for pair in ways for part in pair]
    said = dict(zip(parts, predictor.predict(parts, threshold=threshold), strict=True))

    def differ(pair: tuple[str, str]) -> bool:
        labels = {said[part].label for part in pair if (said[part].confidence or 0) >= _SURE_OF_A_CLAUSE}
        return len(labels - {task.none_label}) == 2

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


def _nearest(task: Task, words: Sequence[WeightedWord]) -> tuple[Reference, ...]:
    """The bundled items that share the most rare words with this one, above all those that mattered."""
    references, index = _reference_items(task)
    strongest = max([1e-6, *(each.weight for each in words)])
    shared = defaultdict[int, float](float)
    stresses = {stem: 1 + 2 * max(each.weight, 0) / strongest for each in words for stem in _stems(each.word)}
    for stem, stress in stresses.items():
        for row, weight in index.get(stem, {}).items():
            shared[row] += stress * weight
    return tuple(references[row] for row in sorted(shared, key=lambda row: -shared[row])[:_REFERENCES])


@cache
def _reference_items(task: Task) -> tuple[list[Reference], Mapping[str, Mapping[int, float]]]:
    """The starter items, and for each word's stem, its TF-IDF weight in each item that has it."""
    files = sorted((task.folder / "starter").rglob("*.tsv"))
    rows = (line.split("\t") for file in files for line in file.read_text("utf-8").splitlines()[1:])
    references = [Reference(row[0], row[1]) for row in rows]
    stems = [set(_stems(each.text)) for each in references]
    counts = Counter(stem for each in stems for stem in each)
    rarity = {stem: math.log(len(stems) / count) for stem, count in counts.items()}
    index = defaultdict[str, dict[int, float]](dict)
    for row, own in enumerate(stems):
        length = math.hypot(*(rarity[stem] for stem in own))
        for stem in own:
            index[stem][row] = rarity[stem] ** 2 / length
    return references, index


def _stems(text: str) -> list[str]:
    return [re.sub("(?<=...)(?:ing|ed|es|s|e)$", "", word)[:7] for word in re.findall("[a-z]+", text.lower())]
