"""What each of a document's blocks is.

An item is a block that is listed, or has a response scale beside it, or stands in a run of statements, and is
not an instruction, an answer, a background question or a note.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from itertools import groupby, pairwise

from evtcefr.tables.content import words_in
from evtcefr.tables.questionnaires import background, phrases
from evtcefr.tables.questionnaires.blocks import Block
from evtcefr.tables.questionnaires.choices import are_a_scale, with_choices
from evtcefr.tables.questionnaires.scale_names import is_a_signpost, scale_name
from evtcefr.tables.questionnaires.stems import leads_in, stem_in

_MOST_WORDS = 80
_MOST_HEADING_WORDS = 9
_MOST_MISLEADING = 3
_LOOK_AHEAD = 12
_ADDRESSES_THE_READER = re.compile(
    r"^(?:please|read|use|do not|answer|fill|mark|circle|tick|write)\b", re.IGNORECASE
)
_STAR_IS_REQUIRED = re.compile(r"\* ?(?:indicates |= )?(?:a )?(?:required|mandatory)", re.IGNORECASE)
"""Otherwise a star marks a reversed item."""


class Role(Enum):
    ITEM = auto()
    LEAD_IN = auto()
    HEADING = auto()
    BACKGROUND = auto()
    ASIDE = auto()
    OTHER = auto()


def with_roles(blocks: Sequence[Block]) -> list[tuple[Block, Role]]:
    """Leaves out choices, the points of response scales, and other scraps."""
    if any(_STAR_IS_REQUIRED.search(block.text) for block in blocks):
        blocks = [replace(block, text=block.text.rstrip(" *")) for block in blocks]
    blocks = [block for block in with_choices(blocks) if not _is_a_scrap(block)]
    roles = list(_roles(blocks))
    items = [index for index, role in enumerate(roles) if role is Role.ITEM]
    for before, after in pairwise(items):
        between = range(before + 1, after)
        are_alike = (_is_one_of(blocks[before], blocks[index], blocks[after]) for index in between)
        if len(between) <= _MOST_MISLEADING and all(are_alike):
            roles[before + 1 : after] = [Role.ITEM for _ in between]
    return list(zip(blocks, roles, strict=True))


def _roles(blocks: Sequence[Block]) -> Iterator[Role]:
    in_a_run = _runs_of_statements(blocks)
    steps = _steps_to_follow(blocks)
    is_appendix = False
    background_since: int | None = None
    for index, block in enumerate(blocks):
        text = phrases.without_marks(block.text)[0]
        before = blocks[index - 1] if index else None
        following = _next_in_the_list(blocks[index + 1 : index + _LOOK_AHEAD])
        is_new_part = is_a_signpost(text) or (
            not block.marker and words_in(text) > 8 and phrases.is_a_command(text)
        )
        if is_new_part and background_since is not None and index > background_since + 1:
            background_since = None
        if _is_aside(block):
            yield Role.ASIDE
        elif index in steps:
            yield Role.OTHER
        elif following and _is_a_lead_in(block, following):
            background_since = None
            yield Role.LEAD_IN
        elif index not in in_a_run and (_heads_rows(before, block, following) or _is_a_heading(block, text)):
            is_appendix = phrases.begins_an_appendix(text)
            if not is_a_signpost(text):
                background_since = index if background.heads_the_background(text) else None
            yield Role.HEADING
        elif _is_background(block, text, background_since is not None):
            yield Role.BACKGROUND
        elif _is_item(block, text, index in in_a_run, is_appendix):
            yield Role.ITEM
        else:
            if not block.marker and (phrases.begins_an_appendix(text) or phrases.is_instruction(text)):
                is_appendix = phrases.begins_an_appendix(text)
            yield Role.OTHER


def _is_a_scrap(block: Block) -> bool:
    if not any(map(str.isalpha, block.text)) or phrases.is_of_a_survey_tool(block.text):
        return True
    may_be_an_item = block.marker == "number" or (block.marker and block.is_rated) or block.text.endswith("?")
    return phrases.is_anchor(block.text) and not may_be_an_item


def _is_aside(block: Block) -> bool:
    return block.is_aside and not (block.marker or phrases.is_a_statement(block.text))


def _next_in_the_list(after: Sequence[Block]) -> Block | None:
    """Between a stem and its first item there may be a short instruction, a column's name or a heading."""
    for index, block in enumerate(after):
        if block.marker and not phrases.is_anchor(block.text):
            return block
        is_a_hint = phrases.is_instruction(block.text) and words_in(block.text) < 15
        heads_endings = _looks_like_a_heading(block, block.text) and any(
            phrases.goes_on(each.text) and each.is_listed for each in after[index + 1 : index + 2]
        )
        is_a_legend = phrases.is_anchor(block.text) or " = " in block.text or _is_aside(block)
        if not (
            is_a_hint or is_a_legend or is_a_signpost(block.text) or (heads_endings and not block.is_rated)
        ):
            return block
    return None


def _is_a_lead_in(block: Block, following: Block) -> bool:
    """Lines such as "Date of birth:" and "Value of the subject:" end as one does."""
    if not leads_in(block, following):
        return False
    if background.is_background(block.text.rstrip(":")) and not phrases.goes_on(following.text):
        return False
    is_a_name = block.text.endswith(":") and scale_name(block.text) and not block.marker
    return not is_a_name or stem_in(block.text, following.text) is not None


