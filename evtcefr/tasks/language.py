"""Whether a text is in English, the only language that the models read."""

from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# Enough to tell a language.
_CHARACTERS_READ = 600
# Common in English, and no word of another language in the Latin alphabet that is used as often.
_ENGLISH = """
about always am.a and any anything are because been being believe can't could does doesn't don't easily
enjoy enough every everything feel feeling feels for.me from get give gives going good had hard have having
help helps how i'm i've i.am i.can i.do i.find i.like i.love i.was i.will in.my into is.a is.no is.not is.so
it's it.is keep know knowing knowledge life make makes many me.to might more most much myself never nothing
of.a of.my often on.my other others our people really seem seems should some something takes than that the
their them there these they thing things think thinking this those to.be to.do to.me to.my too try useful
usually very were what when where which while who why with without won't worry would you your
""".split()  # noqa: SIM905
_SPELLINGS = (
    r"my|it|not|can|wh[a-z]+|[a-z]{3,}(?:ly|ness|fied|shed|ated)|[a-z]*(?:ght|ough)[a-z]*"
    r"|(?:for|of|at|as|is) (?:a|an)|(?:on|at|for|of|to) me|i [a-z]+ (?:an|to|on|of|up)"
)
_ANY_WORD = rf"(?i)\b(?:{'|'.join(_ENGLISH).replace('.', ' ')}|{_SPELLINGS})\b"
_BEYOND_ASCII = r"[^\x00-\x7f\x{2010}-\x{2026}]"
_FIVE_WORDS = r"(?s)(?: (?:the|and|that|with|because|you|this|have|they|it|are|be|can|your) .*){5}"


def have_an_english_word(items: pa.Array) -> pa.Array:
    """One word is weak evidence, so it counts only where no letter has an accent."""
    has_word = pc.match_substring_regex(items, _ANY_WORD)
    return pc.and_not(has_word, pc.match_substring_regex(items, _BEYOND_ASCII))


def begin_in_english(essays: pa.Array) -> pa.Array:
    return pc.match_substring_regex(
        pc.binary_slice(essays.cast(pa.large_binary()), 0, _CHARACTERS_READ), _FIVE_WORDS
    )


def are_not_english(texts: pa.Array, *, times_as_likely: float, is_sure: pa.Array) -> NDArray[np.bool_]:
    """For each text, whether another language is more than `times_as_likely` as English.

    Identifying a language costs more than all else that the host does for a text, so those of which a quick
    look `is_sure` are spared it.
    """
    found = np.zeros(len(texts), bool)
    rows = np.flatnonzero(~is_sure.to_numpy(zero_copy_only=False))
    doubted = (text.strip()[:_CHARACTERS_READ] for text in texts.take(rows).to_pylist())
    found[rows] = [odds_against_english(text) > times_as_likely for text in doubted]
    return found


def odds_against_english(text: str) -> float:
    chances = _identifier().rank(text)
    return chances[0][1] / max(dict(chances)["en"], 1e-30)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
