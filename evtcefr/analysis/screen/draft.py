"""A draft's own columns: what its items are called, and what each is meant for."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evtcefr.errors import UserError
from evtcefr.metrics.confusion import Integers
from evtcefr.metrics.groups import encode
from evtcefr.notes import note
from evtcefr.tables.columns import usual_column
from evtcefr.tasks.labels import MISSING
from evtcefr.texts.roles import USUAL_INSTRUMENTS, USUAL_INTENDED, USUAL_SUBSCALES
from evtcefr.texts.texts import Texts

MOST_ITEMS = 2000
_USUAL_NAMES = ("id", "item_id", "code", "item_code", "variable", "number")


@dataclass(frozen=True)
class Draft:
    """Each sequence has an entry for every row."""

    names: list[str]
    scales: list[tuple[str, str]]
    """The instrument, if the draft has several, and the subscale. Either may be empty."""
    stated: Integers
    """The intended construct, or `MISSING`."""
    intended_column: str | None
    scale_column: str | None

    @classmethod
    def read(cls, items: Texts, scale_column: str | None, intended_column: str | None) -> Self:
        total = items.rows.count
        if total > MOST_ITEMS:
            raise UserError(
                f"{items.name} has {total:,} rows, and a draft may have {MOST_ITEMS:,}. Split it by subscale."
            )
        scale_column = items.column("scale_column", scale_column, (*USUAL_SUBSCALES, "construct"))
        intended_column = items.column("intended_column", intended_column, USUAL_INTENDED)
        if scale_column:
            note(f'Taking the subscales from column "{scale_column}".')
        stated = np.full(total, MISSING)
        if intended_column:
            note(f'Taking what each item is meant to measure from column "{intended_column}".')
            stated = items.labels_in(intended_column)
        wider = [name for name in items.names if name != scale_column]
        instruments = _values(items, usual_column(wider, (*USUAL_INSTRUMENTS, "scale")))
        if len(set(instruments)) == 1:
            instruments = [""] * total
        scales = list(zip(instruments, _values(items, scale_column), strict=True))
        return cls(_names(items, instruments), scales, stated, intended_column, scale_column)


def _values(items: Texts, column: str | None) -> list[str]:
    if column is None:
        return [""] * items.rows.count
    codes, spellings = encode(items.cells(column))
    return [spellings[code] for code in codes]


def _names(items: Texts, instruments: list[str]) -> list[str]:
    """Their ids, if those tell an instrument's items apart. Else their places in the file."""
    ids = _values(items, usual_column(items.names, _USUAL_NAMES))
    given = [each for each in zip(instruments, ids, strict=True) if each[1]]
    places = items.places.in_words(np.arange(len(ids)))
    if len(set(given)) < len(given):
        return places
    names = []
    for instrument, own, place in zip(instruments, ids, places, strict=True):
        name = f"item {own}" if own.isdigit() else own or place
        names.append(f"{instrument}, {name}" if instrument else name)
    return names
