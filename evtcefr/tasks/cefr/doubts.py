"""Texts whose level means little: too few words to show one, or not English."""

from functools import cache
from typing import Any

FEWEST_WORDS = 5

# Enough to tell a language, and it keeps the check from slowing a GPU down.
_CHARACTERS_READ = 600
# A learner's English is often a close second to another language. It must lose clearly to be flagged.
_LEAST_ODDS_OF_ENGLISH = 0.3


def doubts_about(text: str) -> tuple[str, ...]:
    is_short = len(text.split(maxsplit=FEWEST_WORDS)) < FEWEST_WORDS
    return ("short",) * is_short + ("not_english",) * _is_not_english(text)


def _is_not_english(text: str) -> bool:
    chances = dict(_identifier().rank(text.strip()[:_CHARACTERS_READ]))
    return chances["en"] < _LEAST_ODDS_OF_ENGLISH * max(chances.values())


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
