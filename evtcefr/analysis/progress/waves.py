"""The order of a study's waves, from their names: 1 to 4, pre and post, or terms."""

import re
from collections.abc import Sequence
from itertools import permutations

import numpy as np
import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.metrics.confusion import Integers
from evtcefr.metrics.groups import encode
from evtcefr.tables.cells import MEANS_MISSING
from evtcefr.tables.columns import listed

MOST_WAVES = 100
_MOST_NUMBERS = 4
# The first match counts, so "delayed post-test" is found before "post".
_STAGES = {
    "delayed|follow|retention": 3,
    "pre|base|before|start|begin|initial|entry": 0,
    "mid|during|interim": 1,
    "post|after|end|final|exit": 2,
}
_SEASONS = {"winter": 0, "spring": 1, "summer": 2, "autumn|fall": 3}
_SCHOOL_YEAR = {"autumn|fall": 0, "winter": 1, "spring": 2, "summer": 3}
_SCHOOL_YEAR_NAME = re.compile(r"\d\d\s?[/–-]\s?\d\d")


def parse_waves(
    values: pa.ChunkedArray, *, column: str, order: Sequence[str] = ()
) -> tuple[Integers, list[str]]:
    """Each row's wave, counted from 0 and -1 for an empty cell, and the waves' names in their order."""
    codes, spellings = encode(values)
    names = [name for name in spellings if name.casefold() not in MEANS_MISSING]
    if len(names) > MOST_WAVES:
        raise UserError(
            f'Column "{column}" has {len(names):,} different values, too many for waves. For dates, use '
            f"{option('date_column')}."
        )
    if order:
        given = [" ".join(name.casefold().split()) for name in order]
        places = {name: " ".join(name.casefold().split()) for name in names}
        if lacking := [name for name, folded in places.items() if folded not in given]:
            raise UserError(f'{option("wave_order")} lacks {listed(lacking)}, which column "{column}" holds.')
        names.sort(key=lambda name: given.index(places[name]))
    else:
        names = _in_order(names, column)
    return np.array([names.index(name) if name in names else -1 for name in spellings], dtype=np.int64)[
        codes
    ], names


def _years_settle_seasons(names: list[str], numbers: list[tuple[float, ...]]) -> bool:
    """Spring comes before autumn in a calendar year, and after it in a school year such as 2024/25."""
    if all(_SCHOOL_YEAR_NAME.search(name) for name in names):
        return True
    if not all(len(each) == 1 and each[0] >= 1900 for each in numbers):
        return False
    # A winter lies at both ends of its calendar year.
    return all(
        numbers.count(year) == 1 for name, year in zip(names, numbers, strict=True) if "winter" in name
    )


def _in_order(names: list[str], column: str) -> list[str]:
    folded = [name.casefold() for name in names]
    numbers = [tuple(map(float, re.findall(r"(?:^-)?\d{1,9}(?:\.\d{1,9})?", name))) for name in folded]
    # "Term 1 2025" and "2025 term 1" both go by the year first.
    numbers = [tuple(sorted(each, key=lambda number: number < 1900)) for each in numbers]
    are_alike = len({re.sub(r"[\d\W_]+|(?<=\d)(?:st|nd|rd|th)", "", name) for name in folded}) == 1
    has_calendar_years = all(len(each) == 1 and each[0] >= 1900 for each in numbers)
    stages, seasons = (
        [
            next((place for words, place in kind.items() if re.search(rf"(?<![a-z])(?:{words})", name)), None)
            for name in folded
        ]
        for kind in (_STAGES, _SEASONS if has_calendar_years else _SCHOOL_YEAR)
    )
    words: Sequence[int | None] = [None]
    if are_alike:
        words = [0] * len(names)
    elif None not in stages:
        words = stages
    elif _years_settle_seasons(folded, numbers):
        words = seasons
    order = None if None in words or not names else _only_order(words, numbers)
    if order is None and len(names) > 1:
        raise UserError(
            f'The order of the waves in column "{column}" is not plain from their names: {listed(names)}. '
            f"Give it with {option('wave_order')}, as in {option('wave_order', 'first,second,third')}."
        )
    return [names[place] for place in order] if order else names


def _only_order(words: Sequence[int | None], numbers: list[tuple[float, ...]]) -> list[int] | None:
    """By the year, and then by the names' other parts, if it does not matter which of those leads."""
    width = max(map(len, numbers), default=0)
    if width > _MOST_NUMBERS:
        return None
    parts = np.array(
        [[word, *each, *[0] * (width - len(each))] for word, each in zip(words, numbers, strict=True)], float
    )
    leading = [1] if width and (parts[:, 1] >= 1900).all() else []
    others = [column for column in range(width + 1) if column not in leading]
    orders = {tuple(np.lexsort(parts[:, [*leading, *each]].T[::-1])) for each in permutations(others)}
    is_clear = len(orders) == 1 and len(np.unique(parts, axis=0)) == len(parts)
    return list(orders.pop()) if is_clear else None
