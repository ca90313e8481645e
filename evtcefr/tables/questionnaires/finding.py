"""Which of a document's blocks are its items, and what heads them.

An item is a block that is listed, or has a response scale beside it, or stands in a run of statements, and is
not an instruction, an answer, a background question or a note.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from statistics import median

from evtcefr.tables.content import words_in
from evtcefr.tables.questionnaires import phrases
from evtcefr.tables.questionnaires.blocks import Block

_MOST_WORDS = 80
_MOST_HEADING_WORDS = 9
_MOST_ANSWERS = 30
_NUMBERS = r"(?P<numbers>(?:[Q#]?\d{1,3}\s?(?:\(?R\)?|\*)?(?:\s?[,;+&]\s?|,? and |\b\.?)){2,60})"
_KEYS = (
    re.compile(rf"(?P<name>[A-Z][A-Za-z -]{{2,50}})\s?[:=]\s?(?:[Ii]tems? )?{_NUMBERS}"),
    re.compile(rf"[Ii]tems {_NUMBERS} (?:make up|form|measure|assess) (?:the )?(?P<name>[A-Za-z -]{{3,50}})"),
)
_REVERSED_KEY = re.compile(
    rf"(?i:reverse)[^.\d]{{0,40}}{_NUMBERS}|[Ii]tems {_NUMBERS.replace('numbers', 'first')} (?:are"
    r"|is) reverse"
)


@dataclass
class Item:
    text: str
    number: str | None = None
    subscale: str | None = None
    stem: str | None = None
    reversed: bool = False
    page: int | None = None
    doubt: str | None = None
    """Why a person should check this row."""


def items_among(blocks: Sequence[Block]) -> list[Item]:
    blocks = [
        block for block in blocks if not phrases.is_anchor(block.text) or (block.marker and block.is_rated)
    ]
    items: dict[tuple[str, str | None], Item] = {}
    subscale = stem = None
    is_appendix = False
    in_a_run = _runs_of_statements(blocks)
    for index, block in _without_answers(blocks):
        text, is_reversed, tag = phrases.without_marks(block.text)
        following = blocks[index + 1] if index + 1 < len(blocks) else None
        if not any(map(str.isalpha, text)):
            continue
        if _is_stem(block, following):
            stem = _last_sentence(text)
        elif _is_item(block, index in in_a_run, is_appendix):
            item = Item(
                text,
                block.number or None,
                block.subscale or tag or subscale,
                stem,
                is_reversed or block.is_reversed,
            )
            item.page = block.page
            item.doubt = _doubt(block, text)
            # A key may list the items again, by subscale.
            first = items.setdefault((text.casefold(), None if is_appendix else stem), item)
            first.subscale = first.subscale or item.subscale
        elif not (block.marker and not block.is_bold):
            is_heading = _is_heading(block)
            if is_heading or phrases.begins_an_appendix(text) or phrases.is_instruction(text):
                is_appendix = phrases.begins_an_appendix(text)
            if is_heading:
                is_a_name = index > 0 and not is_appendix and not phrases.is_instruction(text)
                subscale = text.rstrip(":") if is_a_name else None
                stem = None
            elif words_in(text) > 5:
                stem = None
    found = list(items.values())
    _apply_key(found, blocks)
    return found


def _is_item(block: Block, is_in_a_run: bool, is_appendix: bool) -> bool:
    text = block.text
    is_own = phrases.is_about_oneself(text) or text.endswith("?")
    if phrases.is_apparatus(text) or phrases.is_background(text) or words_in(text) > _MOST_WORDS:
        return False
    if phrases.is_a_reply(text):
        return False
    if phrases.is_instruction(text) and not (block.marker == "number" and text.endswith("?")):
        return False
    if (
        (block.is_bold or text.isupper())
        and not (is_own or phrases.ends_a_sentence(text))
        and _is_heading(block)
    ):
        return False
    if block.marker or block.is_rated:
        return is_own or block.is_rated or not is_appendix
    return is_in_a_run or (
        block.is_over_a_scale and words_in(text) < 45 and (is_own or phrases.ends_a_sentence(text))
    )


def _is_stem(block: Block, following: Block | None) -> bool:
    """Whether the items after this block complete or answer it."""
    if following is None or not (following.marker or following.is_rated or following.text[:1] in "…."):
        return False
    is_open = block.text.endswith(("…", "...", ":", "?"))
    if (
        block.marker == "number"
        and following.marker != "number"
        and re.search(r"\b(?:the following|these statements)\b|…$", block.text)
    ):
        return True
    if block.marker == "number":
        return (
            is_open
            and following.marker != "number"
            and not block.is_rated
            and (following.is_rated or not _are_answers([following]))
        )
    is_alike = block.is_rated and not block.text.endswith(("…", "...", ":"))
    is_a_heading = (
        block.text.endswith(":") and words_in(block.text) < 4 and not phrases.is_about_oneself(block.text)
    )
    goes_on = (
        following.text[:1].islower()
        and not block.text[:1].islower()
        and not phrases.ends_a_sentence(block.text)
    )
    return (is_open or goes_on) and not (
        block.marker or is_alike or is_a_heading or block.text[:1] in "…." or phrases.is_apparatus(block.text)
    )


def _is_heading(block: Block) -> bool:
    text = block.text
    is_plain = not (phrases.ends_a_sentence(text) or phrases.is_about_oneself(text)) and text[:1].isupper()
    return words_in(text) <= _MOST_HEADING_WORDS and (block.is_bold or is_plain)


def _without_answers(blocks: Sequence[Block]) -> Iterator[tuple[int, Block]]:
    """Leave out the choices that are listed under a question."""
    skipped_until = 0
    for index, block in enumerate(blocks):
        if index < skipped_until:
            continue
        after = blocks[index + 1 : index + 1 + _MOST_ANSWERS]
        is_background = phrases.is_background(block.text)
        if block.marker == "number" or is_background:

            def is_a_choice(each: Block, is_background: bool = is_background) -> bool:
                is_short = is_background and words_in(each.text) < 5 and not phrases.is_background(each.text)
                return bool(each.marker) and not each.is_rated and (each.marker != "number" or is_short)

            choices = list(takewhile(is_a_choice, after))
            if choices and (is_background or _are_answers(choices)):
                skipped_until = index + 1 + len(choices)
        yield index, block


def _are_answers(choices: Sequence[Block]) -> bool:
    is_short = median(words_in(each.text) for each in choices) <= 4 and not phrases.ends_a_sentence(
        choices[0].text
    )
    return is_short or phrases.is_a_reply(choices[0].text)


def _runs_of_statements(blocks: Sequence[Block]) -> set[int]:
    """Where three or more single sentences follow each other, most of them about oneself or questions."""

    def is_a_sentence(index: int) -> bool:
        text = phrases.without_marks(blocks[index].text)[0]
        is_whole = phrases.ends_a_sentence(text) or phrases.is_about_oneself(text) or text[:1] in "…."
        return is_whole and 1 < words_in(text) < 45 and len(re.findall(r"[a-z][.?!] [A-Z]", text)) < 2

    found: set[int] = set()
    for are_sentences, indices in groupby(range(len(blocks)), is_a_sentence):
        texts = {index: blocks[index].text for index in indices}
        own = sum(phrases.is_about_oneself(text) or text.endswith("?") for text in texts.values())
        unlisted = [index for index in texts if not (blocks[index].marker or blocks[index].is_rated)]
        if (
            are_sentences
            and len(unlisted) > max(2, len(texts) / 2)
            and (own >= len(texts) / 3 or len(texts) > 5)
        ):
            found.update(unlisted)
    return found


def _last_sentence(text: str) -> str:
    return re.split(r"(?<=[a-z)][.!]) (?=[A-Z])", text)[-1]


def _doubt(block: Block, text: str) -> str | None:
    if not (block.marker or block.is_rated):
        return "It has no number, and no response scale beside it."
    if words_in(text) > 45:
        return "It is long, and may hold more than one item."
    if block.marker != "number" and not block.is_rated and not phrases.is_about_oneself(text):
        return "It may be an entry of another list."
    return None


def _apply_key(items: Sequence[Item], blocks: Sequence[Block]) -> None:
    """A scoring key names items by their numbers: "Interest: 1, 4, 7R" or "Reverse items 2 and 5"."""
    by_number = {item.number: item for item in items if item.number}
    if len(by_number) < sum(bool(item.number) for item in items):  # several scales, each numbered from 1
        return
    for text in (block.text[:2000] for block in blocks if not block.marker):
        for key in (found for pattern in _KEYS for found in pattern.finditer(text)):
            name = re.sub(r" (?:facet|sub-?scale|scale|factor)s?\b.*", "", key["name"]).strip()
            for number, mark in re.findall(r"(\d+)\s?(\(?R|\*)?", key["numbers"]):
                if number in by_number and "revers" not in name.lower():
                    by_number[number].subscale = name
                    by_number[number].reversed |= bool(mark)
        for key in _REVERSED_KEY.finditer(text):
            for number in by_number.keys() & re.findall(r"\d+", key["numbers"] or key["first"]):
                by_number[number].reversed = True
