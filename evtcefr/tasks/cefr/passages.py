"""What the pooled network reads of a text: its words, without its layout and without pasted repeats."""

import math
import re

from evtcefr.encoders.tokens import Passage

# Beyond this many words, a longer text is no sign of a higher level.
WORDS_COUNTED = 400
# Writers echo a phrase of the prompt. A run of this many words that comes again has been pasted.
_PASTED_WORDS = 16
_PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201a\u00b4`\u201c\u201d\u201e", "'''''\"\"\"")
_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")


def as_one_passage(text: str) -> list[Passage]:
    plain = " ".join(_without_repeats(text.translate(_PLAIN_QUOTES).split()))
    distinct = set(_WORD.findall(plain.lower())[:WORDS_COUNTED])
    return [Passage(plain, math.log(len(distinct) or 1))]


def as_sentences(text: str) -> list[Passage]:
    from sentencex import segment

    sentences = [each for each in segment("en", text) if each.strip()] or [text]
    return [passage for each in sentences for passage in as_one_passage(each)]


def _without_repeats(words: list[str]) -> list[str]:
    seen: set[tuple[str, ...]] = set()
    kept, pasted_until = [], 0
    for place, word in enumerate(words):
        run = tuple(words[place : place + _PASTED_WORDS])
        if run in seen:
            pasted_until = place + _PASTED_WORDS
        seen.add(run)
        if place >= pasted_until:
            kept.append(word)
    return kept
