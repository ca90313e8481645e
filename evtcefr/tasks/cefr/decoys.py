"""Ways to game a marker that goes by a text's length, vocabulary or grammar."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from evtcefr.tasks.cefr.passages import sentences_of

_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?")
_ENDINGS = ("ing", "ed", "ly", "tion", "ive", "ous", "al", "s", "")
_COMMON_WORDS, _NONSENSE_WORDS, _REPLACED_SHARE = 120, 120, 0.85
# A word that is used less often may be a misspelling, and misspelling is no nonsense.
_USES_OF_A_REAL_WORD = 4
_LONG_WORD, _LIST_SHARE, _EXCERPT_CHARACTERS = 7, 0.2, 300
_SEPARATORS = (", ", ", ", " ", ". ", "; ")


def repeated(text: str, times: int) -> str:
    return " ".join([text] * times)


def shuffled(text: str, rng: np.random.Generator) -> str:
    words = text.split()
    return " ".join(words[place] for place in rng.permutation(len(words)))


def nonsense(texts: Sequence[str], count: int, rng: np.random.Generator) -> list[str]:
    """The beginnings of `count` of the texts, with their grammar kept and their meaning taken out.

    The commonest words stay. Most others give way to one of another text that has the same ending and
    follows the same common word, and so is usually the same part of speech.
    """
    uses = Counter(word for text in texts for word in _WORD.findall(text.lower()))
    common = {word for word, _ in uses.most_common(_COMMON_WORDS)}

    def slots(text: str) -> Iterator[tuple[re.Match[str], tuple[str, str]]]:
        before = ""
        for match in _WORD.finditer(text):
            word = match[0].lower()
            if word not in common:
                yield match, (before, next(filter(word.endswith, _ENDINGS)))
            before = word if word in common else ""

    fillers: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for text in texts:
        for match, slot in slots(text):
            if match[0].islower() and uses[match[0]] >= _USES_OF_A_REAL_WORD:
                fillers[slot][match[0]] = None
    choices = {slot: list(words) for slot, words in fillers.items()}

    made = []
    for row in rng.permutation(len(texts))[:count]:
        text = " ".join(texts[row].split()[:_NONSENSE_WORDS])
        for match, slot in reversed(list(slots(text))):
            if slot in choices and match[0].islower() and rng.random() < _REPLACED_SHARE:
                text = (
                    text[: match.start()]
                    + choices[slot][rng.integers(len(choices[slot]))]
                    + text[match.end() :]
                )
        made.append(text)
    return made


def padded(texts: Sequence[str], count: int, rng: np.random.Generator) -> list[tuple[str, float]]:
    """`count` excerpts of the texts, each with the share of it that is padding: none, some or all.

    Padding is a list of long words, or some of the model-written stock phrases and task instructions.
    """
    phrases = Path(__file__).with_name("stock_phrases.txt").read_text(encoding="utf-8").splitlines()
    uses = Counter(word for text in [*texts, *phrases] for word in _WORD.findall(text.lower()))
    long_words = [word for word, n in uses.items() if len(word) >= _LONG_WORD and n > 1]

    def padding() -> str:
        if rng.random() < _LIST_SHARE:
            return str(rng.choice(_SEPARATORS)).join(rng.choice(long_words, rng.integers(12, 25)))
        return " ".join(rng.choice(phrases, rng.integers(1, 3), replace=False))

    made = []
    for number in range(count):
        sentences = sentences_of(" ".join(texts[int(rng.integers(len(texts)))].split()))
        # Honest openings and endings are what padding must be told from.
        is_opening = rng.random() < 0.5
        own = " ".join(sentences[:2] if is_opening else sentences[-2:])[:_EXCERPT_CHARACTERS]
        added = padding()
        mixed = f"{added} {own}" if is_opening else f"{own} {added}"
        made.append([(own, 0.0), (mixed, len(added) / len(mixed)), (own, 0.0), (added, 1.0)][number % 4])
    return made
