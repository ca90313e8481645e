"""A document as blocks of text, whatever its format, and the blocks that a table's rows give."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evtcefr.tables.content import is_code, words_in
from evtcefr.tables.questionnaires import phrases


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
    is_a_list = sum(len(row) > main and _is_a_statement(row[main].text) for row in rows) > max(
        2, len(rows) / 2
    )
    subscale = None
    for row in rows:
        filled = [cell for cell in row if words_in(cell.text)]
        if len(row) <= main or not row[main].text:
            if len(filled) == 1:  # a heading across the table
                yield filled[0]
            continue
        block = row[main]
        before = row[:main]
        after = row[main + 1 :]
        for cell in before:
            if cell.marker or (cell.text and is_code(cell.text.rstrip(".*"))):
                block.marker = "number"
                block.number = cell.number or cell.text.rstrip(".*")
            elif cell.text and not phrases.is_anchor(cell.text):
                subscale = cell.text
        beside = after if len(after) >= len(before) else before
        options = [cell for cell in beside if is_code(cell.text) or phrases.is_anchor(cell.text)]
        names_the_scale = sum(words_in(cell.text) > 0 and len(cell.text) > 3 for cell in options) > 1
        is_a_header = (
            row is rows[0] and not block.marker and (names_the_scale or not _is_a_statement(block.text))
        )
        is_a_header &= any(cell.text for cell in beside) and [c.text for c in beside] != [
            c.text for c in rows[-1][-len(beside) :]
        ]
        block.is_rated |= (
            len(options) > 1 or (is_a_list and _is_a_statement(block.text))
        ) and not is_a_header
        block.is_reversed = any(cell.text.strip("()") in ("R", "r", "*") for cell in row)
        names = [cell.text for cell in after if cell not in options and 0 < words_in(cell.text) <= 3]
        block.subscale = subscale or (names[0] if len(names) == 1 and not is_a_header else None)
        yield block


def _is_a_statement(text: str) -> bool:
    return 2 < words_in(text) < 60 and (phrases.is_about_oneself(text) or phrases.ends_a_sentence(text))
