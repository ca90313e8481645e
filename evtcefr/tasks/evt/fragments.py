"""The card's fragment filter: "Feeling confident about maths." is no item, but "Doing well matters." is.

Without a parser this cannot be exact, so it errs towards keeping: a text is a fragment only if it opens
with a present participle and nothing after it could be a finite verb.
"""

import re
from itertools import pairwise

_WORD = re.compile(r"[a-z]+(?:['’][a-z]+)?")
_PARTICIPLE = re.compile(
    r"(?!(any|every|no|some)?thing$|during$|evening$|morning$)[^\Waeiouy]*[aeiouy]\w*ing"
)
_FINITE = re.compile(
    r"am|are|is|was|were|can|cannot|could|may|might|must|shall|should|will|would|do|does|did|has|have|had"
    r"|became|brought|came|cost|counts|felt|gave|got|helps|hurts|kept|left|made|matters|meant|put|taught|took"
    r"|i|we|they|he|she|\w+['’](t|m|re|ve|ll|d)"
)
_INFLECTED = re.compile(r"(?!(this|his|its|towards)$)\w+([^s]s|ed)")
# After one of these, a word that ends in -s or -ed is a noun or an adjective.
_BEFORE_NO_VERB = re.compile(
    r"an?|the|my|our|your|his|her|their|these|those|all|any|some|many|more|new|other|good|high|own|being|feeling"
    r"|about|at|by|for|from|in|into|of|on|to|with|without|and|or"
)


def is_participial_fragment(text: str) -> bool:
    words = _WORD.findall(text.casefold())
    if len(words) < 2 or not _PARTICIPLE.fullmatch(words[0]) or "?" in text:
        return False
    could_be_verbs = (
        _INFLECTED.fullmatch(word) and not _BEFORE_NO_VERB.fullmatch(before)
        for before, word in pairwise(words[:-1])  # a verb is seldom the last word
    )
    return not any(map(_FINITE.fullmatch, words)) and not any(could_be_verbs)
