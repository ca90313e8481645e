"""What stands side by side on a PDF's page: two columns of items, a translation, or the names of scales."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from evtcefr.tables.content import words_in
from evtcefr.tables.formats.pdf import Page
from evtcefr.tables.questionnaires import phrases
from evtcefr.tables.questionnaires.blocks import Block
from evtcefr.tables.questionnaires.scale_names import are_scales, names_a_column, scale_name

_MOST_NAME_WORDS = 5
_NEARLY_ALL = 0.8
_NEIGHBOURS = 30


@dataclass(eq=False)
class Placed:
    block: Block
    left: float
    right: float
    top: float
    bottom: float
    size: float

    @cached_property
    def is_a_row(self) -> bool:
        text = self.block.text
        return (
            bool(self.block.marker)
            or phrases.is_a_statement(text)
            or (self.block.is_rated and words_in(text) > _MOST_NAME_WORDS)
        )

    def is_level_with(self, other: "Placed") -> bool:
        return self.top < other.bottom - 1 and other.top < self.bottom - 1

    def is_clear_of(self, other: "Placed") -> bool:
        return self.right < other.left or other.right < self.left


def in_reading_order(blocks: list[Placed], page: Page) -> list[Block]:
    """`blocks` are in the order of their first lines. A second column of items follows the first."""
    blocks = _without_scale_names(blocks, page)
    blocks = list(_without_translations(blocks))
    second = _second_column(blocks, page)
    ordered: list[Block] = []
    waiting: list[Block] = []
    first_column = [each for each in blocks if each not in second]
    by_top = defaultdict(list)
    for each in first_column:
        if words_in(each.block.text):
            by_top[round(each.top)].append(each)
    for each in blocks:
        if each in second:
            waiting.append(each.block)
            continue
        if waiting and _ends_the_columns(each, first_column, second, waiting):
            ordered += waiting
            waiting = []
        beside = [other for other in by_top[round(each.top)] if other is not each]
        if (
            any(other.left < each.left and other.block.is_listed for other in beside)
            and not each.block.marker
        ):
            continue  # a remark, or the far end of the row's scale
        is_among_names = any(not phrases.is_anchor(other.block.text) for other in beside)
        is_a_scrap = (is_among_names or each.left > page.width / 2) and not each.block.is_rated
        each.block.is_aside = is_a_scrap or (is_among_names and names_a_column(each.block.text))
        ordered.append(each.block)
    return ordered + waiting


def _near(each: Placed, blocks: Sequence[Placed]) -> Sequence[Placed]:
    """Those of `blocks`, which run from the top down, that may be level with `each`."""
    index = bisect_left(blocks, each.top, key=lambda block: block.top)
    return blocks[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS]


def _without_translations(blocks: list[Placed]) -> Iterator[Placed]:
    """Of two items with one number on one line, the English one is kept."""
    seen: dict[tuple[int, str], Block] = {}
    for each in blocks:
        block = each.block
        first = seen.setdefault((round(each.top), block.number), block) if block.marker == "number" else block
        if first is block:
            yield each
        else:
            first.text = max(first.text, block.text, key=_english_words)


def _english_words(text: str) -> int:
    return len(re.findall(r"\b(?:the|this|is|to|of|and|my|you|that|how|was)\b", text, re.IGNORECASE))


def _second_column(blocks: list[Placed], page: Page) -> set[Placed]:
    """Its items, which stand beside those of the first, and the headings among them."""

    def is_beside(each: Placed, first: Placed) -> bool:
        if not (first.block.is_listed and first.right < each.left and each.is_level_with(first)):
            return False
        is_alike = each.block.is_rated and not first.block.marker and len(each.block.text) > 2
        return bool(each.block.marker) or is_alike

    far = [each for each in blocks if each.left > page.width / 4 and not phrases.is_anchor(each.block.text)]
    items = [each for each in far if any(is_beside(each, first) for first in _near(each, blocks))]
    if not items:
        return set()
    edge = min(each.left for each in items)
    return {*items, *(each for each in far if abs(each.left - edge) < 3 * each.size)}


def _ends_the_columns(each: Placed, first: list[Placed], second: set[Placed], waiting: list[Block]) -> bool:
    """Whether `each`, of the first column, stands below what the second has had so far."""
    numbers = [int(block.number) for block in waiting if block.number.isdecimal()]
    below = (
        other.block.number for other in first if other.top >= each.top and other.block.number.isdecimal()
    )
    if numbers and (number := next(below, None)):
        is_restarted = number == "1" and any(
            other.block.number == "1" for other in first if other.top < each.top
        )
        return int(number) > min(numbers) or is_restarted
    if any(map(each.is_level_with, second)) or not waiting[-1].is_listed:
        return False
    return not each.block.is_listed or each.block.marker != waiting[-1].marker


def _without_scale_names(blocks: list[Placed], page: Page) -> list[Placed]:
    """A table may have a column that names each row's scale, or each group's. Give the rows those names."""
    rows = [each for each in blocks if each.is_a_row]
    columns = defaultdict(list)
    for each in blocks:
        if not each.is_a_row and words_in(each.block.text) <= _MOST_NAME_WORDS:
            columns[round(each.left / 4)].append(each)
    for column in columns.values():
        names = [name for name in column if _stands_beside(name, rows)]
        if not names:
            continue
        named = _rows_beside(names, rows, blocks)
        above = (
            [each.block.text for each in column if each.top < min(row.top for row in named) - 1]
            if named
            else []
        )
        if not _NEARLY_ALL * len(named) <= len(names) <= len(named):
            names = _joined(names, page)
        cells = [name.block.text for name in names] + [""] * (len(named) - len(names))
        if named and are_scales(above[-1] if above else "", cells, is_before=names[0].left < named[0].left):
            _name_rows(named, names, page)
            gone = {name for name in column if _stands_beside(name, rows)}
            return [each for each in blocks if each not in gone]
    return blocks


def _stands_beside(name: Placed, rows: Sequence[Placed]) -> bool:
    near = [
        row
        for row in _near(name, rows)
        if row.top - name.size < name.bottom and name.top < row.bottom + name.size
    ]
    is_between = any(row.top <= name.top + 1 for row in near) or any(map(name.is_level_with, near))
    return is_between and all(map(name.is_clear_of, near))


def _rows_beside(names: Sequence[Placed], rows: Sequence[Placed], blocks: Sequence[Placed]) -> list[Placed]:
    """The table ends above and below at text that crosses the column of names."""
    crossing = [each for each in blocks if each.is_a_row and not each.is_clear_of(names[0])]
    top = max((each.top for each in crossing if each.top < names[0].top), default=float("-inf"))
    bottom = min((each.top for each in crossing if each.top > names[0].top), default=float("inf"))
    within = [row for row in rows if top < row.top < bottom]
    left = min((row.left for row in within), default=0)
    return [row for row in within if row.left < left + 4 * row.size]


def _joined(names: Sequence[Placed], page: Page) -> list[Placed]:
    """A group's name may be wrapped."""
    joined: list[Placed] = []
    for name in names:
        last = joined[-1] if joined else None
        if last and name.top - last.bottom < name.size / 2 and _band(last, page) == _band(name, page):
            text = f"{last.block.text} {name.block.text}"
            joined[-1] = Placed(
                Block(text), last.left, max(last.right, name.right), last.top, name.bottom, last.size
            )
        else:
            joined.append(name)
    return joined


def _band(name: Placed, page: Page) -> tuple[float, float]:
    """The rules above and below a name."""
    inside = name.left + name.size / 2
    rules = [float("-inf"), *(top for top, left, right in page.rules if left < inside < right), float("inf")]
    below = bisect_left(rules, name.top + name.size / 2)
    return rules[below - 1], rules[below]


def _name_rows(rows: Sequence[Placed], names: Sequence[Placed], page: Page) -> None:
    """A name holds between its rules, or from its row down. One in the middle of an unruled group is lost."""
    bands = [_band(name, page) for name in names]
    are_at_the_top = names[0].is_level_with(rows[0]) and all(
        any(abs(name.top - row.top) < name.size / 2 for row in rows) for name in names
    )
    for row in rows:
        ruled = [
            name
            for name, (top, bottom) in zip(names, bands, strict=True)
            if top < row.top + row.size / 2 < bottom
        ]
        above = [name for name in names if name.top < row.bottom - 1]
        if len(ruled) == 1:
            row.block.subscale = scale_name(ruled[0].block.text)
        elif are_at_the_top:
            row.block.subscale = scale_name(above[-1].block.text)
