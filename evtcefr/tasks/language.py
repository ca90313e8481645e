"""Whether a text is in English, the only language that the models read."""

from functools import cache
from typing import Any

# Enough to tell a language, and it keeps the check from slowing a GPU down.
_CHARACTERS_READ = 600


def is_not_english(text: str, *, times_as_likely: float) -> bool:
    """Whether another language is more than `times_as_likely` as English."""
    chances = dict(_identifier().rank(text.strip()[:_CHARACTERS_READ]))
    return max(chances.values()) > times_as_likely * chances["en"]


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
