"""Texts whose level means little: too few words to show one, or not English."""

from evtcefr.tasks.language import is_not_english

FEWEST_WORDS = 5

# A learner's English is often a close second to another language. It must lose clearly to be flagged.
_ODDS_AGAINST_ENGLISH = 10 / 3


def doubts_about(text: str) -> tuple[str, ...]:
    is_short = len(text.split(maxsplit=FEWEST_WORDS)) < FEWEST_WORDS
    is_foreign = is_not_english(text, times_as_likely=_ODDS_AGAINST_ENGLISH)
    return ("short",) * is_short + ("not_english",) * is_foreign
