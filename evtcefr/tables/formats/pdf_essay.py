"""A PDF as one essay: what was typed into its form, or else its printed text in reading order."""

import itertools
from collections import Counter
from collections.abc import Iterator

from evtcefr.errors import UserError
from evtcefr.notes import note, warn
from evtcefr.storage.locations import Location
from evtcefr.tables.formats.pdf import Page, Word, read_pdf, text_of, unwrapped

_MOST_WORDS_OF_A_NAME = 6
_MOST_WORDS_OF_A_TASK = 250
_GUTTER = 0.8
"""The least space between columns, in heights of the type."""
_MOST_GUTTERS = 8

Line = list[Word]


def pdf_text(file: Location) -> str:
    """A paragraph a line."""
    pdf = read_pdf(file)
    printed = _printed_text(pdf.pages)
    printed_words = len(printed.split())
    long = [each for each in pdf.typed if each.is_multiline or len(each.text.split()) > _MOST_WORDS_OF_A_NAME]
    # A field that the form shows in two places has one value.
    typed = "\n".join(
        line for text in dict.fromkeys(each.text for each in long) for line in text.splitlines()
    )
    typed_words = len(typed.split())
    is_a_form = any(each.is_a_field for each in long)
    is_a_task_sheet = is_a_form and printed_words <= _MOST_WORDS_OF_A_TASK
    if typed_words > printed_words or (is_a_task_sheet and typed_words):
        note(f"Reading what was typed into {file.name}, and not its printed text.")
        return typed
    if is_a_task_sheet:
        raise UserError(f"{file.name} is a form whose answer box is empty. Ask for a copy that is filled in.")
    if is_a_form and typed_words:
        raise UserError(
            f"{file.name} has {printed_words:,} printed words and {typed_words:,} typed into a form, and "
            "either may be the essay. Copy the essay into a Word or text file."
        )
    if typed_words:
        warn(f"Left out the text boxes that were added to {file.name}, as comments on its printed text.")
    return printed


def _printed_text(pages: list[Page]) -> str:
    """A paragraph ends where the next line is further down than usual."""
    lines = [line for page in pages for line in _in_reading_order(page.lines)]
    steps = [after[0].top - before[0].top for before, after in itertools.pairwise(lines)]
    downward = Counter(round(step) for step in steps if step > 0)
    usual = downward.most_common(1)[0][0] if downward else 0
    paragraphs: list[list[str]] = []
    for step, line in zip([float("inf"), *steps], lines, strict=False):
        if step > 1.3 * usual:
            paragraphs.append([])
        paragraphs[-1].append(text_of(line))
    return "\n".join(map(unwrapped, paragraphs))


def _in_reading_order(lines: list[Line]) -> list[Line]:
    """Where lines stand in columns, each column is read to its end. A title may span them."""
    starts = Counter(round(word.left) for line in lines for word in _after_a_gap(line))
    for start, _ in starts.most_common(_MOST_GUTTERS):
        lines = list(_divided_at(start - 1, lines))
    return lines


def _after_a_gap(line: Line) -> Iterator[Word]:
    yield line[0]
    yield from (
        word for before, word in itertools.pairwise(line) if word.left - before.right > _GUTTER * word.size
    )


def _divided_at(edge: float, lines: list[Line]) -> Iterator[Line]:
    def leaves_a_gutter(line: Line) -> bool:
        return not any(word.left < edge < word.right + _GUTTER * word.size - 1 for word in line)

    for is_clear, group in itertools.groupby(lines, leaves_a_gutter):
        run = list(group)
        left = [part for line in run if (part := [word for word in line if word.left < edge])]
        right = [part for line in run if (part := [word for word in line if word.left >= edge])]
        yield from left + right if is_clear and _are_columns(left, right) else run


def _are_columns(left: list[Line], right: list[Line]) -> bool:
    """Unlike a list beside its numbers, or an address above a letter, columns are prose side by side."""
    left = [line for line in left if len(line) > 2]
    right = [line for line in right if len(line) > 2]
    if len(left) < 3 or not right:
        return False
    return right[0][0].top < left[-1][0].bottom and left[0][0].top < right[-1][0].bottom
