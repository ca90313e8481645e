"""The answers that are listed under a question."""

import re
from collections.abc import Iterator, Sequence
from statistics import median

from evtcefr.tables.content import words_in
from evtcefr.tables.questionnaires import background, phrases
from evtcefr.tables.questionnaires.blocks import Block

_MOST_CHOICES = 30
_MOST_WORDS = 5
_DEGREE = re.compile(
    r"\b(?:(?:dis)?agree|very|not at all|somewhat|slightly|extremely|quite|fairly|moderately|never|rarely"
    r"|sometimes|often|always|daily|weekly|monthly|once|times|poor|fair|good|excellent|much|a little|a lot"
    r"|low|high|average|definitely|probably|(?:dis)?satisfied|(?:un)?likely)\b(?! school)",
    re.IGNORECASE,
)
_SAYS_CHOOSE = re.compile(
    r"\ball that apply\b|\b(?:choose|select|tick|check|mark) (?:only )?one\b(?!.*each)", re.IGNORECASE
)
_ASKS_FOR_THE_BEST = re.compile(r"\bwhich\b[^.?]{0,40}\bbest\b", re.IGNORECASE)


def with_choices(blocks: Sequence[Block]) -> Iterator[Block]:
    """The blocks that are not choices. Each question is given its own."""
    index = 0
    while index < len(blocks):
        block = blocks[index]
        index += 1
        after = list(blocks[index : index + _MOST_CHOICES])
        hints = after[:1] if after and _is_a_hint(after[0]) else []
        choices = _alike(block, after[len(hints) :])
        says_choose = any(_SAYS_CHOOSE.search(each.text[:600]) for each in (block, *hints))
        if choices and _are_choices(block, choices, says_choose):
            block.choices = [choice.text for choice in choices]
            block.is_over_a_scale |= are_a_scale(block.choices)
            index += len(hints) + len(choices)
        yield block


def are_a_scale(choices: Sequence[str]) -> bool:
    """Whether the choices are degrees of one thing, and not kinds of thing."""
    degrees = sum(bool(_DEGREE.search(choice)) for choice in choices)
    anchors = sum(map(phrases.is_anchor, choices))
    return degrees > 1 or (len(choices) > 3 and anchors == len(choices) and all(map(words_in, choices)))


def _is_a_hint(block: Block) -> bool:
    """Such as "(Tick one box.)", between a question and its choices."""
    return not block.marker and words_in(block.text) < 10 and phrases.is_instruction(block.text)


def _alike(question: Block, after: Sequence[Block]) -> list[Block]:
    """The first blocks, as far as they are listed in one way, which is not that of the questions."""
    choices: list[Block] = []
    for block in after:
        is_short = words_in(block.text) <= _MOST_WORDS and not block.text.endswith(("?", ":"))
        if block.marker != after[0].marker or (block.is_rated and not phrases.is_anchor(block.text)):
            break
        if block.marker == "number":
            is_in_order = block.number.isdecimal() and int(block.number) - len(choices) in (0, 1)
            if (
                not is_in_order
                or block.text.endswith(("?", ":"))
                or (_follows(block, question) and not is_short)
            ):
                break
        elif not block.marker:
            is_a_heading = block.is_bold and not phrases.is_anchor(block.text)
            is_a_heading |= phrases.begins_an_appendix(block.text)
            if not is_short or is_a_heading or phrases.is_a_statement(block.text):
                break
        elif block.marker == question.marker and not phrases.is_anchor(block.text):
            break
        choices.append(block)
    # An unmarked heading may follow the last point of a scale.
    is_unmarked = bool(choices) and not choices[0].marker
    if (
        is_unmarked
        and are_a_scale([each.text for each in choices[:-1]])
        and not _is_a_degree(choices[-1].text)
    ):
        choices.pop()
    return choices


def _is_a_degree(text: str) -> bool:
    return phrases.is_anchor(text) or bool(_DEGREE.search(text))


def _follows(block: Block, question: Block) -> bool:
    digits = re.search(r"\d+$", question.number)
    return digits is not None and int(block.number) == int(digits[0]) + 1


def _are_choices(question: Block, choices: Sequence[Block], says_choose: bool) -> bool:
    texts = [choice.text for choice in choices]
    asks = question.is_listed or "?" in question.text or question.text.endswith(":")
    is_background = background.is_background(question.text)
    if not (asks or is_background or phrases.is_a_statement(question.text)):
        return False
    if choices[0].marker == "number" and _follows(choices[0], question):
        return False
    if sum(map(phrases.is_anchor, texts)) > len(texts) / 2 or background.are_kinds_of_person(texts):
        return len(texts) > 1
    if phrases.is_a_reply(texts[0]) or _ASKS_FOR_THE_BEST.search(question.text[:600]):
        return True
    if sum(map(phrases.is_a_statement, texts)) > len(texts) / 2 and not background.is_background(
        question.text.rstrip(":")
    ):
        return False
    is_short = median(map(words_in, texts)) < _MOST_WORDS and not phrases.ends_a_sentence(texts[0])
    if not choices[0].marker:
        return len(texts) > 1 and (is_background or "?" in question.text)
    if choices[0].marker == "number" and question.marker != "number":
        # These may be a scale's items, under a heading or a stem.
        return is_short and "?" in question.text and (is_background or says_choose)
    if question.marker == "number":
        return is_short or is_background or says_choose or background.asks_for_a_fact(question.text)
    is_factual = background.asks_for_a_fact(question.text) or (is_background and is_short)
    return says_choose or is_factual or (is_short and are_a_scale(texts))
