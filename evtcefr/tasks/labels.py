"""A column of labels, as people write them, to label indices."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.tables.cells import MEANS_MISSING, as_text
from evtcefr.tables.columns import fold, named_column, obvious_column
from evtcefr.tables.inputs import Input
from evtcefr.tasks.task import Task

MISSING = -1
_LABEL_NAMES = (("labels", "gold", "goldlabel", "truelabel", "humancoder"), ("class", "category"))
# A list of one label, as JSON and pandas write it into a CSV cell.
_LIST_OF_ONE = re.compile(r"""\[(?:["']([^"']{0,60})["'])?\]""")
_NUMBER = r"^[-+]?(?:\d{1,12}(?:[.,]\d+)?|[.,]\d+)$"


def find_label_column(
    task: Task, sample: pa.Table, asked: Input, *, apart_from: str | None = None, first: str = "label"
) -> str:
    """The column that was asked for. Else, of those with a usual name, the first that holds such labels."""
    if asked.label_column is not None:
        return named_column(
            sample.column_names, asked.label_column, named_by="label_column", source=asked.name
        )
    names = [name for name in sample.column_names if name != apart_from]
    usual = usual_label_columns(task, names)
    unfit = {name for name in usual if not _holds_labels(task, sample[name])}
    fitting = names if len(unfit) == len(usual) else [name for name in names if name not in unfit]
    return obvious_column(fitting, [(first,), *_usual_names(task)], "label", asked.name)


def usual_label_columns(task: Task, names: Sequence[str]) -> list[str]:
    return [name for name in names if any(fold(name) in group for group in _usual_names(task))]


def _usual_names(task: Task) -> list[tuple[str, ...]]:
    own = ["label", task.name, task.label_noun, task.name + task.label_noun, *task.label_columns]
    return [*((fold(name),) for name in own), *_LABEL_NAMES]


def _holds_labels(task: Task, column: pa.ChunkedArray) -> bool:
    """Whether any cell is a label. A column of mistakes then gets the message that names them."""
    cells = [as_text(cell).strip() for cell in column.to_pylist() if cell is not None]
    return not cells or any(
        _index(task, cell, base) not in (None, MISSING) for cell in cells for base in (0, 1)
    )


def parse_labels(
    task: Task, values: pa.Array | pa.ChunkedArray, *, column: str, level_base: int | None = None
) -> NDArray[np.int64]:
    """Indices into ``task.labels``, with `MISSING` where a cell is empty or says NA.

    Ordinal levels may be numbers if `level_base` says which number is the lowest level.
    """
    cells = pc.fill_null(pc.cast(values, pa.large_string()), "")
    distinct = pc.unique(cells)
    spellings = [spelling.strip() for spelling in distinct.to_pylist()]
    which = pc.index_in(cells, value_set=distinct).to_numpy(zero_copy_only=False)
    indices = [_index(task, spelling, level_base) for spelling in spellings]
    if None not in indices:
        return np.array(indices, dtype=np.int64)[which]

    unknown: Counter[str] = Counter()
    for spelling, index, rows in zip(spellings, indices, np.bincount(which), strict=True):
        if index is None:
            unknown[spelling] += int(rows)
    are_numbers = all(_whole_number(each) is not None for each in unknown)
    if counts_levels(task) and level_base is None and are_numbers:
        raise UserError(
            f'Column "{column}" gives levels as numbers, and both 0–{len(task.labels) - 1} and '
            f"1–{len(task.labels)} are in use. Say which number is {task.labels[0]} with "
            f"{option('level_base', 0)} or {option('level_base', 1)}. To evaluate against a rubric's "
            f"scores, add {option('scores', True)}."
        )
    listed = ", ".join(f'"{spelling[:24]}" ({rows:,}×)' for spelling, rows in unknown.most_common(5))
    more = f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
    first_row = int(np.argmax(which == indices.index(None))) + 1
    numbers = ""
    if counts_levels(task) and level_base is not None:
        numbers = (
            f", or {level_base}–{level_base + len(task.labels) - 1} with {option('level_base', level_base)}"
        )
    raise UserError(
        f'Column "{column}" has unknown labels, the first in data row {first_row:,}: {listed}{more}. '
        f"The {task.name.upper()} labels are {', '.join(task.labels)}{numbers}. "
        "Correct those cells, or name another column."
    )


def numbers_in(column: pa.ChunkedArray) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Each cell's number or NaN, and the rows that hold something else than a number or nothing."""
    cells = pc.utf8_trim_whitespace(pc.fill_null(column.cast(pa.string()), ""))
    is_a_number = pc.match_substring_regex(cells, _NUMBER)
    is_known = pc.or_(is_a_number, pc.is_in(pc.utf8_lower(cells), pa.array(list(MEANS_MISSING))))
    numbers = pc.replace_substring(pc.if_else(is_a_number, cells, "nan"), ",", ".").cast(pa.float64())
    return numbers.to_numpy(), np.flatnonzero(~is_known.to_numpy())


def _index(task: Task, spelling: str, level_base: int | None) -> int | None:
    if task.label_named(spelling) is None and (listed := _LIST_OF_ONE.fullmatch(spelling)):
        spelling = listed[1] or ""
    if spelling.casefold() in MEANS_MISSING:
        return MISSING
    if (label := task.label_named(spelling)) is not None:
        return task.labels.index(label)
    number = _whole_number(spelling)
    if number is None or level_base is None or not counts_levels(task):
        return None
    return number - level_base if 0 <= number - level_base < len(task.labels) else None


def counts_levels(task: Task) -> bool:
    """Whether a number can stand for a level by its place. It cannot where the levels are numbers."""
    return task.ordinal and all(_whole_number(label) is None for label in task.labels)


def _whole_number(spelling: str) -> int | None:
    try:
        number = float(spelling.replace(",", "."))
    except ValueError:
        return None
    return int(number) if number.is_integer() else None
