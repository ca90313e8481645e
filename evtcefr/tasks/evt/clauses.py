"""The parts of an item that a respondent could agree with one by one."""

import re

_JOINT = re.compile(
    r"\s?;\s|,? (?:but also|but|and also|and|although|even though|though|yet|while|whereas) ", re.IGNORECASE
)
_OPENING_CLAUSE = re.compile(r"(?:Although|Even though|Though|While) ([^,]{1,200}), (.+)")
_SUBJECT = re.compile(r"(?:I|it|they|this|that|he|she|we|you|my|the|there)\b", re.IGNORECASE)
_VERB = re.compile(
    r"(?:is|are|am|will|can|would|do|does|makes?|takes?|helps?|gives?|costs?|leaves?|finds?)\b"
)
_COPULA = re.compile(r"(.+\b(?:is|are|be|am|find \w+))(?: (?:both|not only))? [\w-]+(?: [\w-]+)?$")
_LONGEST = 400


def clauses_of(item: str) -> list[tuple[str, str]]:
    """Each way to read `item` as two statements: "Maths is fun and useful" also says "Maths is useful"."""
    item = item.strip().rstrip(".")
    if len(item) > _LONGEST:
        return []
    if opening := _OPENING_CLAUSE.fullmatch(item):
        return [(_sentence(opening[1]), _sentence(opening[2]))]
    found = []
    for joint in _JOINT.finditer(item):
        first, second = item[: joint.start()], item[joint.end() :]
        copula = _COPULA.match(first)
        if len(first.split()) < 3:
            continue
        if _VERB.match(second):
            second = f"{'I' if first.startswith('I ') else 'It'} {second}"
        elif not (_SUBJECT.match(second) and len(second.split()) > 2):
            is_a_predicate = first.startswith("I ") and joint[0].strip(", ") != "and"
            if not (copula or is_a_predicate):
                continue  # two nouns, as in "maths and science"
            second = f"{copula[1] if copula else 'I'} {second}"
        found.append((_sentence(first), _sentence(second)))
    return found[:3]


def _sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."
