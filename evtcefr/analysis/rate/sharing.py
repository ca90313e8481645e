"""Which essays share long passages. That says nothing of who wrote them first, or why."""

from collections.abc import Sequence

import numpy as np

from evtcefr.metrics.confusion import Integers
from evtcefr.tasks.cefr.measures import runs_of, words_in

RUN, SHARED_WORDS = 8, 40
"""Two essays share long passages if this many words of one lie in runs of this length that both have."""
_MOST_NAMED = 3


def sharers(texts: Sequence[str], prompts: Sequence[str], students: Integers) -> list[list[int]]:
    """For each text, some other students' rows with which it shares long passages, or most of a short text.

    A run is credited to the first other student who has it, so the time grows only with the number of words.
    """
    words = [words_in(text) for text in texts]
    of_prompts = {prompt: _hashes(words_in(prompt)) for prompt in set(prompts)}
    runs = list(map(_hashes, words))
    rows = np.repeat(np.arange(len(texts)), list(map(len, runs)))
    _, firsts, kinds = np.unique(np.concatenate(runs), return_index=True, return_inverse=True)

    is_later = students[rows] != students[rows[firsts]][kinds]
    second = np.full(len(firsts), len(texts))
    np.minimum.at(second, kinds[is_later], rows[is_later])
    others = np.where(is_later, rows[firsts][kinds], second[kinds])

    found: list[dict[int, None]] = [{} for _ in texts]
    for row, own in enumerate(np.split(others, np.cumsum(list(map(len, runs)))[:-1])):
        own[np.isin(runs[row], of_prompts[prompts[row]])] = len(texts)
        enough = max(min(SHARED_WORDS, len(words[row]) // 2), SHARED_WORDS // 2)
        for other in np.unique(own[own < len(texts)]).tolist():
            if np.count_nonzero(np.convolve(own == other, np.ones(RUN))) >= enough:
                found[row][other] = None
                found[other][row] = None
    return [list(each)[:_MOST_NAMED] for each in found]


def _hashes(words: Sequence[str]) -> Integers:
    return np.fromiter(map(hash, runs_of(words, RUN)), np.int64)
