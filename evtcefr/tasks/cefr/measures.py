"""Counts that anybody can check by hand: a text's words and sentences. No model is involved."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

WINDOW = 50
_WORD = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*")


class Measures(NamedTuple):
    words: int
    variety: float | None
    """Different words in `WINDOW` running words, averaged over the text. None for a shorter text."""
    sentence_length: float | None


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence begins and ends, without the space around it."""
    from sentencex import segment

    stop = 0
    for sentence in map(str.strip, segment("en", text)):
        if _WORD.search(sentence) and (start := text.find(sentence, stop)) >= 0:
            yield start, (stop := start + len(sentence))


def words_in(text: str) -> list[str]:
    """In lower case, and with one kind of apostrophe."""
    return _WORD.findall(text.casefold().replace("’", "'"))


def runs_of(words: Sequence[str], length: int) -> Iterator[tuple[str, ...]]:
    """Every run of so many words, in order."""
    return zip(*(words[start:] for start in range(length)), strict=False)


def measures_of(text: str) -> Measures:
    """The variety is a moving-average type-token ratio, which does not fall as a text grows."""
    words, window, different = words_in(text), Counter[str](), 0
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
