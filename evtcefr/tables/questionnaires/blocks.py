"""A document as blocks of text, whatever its format, and the blocks that a table's rows give."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from evtcefr.tables.content import is_code, words_in
from evtcefr.tables.questionnaires import phrases
from evtcefr.tables.questionnaires.scale_names import are_scales, scale_name


@dataclass
class Block:
    """A paragraph, a list's entry or a table's row, with its wrapped lines joined."""

    text: str
    page: int | None = None
    marker: str | None = None
    """How it is listed: by "number", "letter" or "bullet"."""
    number: str = ""
    is_rated: bool = False
    """Whether response options, or empty cells for them, stand beside it."""
    is_over_a_scale: bool = False
    is_bold: bool = False
    subscale: str | None = None
    is_reversed: bool = False
    is_aside: bool = False
    """Whether it is a scrap beside other text, such as a column's name, and so heads nothing."""
    choices: list[str] = field(default_factory=list)
    """The answers that are listed under it."""

    @property
    def is_listed(self) -> bool:
        return bool(self.marker) or self.is_rated


def block_of(text: str, *, marker: str | None = None, number: str = "", is_bold: bool = False) -> Block:
    """A line's block. `marker` and `number` are those of automatic numbering, which the text lacks."""
    words = text.split()
    runs = phrases.option_runs(words)
    if runs and runs[-1].stop == len(words):
        text = " ".join(words[: runs[-1].start])
    elif runs and runs[0].start == 0:
        text = " ".join(words[runs[0].stop :])
    else:
        runs = []
    typed, digits, rest = phrases.split_marker(text)
    has_a_blank = "__" in text[:8] or (text.rstrip().endswith("___") and phrases.is_about_oneself(text))
    return Block(
        " ".join(rest.split()),
        None,
        marker or typed,
        digits or number,
        bool(runs) or has_a_blank,
        is_bold=is_bold,
    )


def blocks_of_table(rows: Sequence[Sequence[Block]]) -> Iterator[Block]:
    """A row gives the text in the wordiest column. Its other cells are a number, a scale or a name."""
    words = Counter[int]()
    for row in rows:
        words.update(
            {index: words_in(cell.text) for index, cell in enumerate(row) if not phrases.is_anchor(cell.text)}
        )
    # Of two columns that are about as wordy, as an original and its translation are, the first is taken.
    main = min((index for index in words if words[index] >= 0.7 * max(words.values())), default=0)
    if half := _second_half(rows, main):
        yield from blocks_of_table([row[:half] for row in rows])
        yield from blocks_of_table([row[half:] for row in rows])
        return
    statements = sum(len(row) > main and phrases.is_a_statement(row[main].text) for row in rows)
    is_a_list = statements > max(2, len(rows) / 2)
    scale_column = _scale_column(rows, main)
    subscale = None
    for row in rows:
        filled = [cell for cell in row if words_in(cell.text)]
        if len(row) <= main or not row[main].text:
            if len(filled) == 1:  # a heading across the table, unless it names a column of answers
                filled[0].is_aside = any(cell is filled[0] for cell in row[main + 1 :])
                subscale = None
                yield filled[0]
            continue
        block = _row_block(rows, row, main, is_a_list)
        if scale_column is not None and len(row) > scale_column:
            name = row[scale_column].text
            subscale = scale_name(name) if name else subscale
            block.subscale = subscale
        yield block


def _row_block(rows: Sequence[Sequence[Block]], row: Sequence[Block], main: int, is_a_list: bool) -> Block:
    block = row[main]
    before = row[:main]
    after = row[main + 1 :]
    for cell in before:
        if cell.marker or (cell.text and is_code(cell.text.rstrip(".*"))):
            block.marker = "letter" if cell.marker == "letter" else "number"
            block.number = cell.number or cell.text.rstrip(".*")
    beside = after if len(after) >= len(before) else before
    options = [cell for cell in beside if is_code(cell.text) or phrases.is_anchor(cell.text)]
    names_the_scale = sum(words_in(cell.text) > 0 and len(cell.text) > 3 for cell in options) > 1
    is_a_statement = phrases.is_a_statement(block.text)
    texts = [cell.text for cell in beside]
    last_texts = [cell.text for cell in rows[-1][-len(beside) :]]
    # Each row may end with its own opposite, as in "Boring 1 2 3 4 5 Interesting".
    is_like_the_last = texts == last_texts or (
        len(texts) > 3 and texts[:-1] == last_texts[:-1] and any(texts[:-1])
    )
    is_first = row is rows[0] and (names_the_scale or not is_a_statement)
    may_be_a_header = is_first or (names_the_scale and not is_a_statement)
    is_a_header = may_be_a_header and not block.marker and any(texts) and not is_like_the_last
    # In a table of numbered rows, one with a bare name and nothing else is a heading.
    is_a_heading = not (block.marker or is_a_statement or any(texts)) and any(
        cell.text for cell in rows[-1][:main]
    )
    if not (is_a_header or is_a_heading):
        block.is_rated |= len(options) > 1 or (is_a_list and is_a_statement)
    block.is_reversed = any(cell.text.strip("()") in ("R", "r", "*") for cell in row)
    return block


def _second_half(rows: Sequence[Sequence[Block]], main: int) -> int | None:
    """Where a second list begins, if two stand side by side, each with numbers of its own."""
    half, odd = divmod(len(rows[-1]), 2) if rows else (0, 0)
    if odd or not half or main not in (0, 1, half, half + 1):
        return None
    whole = [row for row in rows if len(row) == 2 * half]
    pairs = [[cell.number or cell.text for cell in (row[0], row[half])] for row in whole]
    wordy = main % half
    differ = sum(left != right and left.isdecimal() and right.isdecimal() for left, right in pairs)
    have_words = sum(bool(words_in(row[wordy].text) and words_in(row[half + wordy].text)) for row in whole)
    return half if min(differ, have_words) > max(1, len(rows) / 2) else None


def _scale_column(rows: Sequence[Sequence[Block]], main: int) -> int | None:
    for column in range(max(map(len, rows), default=0)):
        cells = [row[column].text for row in rows[1:] if len(row) > max(column, main) and row[main].text]
        head = rows[0][column].text if len(rows[0]) > column else ""
        if column != main and are_scales(head, cells, is_before=column < main):
            return column
    return None
