"""A document's items, each with the scale and the stem that head it, and any reason to check it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evtcefr.tables.content import words_in
from evtcefr.tables.formats.pdf import UNREAD
from evtcefr.tables.questionnaires import background, phrases
from evtcefr.tables.questionnaires.blocks import Block
from evtcefr.tables.questionnaires.keys import key_in
from evtcefr.tables.questionnaires.numbering import gaps
from evtcefr.tables.questionnaires.roles import Role, with_roles
from evtcefr.tables.questionnaires.scale_names import is_a_signpost, scale_name
from evtcefr.tables.questionnaires.stems import stem_in

_MOST_PARAGRAPHS_BETWEEN = 3
_EXPORTED_CODE = re.compile(r"\s\(\d{1,3}\)$")
"""Qualtrics prints one after each row of a matrix."""

Outline = Sequence[tuple[Block, Role]]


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
    outline = with_roles(blocks)
    headings = dict(_headings(outline))
    if len(set(headings.values())) < 2:  # a lone heading is a title
        headings = {}
    stems = dict(_stems(outline))
    # A question that was rightly left out makes no gap.
    missing = gaps([block.number if role is not Role.OTHER else "" for block, role in outline])
    tagged = sum(bool(phrases.without_marks(block.text)[2]) for block, role in outline if role is Role.ITEM)
    items: dict[tuple[str, str | None], Item] = {}
    gap = None
    for index, (block, role) in enumerate(outline):
        gap = None if role is Role.BACKGROUND else missing.get(index, gap)
        if role is not Role.ITEM:
            continue
        text, is_reversed, tag = phrases.without_marks(_EXPORTED_CODE.sub("", block.text))
        item = Item(
            text,
            number=None if block.marker == "bullet" else block.number or None,
            subscale=block.subscale or (tag if tagged > 2 else None) or headings.get(index),
            stem=stems.get(index),
            reversed=is_reversed or block.is_reversed,
            page=block.page,
            doubt=gap or _doubt(block, text),
        )
        gap = None
        # A key may list the items again, by subscale.
        first = items.setdefault((text.casefold(), item.stem), item)
        first.subscale = first.subscale or item.subscale
    found = list(items.values())
    _apply_key(found, outline)
    return found


def _headings(outline: Outline) -> Iterator[tuple[int, str]]:
    """The scale that heads each item. It ends where anything suggests that another has begun unnamed."""
    name = None
    paragraphs = 0
    last_item: Block | None = None
    for index, (block, role) in enumerate(outline):
        if is_a_signpost(block.text):
            continue
        if role is Role.HEADING:
            is_a_title = index == 0 and not any(role is Role.ITEM for _, role in outline[1:2])
            is_a_name = not (is_a_title or background.heads_the_background(block.text))
            name = scale_name(block.text) if is_a_name else None
            paragraphs = 0
            last_item = None
        elif role is Role.ITEM:
            if last_item and block.number == "1" and outline[index - 1][1] is not Role.LEAD_IN:
                name = None
            last_item = block
            if name:
                yield index, name
        elif role is Role.BACKGROUND:
            name = None
        elif role is Role.LEAD_IN:
            following = outline[index + 1][0]
            is_counted_on = following.number not in ("", "1", "a") and stem_in(block.text, following.text)
            if last_item and not (block.marker or is_counted_on):
                name = None
        elif role is Role.ASIDE:
            if last_item and scale_name(block.text):
                name = None
        elif not block.marker:
            paragraphs += words_in(block.text) > 5
            if last_item or paragraphs > _MOST_PARAGRAPHS_BETWEEN:
                name = None


def _stems(outline: Outline) -> Iterator[tuple[int, str]]:
    """The stem of each item. It holds while the items are of one kind, with nothing between them."""
    lead_in: Block | None = None
    first: Block | None = None
    stem = None
    is_interrupted = False
    for index, (block, role) in enumerate(outline):
        if role is Role.LEAD_IN:
            # A second lead-in, such as "Tick one box in each row:", may only add an instruction.
            is_added = lead_in and not first and not stem_in(block.text, outline[index + 1][0].text)
            lead_in = lead_in if is_added else block
            first = None
        elif role is not Role.ITEM:
            is_prose = role is Role.OTHER and not block.marker and words_in(block.text) > 5
            is_interrupted |= is_prose or (
                role in (Role.HEADING, Role.BACKGROUND) and not is_a_signpost(block.text)
            )
        elif lead_in:
            if first is None:
                first = block
                stem = stem_in(lead_in.text, block.text)
            elif not _is_of_the_list(block, first, lead_in, is_interrupted):
                lead_in = stem = None
            is_interrupted = False
            if stem:
                yield index, stem


def _is_of_the_list(block: Block, first: Block, lead_in: Block, is_interrupted: bool) -> bool:
    if (
        block.marker != first.marker
        or (block.number == "1" and first.number)
        or block.choices != first.choices
    ):
        return False
    if (
        lead_in.number
        and first.number.startswith(lead_in.number)
        and not block.number.startswith(lead_in.number)
    ):
        return False
    if phrases.goes_on(first.text):
        takes_a_clause = bool(re.search(r"\b(?:because|that|if|when)\W*$", lead_in.text[-40:]))
        may_complete = takes_a_clause or block.marker == "letter" or not phrases.ends_a_sentence(block.text)
        return phrases.goes_on(block.text) or (may_complete and not is_interrupted)
    return not is_interrupted and block.text.endswith("?") == first.text.endswith("?")


def _doubt(block: Block, text: str) -> str | None:
    if UNREAD in text:
        return "Some of its letters could not be read."
    if not (block.is_listed or block.choices):
        return "It has no number, and no response scale beside it."
    if words_in(text) > 45:
        return "It is long, and may hold more than one item."
    if block.marker in ("letter", "bullet") and not block.is_rated and not phrases.is_about_oneself(text):
        return "It may be an entry of another list."
    return None


def _apply_key(items: Sequence[Item], outline: Outline) -> None:
    numbered = [item for item in items if item.number]
    by_number = {(item.number or "").removeprefix("Q"): item for item in numbered}
    if len(by_number) < len(numbered):  # several scales, each numbered from 1
        return
    key = key_in((block.text for block, role in outline if role is not Role.ITEM), set(by_number))
    for number, item in by_number.items():
        item.reversed |= number in key.reversed
        if len(key.scales[number]) == 1:
            (item.subscale,) = key.scales[number]
