"""A text's stronger and weaker sentences, by the grammar and conventions that the model finds in each."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from evtcefr.metrics.confusion import Floats
from evtcefr.tasks.cefr.measures import sentence_spans

if TYPE_CHECKING:
    from evtcefr.inference.predictor import Predictor

TRAITS = ("grammar", "conventions")
"""Of the traits, these two follow best what correctors change in a sentence."""
STRONGER, WEAKER = "stronger", "weaker"

_MARKED, _FEWEST_SENTENCES = 2, 3
# In points of the traits, from the text's middle sentence.
_LEAST_GAP = 0.15


class Piece(NamedTuple):
    text: str
    mark: str = ""


def marked_texts(predictor: "Predictor", texts: Sequence[str]) -> list[list[Piece]]:
    """Each text in pieces, with up to two sentences of each mark. A sentence is rated by itself."""
    spans = [list(sentence_spans(text)) for text in texts]
    sentences = [text[start:stop] for text, own in zip(texts, spans, strict=True) for start, stop in own]
    scores = np.array(
        [
            np.mean([each.traits[name] for name in TRAITS]) if each.traits else np.nan
            for each in predictor.predict(sentences)
        ]
    )
    by_text = np.split(scores, np.cumsum(list(map(len, spans)))[:-1])
    return [
        _pieces(text, own, _marks(found)) for text, own, found in zip(texts, spans, by_text, strict=False)
    ]


def _marks(scores: Floats) -> dict[int, str]:
    rated = np.flatnonzero(np.isfinite(scores))
    if len(rated) < _FEWEST_SENTENCES:
        return {}
    order = rated[np.argsort(scores[rated])].tolist()
    gaps = scores - np.median(scores[rated])
    weaker = {place: WEAKER for place in order[:_MARKED] if gaps[place] <= -_LEAST_GAP}
    return weaker | {place: STRONGER for place in order[-_MARKED:] if gaps[place] >= _LEAST_GAP}


def _pieces(text: str, spans: Sequence[tuple[int, int]], marks: dict[int, str]) -> list[Piece]:
    pieces, done = [], 0
    for place in sorted(marks):
        start, stop = spans[place]
        pieces += [Piece(text[done:start]), Piece(text[start:stop], marks[place])]
        done = stop
    return [*pieces, Piece(text[done:])]
