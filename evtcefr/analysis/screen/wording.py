"""The faults that an item's words show by themselves, without a model."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from evtcefr.analysis.align.words import rare_words
from evtcefr.analysis.screen import faults
from evtcefr.analysis.screen.faults import Fault
from evtcefr.tasks.cefr.measures import words_in
from evtcefr.tasks.task import Task

MOST_WORDS = 20
_MOST_RARE_WORDS = 4
"""So many make an item one to rewrite, and more count no further."""
_SHARE_OF_A_SUBJECT = 0.2

_NEGATION = re.compile(
    r"\b(?:\w+n't|cannot|not|never|no|none|nothing|nobody|nowhere|neither|hardly|scarcely|rarely|seldom)\b"
)
_NO_NEGATION = re.compile(
    r"\b(?:not (?:only|just)|or not|no matter|says? no|no doubt|if not|(?:can't|cannot) (?:wait|help))\b"
)
# What follows one of these is denied, or not, by itself.
_NEW_CLAUSE = re.compile(
    r"[.,;:?!…()]|\b(?:and|but|or|nor|because|since|as|so|if|when|while|although|though)\b"
)
_NEGATIVE = re.compile(
    r"without|unless|fails?|dis(?:like|agree|interest|satisf|trust|approv|organi|honest|courag)\w*"
    r"|(?:use|point|worth|meaning|hope|help|care|power|sense|aim|clue)less"
)
_PREFIXED = re.compile(
    r"un(?!der|til|it|ion)(\w{3,})"
    r"|(?:in|im(?=[mp])|il(?=l)|ir(?=r))(?!valuable)(\w{3,}(?:ble|ant|ent|ate|ive|cal|ure|ect))"
)
_COMMON_FROM = 3.3
"""On the Zipf scale. "Important" is no denial of "portant"."""
_WORDS_WITHIN_REACH = 4
_PASSES_A_NEGATION_ON = frozenset({"think", "believe", "find", "consider", "say", "that"})
"""In "I do not think that …", the negation reaches to the end of the clause."""
_TWO_OBJECTS = re.compile(r"\b(at|for|to|in|with|about|from) (?:[\w']+,? ){1,6}(?:and|or)(?: also)? \1\b")
_RESPONDENT = re.compile(r"\b(?:I|me|my|myself|we|us|our|your?|this|these)\b", re.IGNORECASE)
_ABSOLUTE = re.compile(r"\b(?:always|every single|without exception|absolutely|all the time)\b")
_LEADING = re.compile(
    r"^like (?:all|most|any|every)\b|\b(?:every(?:one|body) (?:knows|agrees)|as we all know|obviously"
    r"|of course|(?:don't|wouldn't) you (?:agree|think)|isn't it true|experts (?:agree|say))\b"
)


def wording_faults(task: Task, items: Sequence[str]) -> list[list[Fault]]:
    """For each item. A rare word that many of them share is the draft's subject, and no item's fault."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    uses = Counter(word for item in items for word in set(words_in(item)))
    subject = {word for word, n in uses.items() if n >= max(3, _SHARE_OF_A_SUBJECT * len(items))}
    subject -= ENGLISH_STOP_WORDS
    is_on_subject = [not subject.isdisjoint(words_in(item)) for item in items]
    found = [list(_faults(task, item, subject)) for item in items]
    if sum(is_on_subject) > len(items) / 2:
        for own, item, names_it in zip(found, items, is_on_subject, strict=True):
            if not (names_it or _RESPONDENT.search(item) or _is_a_fragment(item)):
                own.append(Fault(faults.GENERAL))
    return found


def _is_a_fragment(item: str) -> bool:
    """Such as "solving equations", which has its respondent in a stem."""
    return not (item[:1].isupper() and item.endswith("."))


def _faults(task: Task, item: str, subject: Collection[str]) -> Iterator[Fault]:
    plain = item.casefold().replace("’", "'")
    denials = max(map(_denials, _NEW_CLAUSE.split(_NO_NEGATION.sub("", plain))), key=len)
    if len(denials) > 1:
        yield Fault(faults.DOUBLE_NEGATIVE, " … ".join(denials[:3]))
    elif denials:
        yield Fault(faults.NEGATED, denials[0])
    if leading := _LEADING.search(plain):
        yield Fault(faults.LEADING, leading[0])
    if task.clauses(item) or _TWO_OBJECTS.search(plain):
        yield Fault(faults.TWO_IN_ONE)
    if (words := len(words_in(item))) > MOST_WORDS:
        yield Fault(faults.LONG, f"{words:,} words")
    rare = [word for word in rare_words(item[:1].lower() + item[1:]) if word not in subject]
    if rare:
        yield Fault(faults.RARE_WORDS, ", ".join(rare), min(len(rare), _MOST_RARE_WORDS))
    if absolute := _ABSOLUTE.search(plain):
        yield Fault(faults.ABSOLUTE, absolute[0])


def _denials(clause: str) -> list[str]:
    """Its negations. After a single one, also a negative word that this turns round: "not … useless"."""
    negations = list(_NEGATION.finditer(clause))
    if len(negations) != 1:
        return [each[0] for each in negations]
    [negation] = negations
    following = words_in(clause[negation.end() :])
    if _PASSES_A_NEGATION_ON.isdisjoint(following[:2]):
        following = following[:_WORDS_WITHIN_REACH]
    return [negation[0], *filter(_is_negative, following)]


def _is_negative(word: str) -> bool:
    from wordfreq import zipf_frequency

    if _NEGATIVE.fullmatch(word):
        return True
    prefixed = _PREFIXED.fullmatch(word)
    return prefixed is not None and zipf_frequency(prefixed[1] or prefixed[2], "en") >= _COMMON_FROM
