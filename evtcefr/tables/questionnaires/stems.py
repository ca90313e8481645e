"""What leads in to a list of items, and how much of it is their stem.

The model reads a stem with each item, so an instruction must not become one.
"""

import re

from evtcefr.tables.content import words_in
from evtcefr.tables.questionnaires import phrases
from evtcefr.tables.questionnaires.blocks import Block

_MOST_WORDS = 45
_OPEN_ENDS = ("…", "...")
_HINT = re.compile(
    r"\s?\((?:please|tick|circle|check|mark|select|choose|fill|shade|one|\d)[^()]{0,200}\)\.?", re.IGNORECASE
)
_OF_ANSWERING = re.compile(
    r"\b(?:statements?|items?|sentences|questions|scales?|(?:dis)?agree(?:ment)?|true (?:of|for)"
    r"|describes? you|appl(?:y|ies) to you|circle|tick|box(?:es)?|(?:your|one|the|an) (?:answers?"
    r"|responses?)|options?|instructions?|as follows)\b",
    re.IGNORECASE,
)
_COMMAND = re.compile(
    r"\b(?:please|indicate|rate|select|choose|mark|fill in|tell us|you should)\b|^(?:read|use|using|check"
    r"|answer|respond)\b",
    re.IGNORECASE,
)
_NAMES_THE_JUDGEMENT = re.compile(
    r"\b(?:how|your) (?:confiden|certain|sure|importan|useful|interest|valuable|difficult|anxious|worried)",
    re.IGNORECASE,
)
_SETS_THE_SCENE = re.compile(r"(?:in|during|over|at|when|while|since|compared|after|before)\b", re.IGNORECASE)


def leads_in(block: Block, following: Block) -> bool:
    """Whether the items that begin with `following` complete or answer this block."""
    text = _HINT.sub("", block.text[-2000:]).rstrip(" *")
    if not (following.is_listed or following.text.startswith(_OPEN_ENDS)) or text.startswith(_OPEN_ENDS):
        return False
    points_below = bool(re.search(r"\b(?:following|these statements|each of these|below)\b", text))
    is_open = text.endswith((*_OPEN_ENDS, ":")) or "?" in text
    if block.marker == "number":
        if following.marker == "number" and not _is_a_part(following, block):
            return False
        return (
            points_below
            or text.endswith(_OPEN_ENDS)
            or (is_open and not block.is_rated and not block.choices)
        )
    if block.marker or block.choices or phrases.is_apparatus(text):
        return False
    if block.is_rated and not text.endswith((*_OPEN_ENDS, ":")):
        # The names of a scale's points may stand beside it, in a table's first row.
        return is_open and (points_below or following.number == "1")
    is_completed = phrases.goes_on(following.text) and not text[:1].islower()
    if is_completed and not phrases.ends_a_sentence(text):
        return True
    is_a_heading = text.endswith(":") and words_in(text) < 4 and not _is_a_beginning(text)
    return is_open and not is_a_heading


def stem_in(lead_in: str, first_item: str) -> str | None:
    """The last sentence of `lead_in` that the items complete or answer, if any does."""
    text = _HINT.sub("", lead_in[-2000:]).rstrip(" *")
    sentences = re.split(
        r"(?<=[a-z)][.!?])(?<!\be\.g\.)(?<!\bi\.e\.) (?=[A-Z])|(?<=[a-z]:) (?=I\b|My\b|How\b)", text
    )
    if _is_a_stem(sentences[-1], first_item):
        return sentences[-1]
    questions = [each for each in sentences[:-1] if each.endswith("?") and _is_a_stem(each, first_item)]
    return questions[-1] if questions else None


def is_an_instruction(stem: str, first_item: str) -> bool:
    """Whether a supposed stem only says how to answer. "Rate how useful each is" also says what is asked."""
    if _NAMES_THE_JUDGEMENT.search(stem) and not phrases.is_a_statement(first_item):
        return False
    if stem.endswith(_OPEN_ENDS) or phrases.is_about_oneself(stem):
        return bool(_OF_ANSWERING.search(stem) and _COMMAND.search(stem))
    return bool(_OF_ANSWERING.search(stem) or _COMMAND.search(stem))


def _is_a_stem(sentence: str, first_item: str) -> bool:
    if words_in(sentence) > _MOST_WORDS or is_an_instruction(sentence, first_item):
        return False
    if sentence.endswith(_OPEN_ENDS) or phrases.goes_on(first_item):
        return True
    if sentence.endswith("?"):
        return not first_item.endswith("?")
    is_addressed = bool(re.search(r"\byour?\b", sentence)) and not phrases.is_a_statement(first_item)
    return sentence.endswith(":") and (_is_a_beginning(sentence) or is_addressed)


def _is_a_beginning(text: str) -> bool:
    is_a_clause = phrases.is_about_oneself(text) or bool(
        re.search(r"\b(?:is|are|was|were|because|to):$", text)
    )
    return is_a_clause or bool(_SETS_THE_SCENE.match(text))


def _is_a_part(block: Block, whole: Block) -> bool:
    """As 4a, 4.1 and a new 1 are of 4."""
    is_below = bool(re.fullmatch(rf"{re.escape(whole.number)}(?:[a-z]|[._]\d+)", block.number))
    return is_below or (block.number == "1" and block.is_rated and not whole.is_rated)
