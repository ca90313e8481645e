"""What the encoder reads of an item: its own words and its stem's, without markings and instructions."""

import re

from evtcefr.tasks.evt.instructions import end_of_instruction
from evtcefr.tasks.evt.markings import end_of_marking, without_reverse_mark
from evtcefr.tasks.task import after_stem

_IN_BRACKETS = re.compile(r"\([^()]*\)")
_MOST_MARKINGS = 20  # a text that begins with more is no item, and is left as it is


def item_wording(item: str, stem: str | None = None) -> str:
    """From "3. I dislike maths. (R)", "I dislike maths.". A text that has nothing else stays as it is.

    Applied to its own result this changes nothing, so it does not matter how often a text passes through.
    """
    wording = _own_words(item) or item
    return item_wording(after_stem(wording, _own_words(stem))) if stem and item.strip() else wording


def _own_words(text: str) -> str:
    """Empty if `text` holds nothing but markings, instructions and a remark in brackets."""
    text, start = without_reverse_mark(text.strip()), 0
    for _ in range(_MOST_MARKINGS):
        if (end := max(end_of_marking(text, start), end_of_instruction(text, start))) == start:
            break
        start = end
    else:
        start = 0
    rest = text[start:]
    return rest if any(map(str.isalpha, rest)) and not _IN_BRACKETS.fullmatch(rest) else ""
