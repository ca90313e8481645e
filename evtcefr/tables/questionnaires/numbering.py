"""Gaps in a document's numbering, where an item may have been missed."""

import re
from collections.abc import Iterator, Sequence

_NUMBER = re.compile(r"(?P<prefix>.*?)(?P<count>\d{1,3})[a-z]?")


def gaps(numbers: Sequence[str]) -> dict[int, str]:
    """For each position whose number follows a gap, the numbers that are missing, in words.

    Items may be listed by subscale, so the order within a series does not matter.
    """
    found = {}
    for series in _series(numbers):
        below = min(series) // 100 * 100  # a second part may count from 201
        for count in sorted(series):
            if count == below + 2:
                found[series[count]] = f"Number {count - 1} was not found."
            elif count > below + 2:
                found[series[count]] = f"Numbers {below + 1} to {count - 1} were not found."
            below = count
    return found


def _series(numbers: Sequence[str]) -> Iterator[dict[int, int]]:
    """The position of each count, for each prefix such as "INT". A second 1 begins a new series."""
    open_series: dict[str, dict[int, int]] = {}
    parsed = {position: found for position, each in enumerate(numbers) if (found := _NUMBER.fullmatch(each))}
    counts_on = len({found["count"] for found in parsed.values()}) == len(parsed)  # as SE1, SE2, INT3 do
    for position, found in parsed.items():
        count = int(found["count"])
        prefix = "" if counts_on else found["prefix"]
        series = open_series.setdefault(prefix, {})
        if count == 1 and 1 in series and len(series) > 1:
            yield series
            series = open_series[prefix] = {}
        series.setdefault(count, position)
    yield from open_series.values()
