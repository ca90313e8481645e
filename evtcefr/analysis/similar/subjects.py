"""Vectors of items that follow what an item says more than what it says it about.

An encoder's own vector is ruled by the subject: "I enjoy chemistry" lies nearer to "Chemistry is useful" than
to "I enjoy music". So each item is also read with its subject replaced, as "I enjoy this activity".
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib import resources

import numpy as np
from numpy.typing import NDArray

ALIKE_FROM = 0.7
"""The similarity from which two items count as alike, by default."""

_IN_PLACE_OF_A_SUBJECT = "this activity"
_WEIGHT_AS_WRITTEN = 0.4
"""The rest is the weight of the item without its subject. So a copy still ranks above an adaptation."""
_A_SUBJECT = 0.6
_PART_OF_A_SUBJECT = 0.25
"""The chance from which a word is a subject, and that from which it belongs to one that it stands next to."""
_USUAL_PARTS = (
    "learning",
    "studying",
    "doing",
    "playing",
    "using",
    "social",
    "physical",
    "general",
    "basic",
    "advanced",
)
_WEAK_PENALTY = 10.0
_MOST_WORDS = 50_000
"""Only the commonest so many can be subjects, which bounds the work for any input."""
_LONGEST = 1000
"""More characters than the encoder reads."""

_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?")
_SUBJECT = "\ue000"
_PART = "\ue001"
# With its article, and with any that follow it: "my advanced chemistry and physics classes".
_PHRASE = re.compile(
    rf"(?:\b(?:the|an?|this|these|my|our|your) )?[<\[]?(?:{_PART}+(?:[ -]| the )){{0,3}}{_SUBJECT}+"
    rf"(?:[ /-]{_PART}+|(?:[ /-]|,? (?:and|or|of|the) |, ){_SUBJECT}+)*[>\]]?",
    re.IGNORECASE,
)


def item_vectors(items: Sequence[str], encoder: str) -> NDArray[np.float32]:
    """(n, H) of unit length, whose products are the similarities. `encoder` is a folder or a Hub id."""
    from sklearn.preprocessing import normalize

    from evtcefr.inference.embeddings import embed

    items = [item[:_LONGEST] for item in items]
    vectors = embed(items, encoder)
    chances = chances_of_subjects(items, encoder)
    general = {row: without_subjects(item, chances) for row, item in enumerate(items)}
    changed = {row: text for row, text in general.items() if text != items[row]}
    distinct = list(dict.fromkeys(changed.values()))
    vector_of = dict(zip(distinct, embed(distinct, encoder), strict=True))
    for row, text in changed.items():
        vectors[row] = _WEIGHT_AS_WRITTEN * vectors[row] + (1 - _WEIGHT_AS_WRITTEN) * vector_of[text]
    return normalize(vectors, copy=False)


def chances_of_subjects(items: Sequence[str], encoder: str) -> dict[str, float]:
    """For the words of `items`, in lower case, the chance that each names a subject.

    A logistic regression on the encoder's vectors of single words learns that from two lists of examples.
    """
    from sklearn.linear_model import LogisticRegression

    from evtcefr.inference.embeddings import embed

    examples = dict.fromkeys(listed("wording_words"), 0.0) | dict.fromkeys(listed("subject_words"), 1.0)
    known = examples | dict.fromkeys(_USUAL_PARTS, _PART_OF_A_SUBJECT)
    counts = Counter(_folded(word) for item in items for word in _WORD.findall(item))
    unknown = [word for word, _ in counts.most_common(_MOST_WORDS) if word not in known]
    if not unknown:
        return known
    vectors = embed([*examples, *unknown], encoder)
    classifier = LogisticRegression(C=_WEAK_PENALTY, class_weight="balanced")
    classifier.fit(vectors[: len(examples)], list(examples.values()))
    chances = classifier.predict_proba(vectors[len(examples) :])[:, 1]
    return known | dict(zip(unknown, chances.tolist(), strict=True))


def without_subjects(item: str, chances: Mapping[str, float]) -> str:
    """From "I like my chemistry class", "I like this activity". One with no other words stays as it is."""

    def marked(word: re.Match[str]) -> str:
        chance = chances.get(_folded(word[0]), 0)
        if chance < _PART_OF_A_SUBJECT:
            return word[0]
        return (_SUBJECT if chance >= _A_SUBJECT else _PART) * len(word[0])

    # The marks are as long as their words, so a phrase has the same place in the item.
    phrases = list(_PHRASE.finditer(_WORD.sub(marked, item)))
    starts = [0, *(phrase.end() for phrase in phrases)]
    stops = [*(phrase.start() for phrase in phrases), len(item)]
    rest = [item[start:stop] for start, stop in zip(starts, stops, strict=True)]
    if not phrases or not any(map(_WORD.search, rest)):
        return item
    # Said twice, the stand-in would itself become a subject that items share.
    return rest[0] + _IN_PLACE_OF_A_SUBJECT + "it".join(rest[1:])


def listed(name: str) -> list[str]:
    """The words of one of the two lists of examples."""
    lines = resources.files(__package__).joinpath(f"{name}.txt").read_text("utf-8").splitlines()
    return [word for line in lines if not line.startswith("#") for word in line.split()]


def _folded(word: str) -> str:
    return word.casefold().replace("’", "'")
