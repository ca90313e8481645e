"""Where the table begins in a grid of cells, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.notes import note, warn
from evtcefr.tables.cells import as_text
from evtcefr.tables.columns import fold, is_text_name
from evtcefr.tables.content import Content, is_code, words_in
from evtcefr.tables.inputs import InputFile

SAMPLE_ROWS = 100
NO_HEADER = 0
_MOST_ROWS_ABOVE = 20
_LONGEST_NAME = 79
_NUMBER = re.compile(r"[\d\s.,:/+-]+")
_IN_AN_EXPORTS_HEADER = {"_uuid", "n correct", "ItemType"}  # KoBo's and Canvas's
_REPEATED_BY_CANVAS = re.compile(r"\d+\.\d+|ItemID|ItemType|EarnedPoints")

Row = Sequence[Any]


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def names_texts(row: Row) -> bool:
    return any(isinstance(cell, str) and len(cell) < 40 and is_text_name(cell) for cell in row)


def could_be_names(row: Row) -> bool:
    cells = [as_text(row[column]).strip() for column in _filled(row)]
    return not any(
        len(cell) > _LONGEST_NAME or _is_sentence(cell) or _NUMBER.fullmatch(cell) for cell in cells
    )


def find_header(rows: Mapping[int, Row], file: InputFile) -> int:
    """The number of the row that names the columns, or `NO_HEADER`.

    `rows` are the first ones that are not empty, by the numbers that a spreadsheet shows.
    """
    if (given := file.asked.header_row) is not None:
        return given
    grid = list(rows.values())
    index = _header_index(grid, file.asked.text_column)
    return NO_HEADER if index is None else list(rows)[index]


def header_of(rows: Mapping[int, Row], number: int, file: InputFile) -> Row:
    """The cells of row `number`, or blanks for `NO_HEADER`."""
    if number == NO_HEADER:
        return [""] * max(map(len, rows.values()), default=0)
    if number not in rows:
        raise UserError(f"Row {number:,} of {file} is empty or missing. Give another {option('header_row')}.")
    return rows[number]


def column_names(header: Row, unnamed_in_use: Collection[int]) -> dict[int, str]:
    """A distinct name for each column that has a name or holds something, by position."""
    names: dict[int, str] = {}
    given = {index: as_text(cell).strip() for index, cell in enumerate(header) if not is_blank(cell)}
    taken = set(given.values())
    uses = Counter[str]()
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


def report_layout(
    file: InputFile, rows: Collection[int], number: int, header: Row, names: dict[int, str]
) -> None:
    if file.asked.header_row is None and number == NO_HEADER:
        note(
            f"{file} has no header row, so its columns are column_1 and so on. {option('header_row')} names "
            "one."
        )
    elif file.asked.header_row is None and (above := sum(each < number for each in rows)):
        note(f"Passing over {above} row(s) above the header of {file}. {option('header_row')} names another.")
    for index in _filled(header):
        name = as_text(header[index]).strip()
        if names[index] != name and not _REPEATED_BY_CANVAS.fullmatch(name):
            warn(f'{file} repeats a column name; column {index + 1} is now "{names[index]}".')


def _header_index(rows: Sequence[Row], text_column: str | None) -> int | None:
    """The first row to name the text column that was asked for. Else the first row, if it names every column
    in use. Else the first to name a likely text column, or failing that, the first to name them all.
    """
    if not rows or _begins_with_data(rows):
        return None
    for index, row in enumerate(rows[:_MOST_ROWS_ABOVE]):
        if _IN_AN_EXPORTS_HEADER.intersection(map(as_text, row)):  # its questions would not pass for names
            return index
    candidates = [i for i, row in enumerate(rows[:_MOST_ROWS_ABOVE]) if i == 0 or could_be_names(row)]
    filled = Counter(column for row in rows for column in _filled(row))
    # pandas and R leave the first column, of row numbers, unnamed.
    in_use = {column for column, count in filled.items() if count >= len(rows) / 2} - {0}
    complete = [index for index in candidates if in_use <= _filled(rows[index])]
    for index in complete if text_column else ():
        if fold(text_column or "") in (fold(as_text(cell)) for cell in rows[index]):
            return index
    is_surveymonkey = [fold(as_text(cell)) for cell in rows[0][:2]] == ["respondentid", "collectorid"]
    if is_surveymonkey or (complete[:1] == [0] and len(_filled(rows[0])) > 2):
        return 0
    for index in candidates:
        if names_texts(rows[index]) and not _is_title(rows, index) and not _is_data(rows, index):
            return index
    named = (i for i in complete if not _is_comment(rows[i]) and (i == 0 or not _recurs(rows, i)))
    return next(named, 0)


def _filled(row: Row) -> set[int]:
    return {column for column, cell in enumerate(row) if not is_blank(cell)}


def _column(rows: Sequence[Row], column: int) -> list[Any]:
    return [row[column] for row in rows if column < len(row)]


def _is_comment(row: Row) -> bool:
    return bool(re.match(r"#\s*\w", as_text(row[0]))) and len(_filled(row)) == 1


def _is_sentence(cell: str) -> bool:
    return cell.endswith((".", "!")) and len(cell.split()) > 2


def _is_title(rows: Sequence[Row], index: int) -> bool:
    """Whether a row such as "Items" stands over a fuller row of names."""
    return any(
        len(_filled(row)) > len(_filled(rows[index])) and names_texts(row) and could_be_names(row)
        for row in rows[index + 1 : index + 4]
    )


def _recurs(rows: Sequence[Row], index: int) -> bool:
    """Whether a cell of this row is also a value of its column. A header may be repeated, but only whole."""
    row = rows[index]
    others = [each for each in rows[1:] if each != row]
    return any(row[column] in _column(others, column) for column in _filled(row))


def _is_data(rows: Sequence[Row], index: int) -> bool:
    """Whether a word such as "essay" in this row is a value: the sentences are then in another column."""
    if index == 0:
        return False
    row = rows[index]
    others = rows[index + 1 :] or rows[1:index]
    prose = [column for column in _filled(row) if Content.of(_column(others, column)).is_prose]
    return _recurs(rows, index) or (bool(prose) and not names_texts([row[column] for column in prose]))


def _begins_with_data(rows: Sequence[Row]) -> bool:
    """Whether the first row is plainly like the rest: a sentence over sentences, and values over values."""
    if names_texts(rows[0]) or any(map(names_texts, filter(could_be_names, rows[1:4]))):
        return False
    kinds = []
    for column in _filled(rows[0]):
        cell = rows[0][column]
        below = _column(rows[1:], column)
        content = Content.of(below)
        if words_in(cell) > 2 and content.is_prose:
            kinds.append("sentence")
        elif cell in below or (is_code(cell) and any(map(str.isdigit, as_text(cell))) and content.is_codes):
            kinds.append("value")
        else:
            return False
    return set(kinds) == {"sentence", "value"}
