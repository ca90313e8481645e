"""A column of dates as people write them. One order of day, month and year must fit all of it."""

import re
from datetime import date, datetime, time
from typing import Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.front_end import either, option
from evtcefr.tables.cells import MEANS_MISSING

DateOrder = Literal["dmy", "mdy", "ymd"]

_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)
_TIME_OF_DAY = r"(?i)(t|,?\s+(at\s+)?)\d{1,2}:\d\d.*$"
_NAMES = parser.parserinfo()
# dateutil knows Tue and Tuesday, but not Tues.
_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_YEARS = range(1900, 2200)


def parse_dates(
    values: pa.ChunkedArray, *, column: str, order: DateOrder | None = None
) -> NDArray[np.datetime64]:
    """Each row's day as it is written, whatever the time zone; NaT for an empty cell."""
    if order not in (None, *_ORDERS):
        raise UserError(f'{option("date_order")} is dmy, mdy or ymd, and cannot be "{order}".')
    cells = pc.utf8_trim_whitespace(pc.fill_null(values.cast(pa.large_string()), ""))
    cells = pc.replace_substring_regex(cells, _TIME_OF_DAY, "")
    distinct = pc.unique(cells)
    which = np.asarray(pc.index_in(cells, value_set=distinct))
    spellings = distinct.to_pylist()

    def quoted(index: int) -> str:
        return f'"{spellings[index][:24]}" (data row {np.argmax(which == index) + 1:,})'

    written = [index for index, spelling in enumerate(spellings) if spelling.casefold() not in MEANS_MISSING]
    if written and all(_is_school_year(spellings[index]) for index in written):
        raise UserError(
            f'Column "{column}" seems to hold school years, such as {quoted(written[0])}. Give each row a '
            f"whole date, such as 2025-03-31, or use {option('wave_column')}."
        )
    readings = []
    for index, spelling in enumerate(spellings):
        readings.append(_readings(spelling))
        if not readings[-1]:
            cause = "is a number, not a date" if _NUMBER.fullmatch(spelling) else "is not a date"
            raise UserError(
                f'In column "{column}", {quoted(index)} {cause}. Format the column as dates, such as '
                f"2025-03-31, or name another with {option('date_column')}. For waves or terms, use "
                f"{option('wave_column')}."
            )
    misfits = {
        each: next((index for index, found in enumerate(readings) if each not in found), None)
        for each in ([order] if order else _ORDERS)
    }
    fitting = [each for each, index in misfits.items() if index is None]
    if not fitting:
        causes = "; ".join(f"{quoted(index or 0)} is not {each}" for each, index in misfits.items())
        raise UserError(f'Column "{column}" mixes orders of day, month and year: {causes}. Correct them.')
    for index, found in enumerate(readings):
        if len({found[each] for each in fitting}) > 1:
            meanings = " or ".join(f"{found[each]:%d %B %Y} ({each})" for each in fitting)
            raise UserError(
                f'The dates in column "{column}" are ambiguous: {quoted(index)} may be {meanings}. Say which '
                f"with {either('date_order', fitting)}."
            )
    days = [found[fitting[0]] for found in readings]
    if _is_half_converted(spellings, days, readings):
        raise UserError(
            f'In column "{column}", only the dates whose day is past 12 are text, and the others are ISO or '
            "typed. A spreadsheet leaves that when it swaps day and month. Import the column again, as text."
        )
    return np.array(days, dtype="datetime64[D]")[which]


def _is_school_year(spelling: str) -> bool:
    """Such as 2010/11, which would else be read as November 2010."""
    years = re.fullmatch(r"(\d{4})\s*[-/–]\s*(?:19|20)?(\d\d)", spelling)
    return years is not None and (int(years[1]) + 1) % 100 == int(years[2])


def _is_half_converted(
    spellings: list[str], days: list[date | None], readings: list[dict[str, date | None]]
) -> bool:
    rows = [each for each in zip(spellings, days, readings, strict=True) if each[1] is not None]
    typed = [day for spelling, day, _ in rows if day and spelling == day.isoformat()]
    ordered = [day for _, day, found in rows if day and len(found) < len(_ORDERS)]
    return bool(typed and ordered) and max(day.day for day in typed) <= 12 < min(day.day for day in ordered)


def _readings(spelling: str) -> dict[str, date | None]:
    """The date in each order that can read it."""
    if spelling.casefold() in MEANS_MISSING:
        return dict.fromkeys(_ORDERS)
    spaced = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", spelling[:64])
    numbers = re.findall(r"\d+", spaced)
    words = re.findall(r"[^\W\d_]+|\d+", _WEEKDAY.sub("", spaced))
    if not numbers or _NUMBER.fullmatch(spaced):  # 2024.5 may be May, or the middle of the year
        return {}
    if any(map(_NAMES.month, words)):
        day = _parsed(words) if len(numbers) < 3 else None
    elif len(numbers[0]) == 4:
        day = _in_order(words, numbers, "ymd" if len(numbers) == 3 else "ym")
    else:
        return {order: found for order in _ORDERS if (found := _in_order(words, numbers, order))}
    return dict.fromkeys(_ORDERS, day) if day else {}


def _in_order(words: list[str], numbers: list[str], order: str) -> date | None:
    """dateutil takes an order as a hint, and tries others where it does not fit. Here it must fit."""
    if len(numbers) != len(order):
        return None
    written = dict(zip(order, numbers, strict=True))
    found = _parsed(words, dayfirst=order == "dmy", yearfirst=order.startswith("y"))
    if found is None or len(written["y"]) not in (2, 4):
        return None
    return found if (found.month, found.day) == (int(written["m"]), int(written.get("d", 1))) else None


def _parsed(words: list[str], *, dayfirst: bool = False, yearfirst: bool = False) -> date | None:
    """A date must give its year. One that gives no day is the first of its month."""
    try:
        found = parser.parse(
            " ".join(words), default=datetime.min, dayfirst=dayfirst, yearfirst=yearfirst, ignoretz=True
        )
    except (ValueError, OverflowError):
        return None
    return found.date() if found.year in _YEARS and found.time() == time.min else None
