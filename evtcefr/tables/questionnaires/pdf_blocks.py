"""A PDF's lines as blocks. Wide gaps divide a line into cells, and a cell goes on from the one above it."""

import itertools
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from evtcefr.tables.formats.pdf import Page, Word, text_of, unwrapped
from evtcefr.tables.questionnaires import phrases
from evtcefr.tables.questionnaires.blocks import Block
from evtcefr.tables.questionnaires.pdf_columns import Placed, in_reading_order

# In heights of a line's type.
_WORD_GAP = 0.6
_CELL_GAP = 1.1
_NEXT_LINE = 0.7
_NEXT_LINE_SPACED = 1.8
_SCALE_BELOW = 6
_BARE_NUMBER = re.compile(r"(?:[A-Za-z]{1,5}[_-]?)?(?:[1-9]\d?\.)?\d{1,3}[a-z]?[.)*]{0,2}")
_ENDS_MID_PHRASE = re.compile(
    r"(?:,|\b(?:a|an|the|of|in|to|and|or|that|when|if|because|what|how|than|as|for|with))$"
)
_OPEN_BLOCKS = 12


@dataclass
class _Cell:
    words: list[Word]
    left: float
    """Where it begins, with its marker."""
    marker: str | None
    number: str
    text: str

    @property
    def top(self) -> float:
        return self.words[0].top

    @property
    def bottom(self) -> float:
        return self.words[0].bottom

    @property
    def right(self) -> float:
        return self.words[-1].right

    @property
    def size(self) -> float:
        return self.bottom - self.top

    @property
    def is_bold(self) -> bool:
        return all(word.is_bold for word in self.words)


@dataclass
class _Growing:
    block: Block
    cells: list[_Cell]

    def placed(self) -> Placed:
        self.block.text = unwrapped([cell.text for cell in self.cells])
        first = self.cells[0]
        right = max(cell.right for cell in self.cells)
        return Placed(self.block, first.left, right, first.top, self.cells[-1].bottom, first.size)


def pdf_blocks(pages: list[Page]) -> list[Block]:
    blocks: list[Block] = []
    for page in map(_without_line_numbers, pages):
        found = _PageReader(page).blocks()
        is_open = blocks and found and not phrases.ends_a_sentence(blocks[-1].text)
        if is_open and found[0].text[:1].islower() and not found[0].is_listed:
            blocks[-1].text += f" {found.pop(0).text}"
        blocks += found
    return blocks


def _without_line_numbers(page: Page) -> Page:
    """A manuscript numbers every line in its margin, including those that go on from the line above."""
    numbered = [line for line in page.lines if line[0].text.isdecimal()]
    in_a_row = sum(int(b[0].text) == int(a[0].text) + 1 for a, b in itertools.pairwise(numbered))
    goes_on = sum(len(line) > 1 and line[1].text.islower() for line in numbered)
    is_in_the_margin = len(numbered) > 0.85 * len(page.lines)
    if not (is_in_the_margin and in_a_row > 0.8 * len(numbered) and 0 < goes_on < len(numbered) / 2 + 5):
        return page
    lines = (line[1:] if line[0].text.isdecimal() else line for line in page.lines)
    return replace(page, lines=list(filter(None, lines)))