def _is_a_heading(block: Block, text: str) -> bool:
    if block.choices or "__" in block.text or not _looks_like_a_heading(block, text):
        return False
    if block.is_listed:
        is_set_off = block.is_bold or text.isupper()
        is_a_sentence = phrases.is_about_oneself(text) or phrases.ends_a_sentence(text)
        return is_set_off and not is_a_sentence and not background.is_background(text)
    if phrases.is_a_statement(text) and block.is_over_a_scale:
        return False
    return not background.is_background(text.rstrip(":"))


def _looks_like_a_heading(block: Block, text: str) -> bool:
    is_a_sentence = phrases.is_a_statement(text) and phrases.ends_a_sentence(text)
    is_plain = not (phrases.ends_a_sentence(text) or phrases.is_about_oneself(text)) and text[:1].isupper()
    return words_in(text) <= _MOST_HEADING_WORDS and not is_a_sentence and (block.is_bold or is_plain)


def _heads_rows(before: Block | None, block: Block, following: Block | None) -> bool:
    """As "2. Interest" does before 2.1, and a name without a number in a grid of numbered rows."""
    if following is None or not _looks_like_a_heading(block, block.text):
        return False
    if block.marker:
        is_listed_otherwise = following.marker != block.marker and phrases.is_a_statement(following.text)
        is_over_a_list = is_listed_otherwise and following.is_listed and not (block.is_rated or block.choices)
        return following.number == f"{block.number}.1" or (is_over_a_list and block.marker == "number")
    if (
        before
        and before.is_rated
        and not (before.marker or is_a_signpost(before.text) or phrases.ends_a_sentence(before.text))
    ):
        return False  # the last of a list of phrases
    is_over_sentences = words_in(block.text) < 5 and following.text.endswith(".")
    return block.is_rated and following.is_rated and (bool(following.marker) or is_over_sentences)


def _is_background(block: Block, text: str, is_in_the_section: bool) -> bool:
    if background.is_background(text) or background.are_kinds_of_person(block.choices):
        return True
    if phrases.is_consent(text) or background.asks_for_comments(text):
        return True
    if are_a_scale(block.choices):
        return False
    if is_in_the_section:
        is_an_opinion = background.names_an_attitude(text) or (
            phrases.is_a_statement(text) and "?" not in text
        )
        return background.asks_for_a_fact(text) or not (is_an_opinion or block.is_rated)
    if block.is_rated:
        return False
    has_kinds = not all(map(phrases.is_anchor, block.choices))
    return background.asks_about_circumstances(text) or (has_kinds and background.asks_for_a_fact(text))


def _is_item(block: Block, text: str, is_in_a_run: bool, is_appendix: bool) -> bool:
    is_own = phrases.is_about_oneself(text) or text.endswith("?")
    is_a_row = block.marker == "number" and (block.is_rated or are_a_scale(block.choices))
    if phrases.is_a_reply(text) or words_in(text) > _MOST_WORDS:
        return False
    if phrases.is_a_citation(text) if is_a_row else phrases.is_apparatus(text):
        return False
    if (phrases.is_anchor(text) and not (block.is_rated or is_own)) or is_a_signpost(text):
        return False
    is_asked = is_a_row or (block.marker == "number" and text.endswith("?"))
    is_an_instruction = phrases.is_a_command(text) if block.is_listed else phrases.is_instruction(text)
    if is_an_instruction and not is_asked:
        return False
    if phrases.is_about_the_study(text) and not (block.is_rated or block.choices or is_own):
        return False
    if block.is_listed:
        return is_own or block.is_rated or not is_appendix
    is_over_a_scale = block.is_over_a_scale and words_in(text) < 45
    return is_in_a_run or (is_over_a_scale and (is_own or phrases.ends_a_sentence(text)))


def _is_one_of(before: Block, block: Block, after: Block) -> bool:
    """Whether a block between two items is set just as they are, so that its words mislead."""
    if block.choices or block.is_bold != before.is_bold or words_in(block.text) > _MOST_WORDS:
        return False
    if background.is_background(block.text) and block.text.rstrip("_ ").endswith(("?", ":")):
        return False
    if not (
        before.marker == block.marker == after.marker and before.is_rated == block.is_rated == after.is_rated
    ):
        return False
    if block.marker == "number":
        return block.text.endswith("?") == before.text.endswith("?") or block.is_rated
    return block.is_rated and not phrases.is_instruction(block.text)


def _steps_to_follow(blocks: Sequence[Block]) -> set[int]:
    """A list that begins by telling the respondent what to do, as far as nothing in it looks like an item."""
    found = set()
    for index, block in enumerate(blocks):
        is_own = phrases.is_about_oneself(block.text) or "?" in block.text
        if not block.marker or block.is_rated or block.choices or is_own:
            continue
        is_headed = index > 0 and re.fullmatch(
            r"(?i)(?:\w+ )?(?:instructions|directions):?", blocks[index - 1].text
        )
        goes_on = index - 1 in found and block.marker == blocks[index - 1].marker and block.number != "1"
        if goes_on or (is_headed and _ADDRESSES_THE_READER.search(block.text)):
            found.add(index)
    return found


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
        unlisted = [index for index in texts if not blocks[index].is_listed]
        is_a_preface = own < len(texts) / 3 and any(map(phrases.is_about_the_study, texts.values()))
        is_long = len(unlisted) > max(2, len(texts) / 2)
        if are_sentences and is_long and not is_a_preface and (own >= len(texts) / 3 or len(texts) > 5):
            found.update(unlisted)
    return found
