"""Counts that anybody can check by hand: a text's words and sentences. No model is involved."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

WINDOW = 50
_WORD = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*")
_END = re.compile(r"""(?<![.?!])[.?!]++["'’”)]*+(?=\s|$)|\n[^\S\n]*+\n""")
_ABBREVIATION = re.compile(r"\b(?:Mrs?|Ms|Dr|Prof|St|vs|e\.g|i\.e|U\.[SK]|[A-HJ-Z])$")


class Measures(NamedTuple):
    words: int
    variety: float | None
    """Different words in `WINDOW` running words, averaged over the text. None for a shorter text."""
    sentence_length: float | None


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence begins and ends. A blank line ends one too."""
    start = 0
    ends = (
        end.end()
        for end in _END.finditer(text)
        if not (end[0] == "." and _ABBREVIATION.search(text, max(0, end.start() - 5), end.start()))
    )
    for stop in (*ends, len(text)):
        if _WORD.search(piece := text[start:stop]):
            yield stop - len(piece.lstrip()), start + len(piece.rstrip())
        start = stop


def measures_of(text: str) -> Measures:
    """The variety is a moving-average type-token ratio, which does not fall as a text grows."""
    words, window, different = _WORD.findall(text.casefold()), Counter[str](), 0
    for index, word in enumerate(words):
        window[word] += 1
        if index >= WINDOW:
            window[left := words[index - WINDOW]] -= 1
            if not window[left]:
                del window[left]
        different += len(window) * (index >= WINDOW - 1)
    windows, sentences = len(words) - WINDOW + 1, sum(1 for _ in sentence_spans(text))
    return Measures(
        len(words), different / windows if windows > 0 else None, len(words) / sentences if words else None
    )