class _PageReader:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._growing = list[_Growing]()
        self._right_edge = max([page.width / 2, *(line[-1].right for line in page.lines)])
        numbered = Counter(
            round(word.left)
            for line in page.lines
            for word in line
            if phrases.split_marker(word.text)[0] == "number"
        )
        self._columns = {left for left, count in numbered.items() if count > 2}
        self._bare_numbers = _bare_numbers(page)

    def blocks(self) -> list[Block]:
        lines = [list(self._pieces(line)) for line in self._page.lines]
        repeated = Counter(text_of(words) for pieces in lines if len(pieces) > 2 for words, _ in pieces)
        scales = list[Word]()
        numbers = list[Word]()
        for pieces in lines:
            spelt_out = [words for words, _ in pieces if repeated[text_of(words)] > 3 and len(words) < 5]
            spelt_out = [words for words in spelt_out if phrases.is_anchor(text_of(words))]
            options = [words for words, is_scale in pieces if is_scale]
            if len(spelt_out) > 1:
                options += spelt_out
            scales += [words[0] for words in options]
            texts = [words for words, _ in pieces if words not in options]
            for cell in _cells(texts, numbers):
                self._add(cell, is_rated=bool(options) or self._has_boxes(cell))
        for word in numbers:  # a number in the middle of its row's height
            if (found := self._beside(word, right_of=word.right)) and not found.block.marker:
                found.block.marker, found.block.number = _marker_in(word)
        for word in scales:
            self._place_scale(word)
        return in_reading_order([each.placed() for each in self._growing], self._page)

    def _pieces(self, line: list[Word]) -> Iterator[tuple[list[Word], bool]]:
        """The line in runs of words, each with whether it is a response scale."""
        runs = [_without_wording(run, line) for run in phrases.option_runs([word.text for word in line])]
        cuts = {0, len(line), *(run.start for run in runs), *(run.stop for run in runs)}
        in_a_scale = {index for run in runs for index in run}
        middle = (line[0].top + line[0].bottom) / 2
        rules = [left for left, top, bottom in self._page.marks if top < middle < bottom]
        for index, (before, word) in enumerate(itertools.pairwise(line), 1):
            gap = _gap(before, word)
            begins_a_column = gap > 0.5 and round(word.left) in self._columns
            is_ruled_off = bisect_left(rules, before.right + 0.5) < bisect_left(rules, word.left - 0.5)
            is_apart = gap > _CELL_GAP or begins_a_column or is_ruled_off or before in self._bare_numbers
            if is_apart and index not in in_a_scale:
                cuts.add(index)
        ends = sorted(cuts)
        for start, end in itertools.pairwise(ends):
            yield line[start:end], start in in_a_scale

    def _has_boxes(self, cell: _Cell) -> bool:
        middle = (cell.top + cell.bottom) / 2
        places = {
            round(left / 6)
            for left, top, bottom in self._page.marks
            if left > cell.right and top < middle < bottom
        }
        return len(places) > 3

    def _add(self, cell: _Cell, *, is_rated: bool) -> None:
        above = next((each for each in self._growing[:-_OPEN_BLOCKS:-1] if _is_under(cell, each)), None)
        if above is None or not self._goes_on(above, cell, is_rated):
            above = _Growing(Block("", self._page.number, is_bold=cell.is_bold), [])
            self._growing.append(above)
        above.cells.append(cell)
        above.block.is_rated |= is_rated or "__" in text_of(cell.words[:2])
        if cell.marker and not above.block.marker:
            above.block.marker = cell.marker
            above.block.number = cell.number

    def _goes_on(self, above: _Growing, cell: _Cell, is_rated: bool) -> bool:
        last = above.cells[-1]
        block = above.block
        gap = (cell.top - last.bottom) / cell.size
        is_open = not phrases.ends_a_sentence(last.text)
        if (
            self._is_ruled_off(last, cell)
            or gap > _NEXT_LINE_SPACED
            or phrases.is_of_a_survey_tool(cell.text)
        ):
            return False
        if cell.marker:  # it may stand beside the second of three lines
            return (
                not block.marker
                and is_open
                and gap < _NEXT_LINE
                and cell.text[:1].islower()
                and block.is_bold == cell.is_bold
                and not last.text.endswith((":", "…"))
            )
        if cell.text[:1].islower() or cell.text.startswith("("):
            is_stem = last.text.endswith((":", "…", "...")) and is_rated and not block.is_rated
            return (
                is_open and not is_stem and not (block.is_over_a_scale and is_rated)
            ) or gap < _NEXT_LINE / 2
        if _ENDS_MID_PHRASE.search(last.text):
            return True
        if gap > _NEXT_LINE or cell.is_bold != last.is_bold:
            return False
        next_word = cell.words[0].right - cell.words[0].left
        is_full = len(last.words) > 2 and last.right + next_word + cell.size > self._right_edge
        is_in_a_cell = block.is_rated and self._is_in_a_grid(cell)
        if block.marker:
            return (
                is_full
                or is_in_a_cell
                or cell.left > above.cells[0].left + 4
                or (is_open and gap < _NEXT_LINE / 2 and len(last.words) > 4)
            )
        is_a_heading = not is_open and len(cell.words) < 5 and cell.text[-1:].isalpha()
        return is_in_a_cell or (is_full and not is_a_heading and not (block.is_rated and is_rated))

    def _rules_over(self, cell: _Cell, top: float, bottom: float) -> bool:
        rules = self._page.rules
        between = rules[bisect_left(rules, (top,)) : bisect_right(rules, (bottom,))]
        return any(
            left < cell.words[0].left - 1 and right > cell.words[0].right for _, left, right in between
        )

    def _is_ruled_off(self, above: _Cell, cell: _Cell) -> bool:
        is_ruled = self._rules_over(cell, (above.top + above.bottom) / 2, (cell.top + cell.bottom) / 2)
        # A shaded line has edges too, so a line that plainly goes on is not cut off.
        return is_ruled and not (cell.text[:1].islower() and cell.top - above.bottom < 0.3 * cell.size)

    def _is_in_a_grid(self, cell: _Cell) -> bool:
        reach = 3 * cell.size
        return self._rules_over(cell, cell.top - reach, cell.top) and self._rules_over(
            cell, cell.bottom, cell.bottom + reach
        )

    def _beside(self, word: Word, right_of: float = -1) -> _Growing | None:
        middle = (word.top + word.bottom) / 2
        level = (
            each for each in self._growing if each.cells[0].top - 2 <= middle <= each.cells[-1].bottom + 2
        )
        return min(
            (each for each in level if each.cells[0].left > right_of),
            key=lambda each: each.cells[0].left,
            default=None,
        )

    def _place_scale(self, word: Word) -> None:
        if beside := self._beside(word):
            beside.block.is_rated = True
            return
        reach = _SCALE_BELOW * (word.bottom - word.top)
        over = [each for each in self._growing if 0 <= word.top - each.cells[-1].top < 2 * reach]
        if over := [
            each
            for each in over
            if len(each.cells[0].text.split()) > 2 and not phrases.is_anchor(each.cells[0].text)
        ]:
            over[-1].block.is_over_a_scale = True


