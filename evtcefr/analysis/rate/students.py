"""Whose each essay is."""

from functools import partial

import numpy as np

from evtcefr.analysis.learners import NOBODY, find_learners
from evtcefr.metrics.confusion import Integers
from evtcefr.metrics.groups import encode
from evtcefr.tables.columns import usual_column
from evtcefr.texts.roles import USUAL_WAVES
from evtcefr.texts.texts import Texts


def students_of(essays: Texts, name_column: str | None) -> tuple[Integers, list[str], list[str]]:
    """Each text's student and their name, and the columns of names. A text without a name stands alone."""
    when = usual_column(essays.names, USUAL_WAVES)
    times = encode(essays.cells(when))[0] if when else None
    find = partial(
        find_learners,
        essays.names,
        essays.cells,
        named_by="name_column",
        times=times,
        files=essays.places.files,
    )
    found = find(named=name_column)
    if found is None and (fallback := usual_column(essays.names, ("file", "text_id", "id"))):
        found = find(named=fallback)
    rows = np.arange(essays.rows.count)
    places = essays.places.in_words(rows)
    if found is None:
        return rows, places, []
    names = [
        place if who == NOBODY else found.names[who] for who, place in zip(found.of_row, places, strict=True)
    ]
    return np.where(found.of_row == NOBODY, len(found.names) + rows, found.of_row), names, found.columns
