"""Where the table begins in a grid of cells, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from evtcefr.tables.cells import as_text
from evtcefr.tables.columns import is_text_name
from evtcefr.tables.notes import note, warn

SAMPLE_ROWS = 100
_MOST_ROWS_ABOVE = 20
_LONGEST_NAME = 79
_NUMBER = re.compile(r"[\d\s.,:/+-]+")

Row = Sequence[Any]


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def names_texts(row: Row) -> bool:
    return any(isinstance(cell, str) and len(cell) < 40 and is_text_name(cell) for cell in row)


def find_header(rows: Sequence[Row]) -> int:
    """Which of `rows`, the first ones that are not empty, names the columns.

    Unless the first row names every column in use, it is the first to name a text column, or failing that,
    the first to name them all.
    """
    candidates = [
        index for index, row in enumerate(rows[:_MOST_ROWS_ABOVE]) if index == 0 or _could_be_names(row)
    ]
    filled = Counter(column for row in rows for column in _filled(row))
    # pandas and R leave the first column, of row numbers, unnamed.
    in_use = {column for column, count in filled.items() if count >= len(rows) / 2} - {0}
    complete = [index for index in candidates if in_use <= _filled(rows[index])]
    if complete[:1] == [0] and len(_filled(rows[0])) > 2:
        return 0
    for index in candidates:
        if names_texts(rows[index]) and not _is_title(rows, index) and not _is_data(rows, index):
            return index
    return next((index for index in complete if not _is_comment(rows[index])), 0)


def column_names(header: Row, unnamed_in_use: Collection[int]) -> dict[int, str]:
    """A distinct name for each column that has a name or holds something, by position."""
    names: dict[int, str] = {}
    given = {index: as_text(cell).strip() for index, cell in enumerate(header) if not is_blank(cell)}
    taken, uses = set(given.values()), Counter[str]()
    for index in sorted({*given, *unnamed_in_use}):
        name = stem = given.get(index, f"column_{index + 1}")
        uses[stem] += 1
        if uses[stem] > 1 or index not in given:
            while name in taken:
                name = f"{stem}_{uses[stem]}"
                uses[stem] += name in taken
        taken.add(name)
        names[index] = name
    return names


def report_layout(source: object, rows_above: int, header: Row, names: dict[int, str]) -> None:
    if rows_above:
        note(f"Passing over {rows_above} row(s) above the header of {source}.")
    for index in _filled(header):
        if names[index] != as_text(header[index]).strip():
            warn(f'{source} repeats a column name; column {index + 1} is now "{names[index]}".')


def _filled(row: Row) -> set[int]:
    return {column for column, cell in enumerate(row) if not is_blank(cell)}


def _is_comment(row: Row) -> bool:
    return bool(re.match(r"#\s*\w", as_text(row[0]))) and len(_filled(row)) == 1


def _could_be_names(row: Row) -> bool:
    cells = [as_text(row[column]).strip() for column in _filled(row)]
    return not any(
        len(cell) > _LONGEST_NAME or _is_sentence(cell) or _NUMBER.fullmatch(cell) for cell in cells
    )


def _is_sentence(cell: str) -> bool:
    return cell.endswith((".", "!")) and len(cell.split()) > 2


def _is_title(rows: Sequence[Row], index: int) -> bool:
    """Whether a row such as "Items" stands over a fuller row of names."""
    return any(
        len(_filled(row)) > len(_filled(rows[index])) and names_texts(row) and _could_be_names(row)
        for row in rows[index + 1 : index + 4]
    )


def _is_data(rows: Sequence[Row], index: int) -> bool:
    """Whether a word such as "essay" in this row is a value, which the rows below repeat."""
    if index == 0:
        return False
    columns = [column for column, cell in enumerate(rows[index]) if names_texts([cell])]
    others = [*rows[1:index], *rows[index + 1 :]]
    return all(any(names_texts(row[column : column + 1]) for row in others) for column in columns)