def _cells(pieces: list[list[Word]], lone_numbers: list[Word]) -> Iterator[_Cell]:
    """A number, or a blank to fill in, that stands apart belongs to the text after it."""
    before: list[Word] = []
    for words in pieces:
        text = text_of(words)
        if _BARE_NUMBER.fullmatch(text) or not phrases.split_marker(f"{text} ")[2].strip("_ "):
            before += words
            continue
        marker, number, rest = phrases.split_marker(text)
        for word in reversed(before):
            marker, number = (marker, number) if marker else _marker_in(word)
        yield _Cell(
            [*(word for word in before if "__" in word.text), *words],
            [*before, *words][0].left,
            marker,
            number,
            rest,
        )
        before = []
    if len(pieces) == 1 and before and _marker_in(before[0])[0] in ("number", "letter"):
        lone_numbers.append(before[0])


def _marker_in(word: Word) -> tuple[str | None, str]:
    if _BARE_NUMBER.fullmatch(word.text):
        return "number", word.text.strip(".)*")
    return phrases.split_marker(f"{word.text} ")[:2]


def _is_under(cell: _Cell, above: _Growing) -> bool:
    last = above.cells[-1]
    reach = max(last.words[0].left, last.left + 3 * cell.size) + 2 * cell.size
    return cell.top > last.top + 1 and above.cells[0].left - 3 * cell.size <= cell.left <= reach


def _gap(before: Word, word: Word) -> float:
    return (word.left - before.right) / word.size


def _without_wording(run: range, line: list[Word]) -> range:
    """A last word such as "a" or "10" is not a point of the scale that stands far to its right."""
    if run.start and _gap(line[run.start - 1], line[run.start]) < _WORD_GAP:
        for index in run[1:3]:
            if _gap(line[index - 1], line[index]) > _CELL_GAP and run.stop - index > 1:
                return range(index, run.stop)
    return run


def _bare_numbers(page: Page) -> set[Word]:
    """Numbers without a full stop that begin their lines and count on, before words that begin sentences."""
    firsts = [line[0] for line in page.lines if line[0].text.isdecimal() and len(line[0].text) < 4]
    worded = {line[0] for line in page.lines if len(line) > 1 and line[1].text[0].isalpha()}
    pairs = [
        (before, word)
        for before, word in itertools.pairwise(firsts)
        if int(word.text) == int(before.text) + 1 and abs(word.left - before.left) < word.size
    ]
    return {word for pair in pairs for word in pair} & worded if len(pairs) > 1 else set()
