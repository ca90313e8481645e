"""What the encoder reads of an item: its own words and its stem's, without markings and instructions."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from evtcefr.tasks.evt.instructions import MAY_INSTRUCT, end_of_instruction
from evtcefr.tasks.evt.markings import end_of_marking, without_reverse_mark
from evtcefr.tasks.task import after_stem

_IN_BRACKETS = re.compile(r"\([^()]*\)")
# It begins with two words, and ends with a word and its punctuation, so it has no marking.
_UNMARKED = r"(?s)^[A-Za-z][A-Za-z'’-]*,? [A-Za-z].*[A-Za-z\d][.?!…\"'’”]{0,3}$"
_MOST_MARKINGS = 20  # a text that begins with more is no item, and is left as it is


def item_wording(item: str, stem: str | None = None) -> str:
    """From "3. I dislike maths. (R)", "I dislike maths.". A text that has nothing else stays as it is.

    Applied to its own result this changes nothing, so it does not matter how often a text passes through.
    """
    wording = _own_words(item) or item
    return item_wording(after_stem(wording, _own_words(stem))) if stem and item.strip() else wording


def item_wordings(items: pa.Array) -> pa.Array:
    """`item_wording` for a column. Most items plainly have nothing to lose, and never reach Python."""
    may_instruct = pc.match_substring_regex(pc.ascii_lower(items), MAY_INSTRUCT)
    may_change = pc.or_(may_instruct, pc.invert(pc.match_substring_regex(items, _UNMARKED)))
    if not may_change.true_count:
        return items
    distinct = items.filter(may_change).dictionary_encode()
    changed = pa.array(map(item_wording, distinct.dictionary.to_pylist()), items.type)
    return pc.replace_with_mask(items, may_change, changed.take(distinct.indices))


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
