"""Items whose construct means little, since they are not in English."""

import re

from evtcefr.tasks.language import is_not_english

# An item is short, and a few English words often pass for another language's.
_ODDS_AGAINST_ENGLISH = 10
# Identifying the language costs more than all else that the host does for an item. Most items are spared it.
_SURELY_ENGLISH = re.compile(
    r"\b(?:the|and|that|this|with|you|your|would|when|what|because)\b", re.IGNORECASE
)


def doubts_about(item: str) -> tuple[str, ...]:
    if item.isascii() and _SURELY_ENGLISH.search(item):
        return ()
    return ("not_english",) * is_not_english(item, times_as_likely=_ODDS_AGAINST_ENGLISH)
