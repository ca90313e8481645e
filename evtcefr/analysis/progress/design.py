"""Who wrote each text, when, and in which group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.analysis.learners import NOBODY, Learners, find_learners
from evtcefr.analysis.progress.names import columns_from_names
from evtcefr.analysis.progress.waves import parse_waves
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.metrics.confusion import Integers
from evtcefr.metrics.groups import encode
from evtcefr.tables.cells import MEANS_MISSING
from evtcefr.tables.columns import column_for, listed, named_column, usual_column
from evtcefr.tables.dates import DateOrder, parse_dates
from evtcefr.texts.roles import USUAL_DATES, USUAL_GROUPS, USUAL_WAVES
from evtcefr.texts.texts import Texts

MOST_GROUPS = 20
_PATTERN = "{learner}/{date}"


@dataclass(frozen=True)
class Asked:
    """The options of `progress` that describe the study."""

    learner_column: str | None
    date_column: str | None
    date_order: DateOrder | None
    wave_column: str | None
    wave_order: Sequence[str]
    by: Sequence[str]
    name_pattern: str | None

    def __post_init__(self) -> None:
        if (self.date_column or self.date_order) and (self.wave_column or self.wave_order):
            raise UserError("A study goes by dates or by waves. Give the options of only one.")
        if self.name_pattern and (self.learner_column or self.date_column or self.wave_column):
            raise UserError(
                f"{option('name_pattern')} says who wrote each text and when. Leave out the columns' names."
            )


@dataclass(frozen=True)
class Design:
    learners: Learners
    times: Integers
    """The number of each text's wave, or of its day since 1970."""
    has_time: NDArray[np.bool_]
    waves: list[str] | None
    groups: dict[str, list[str]]
    """By column, each learner's group."""
    classes: dict[str, list[str]]
    """By the column of each comparison, each learner's class, if another column gives one to all."""

    @classmethod
    def read(cls, texts: Texts, asked: Asked) -> Self:
        from_names = {}
        if asked.name_pattern:
            if (file := usual_column(texts.names, ("file", "filename", "path"))) is None:
                raise UserError(
                    f"{option('name_pattern')} reads the names of files, and {texts.name} has no column "
                    '"file".'
                )
            table = columns_from_names(texts.cells(file), asked.name_pattern)
            from_names = dict(zip(table.column_names, table.columns, strict=True))

        def cells(name: str) -> pa.ChunkedArray:
            return from_names[name] if name in from_names else texts.cells(name)

        names = list(from_names) or texts.names
        everything = [*dict.fromkeys([*from_names, *texts.names])]
        by = [named_column(everything, name, named_by="by", source=texts.name) for name in asked.by]
        if not by and (group := usual_column(list(from_names), USUAL_GROUPS)):
            by = [group]
        when, is_a_wave = _time_column(names, asked, texts.name)
        if is_a_wave:
            times, waves = parse_waves(cells(when), column=when, order=asked.wave_order)
            has_time = times >= 0
        else:
            dates, waves = parse_dates(cells(when), column=when, order=asked.date_order), None
            times, has_time = dates.astype(np.int64), ~np.isnat(dates)

        named = texts.column("learner_column", asked.learner_column)
        learners = find_learners(
            names,
            cells,
            named=named,
            named_by="learner_column",
            times=times,
            groups=by,
            files=texts.places.files,
        )
        if learners is None:
            raise UserError(
                f"{texts.name} has no obvious learner column. Its columns are: {listed(names)}. Name one "
                f"with {option('learner_column')}."
            )
        groups = {name: _group_of_each(learners, cells(name), name) for name in by}
        return cls(
            learners,
            times,
            has_time,
            waves,
            groups,
            {name: found for name in by if (found := _classes(learners, texts, name))},
        )


def _time_column(names: Sequence[str], asked: Asked, source: str) -> tuple[str, bool]:
    """Its name, and whether it holds waves."""
    has_dates = asked.date_column or asked.date_order or usual_column(names, USUAL_DATES)
    if asked.wave_column or asked.wave_order or (not has_dates and usual_column(names, USUAL_WAVES)):
        return column_for("wave", names, asked.wave_column, USUAL_WAVES, source=source), True
    if has_dates:
        return column_for("date", names, asked.date_column, USUAL_DATES, source=source), False
    if "file" in names:
        raise UserError(
            f"Say who wrote each file of {source} and when, as in {option('name_pattern', _PATTERN)}."
        )
    raise UserError(
        f"{source} has no obvious column of dates or waves. Its columns are: {listed(names)}. Name one "
        f"with {option('date_column')} or {option('wave_column')}."
    )


def _classes(learners: Learners, texts: Texts, apart_from: str) -> list[str] | None:
    """A learner's class is that of their first row."""
    column = usual_column(
        [name for name in texts.names if name != apart_from], ("class_id", "class", "classroom")
    )
    if column is None:
        return None
    codes, names = encode(texts.cells(column))
    found = [""] * len(learners.names)
    for learner, code in zip(learners.of_row, codes, strict=True):
        if learner != NOBODY:
            found[learner] = found[learner] or names[code]
    return found if all(found) else None


def _group_of_each(learners: Learners, values: pa.ChunkedArray, column: str) -> list[str]:
    """A group need be written in only one of a learner's rows."""
    codes, groups = encode(values)
    is_filled = np.array([each.casefold() not in MEANS_MISSING for each in groups])
    if is_filled.sum() > MOST_GROUPS:
        raise UserError(
            f'Column "{column}" has {is_filled.sum():,} different values, and {option("by")} takes at most '
            f"{MOST_GROUPS}."
        )
    names = learners.names
    found = [""] * len(names)
    pairs = np.column_stack([learners.of_row, codes])[is_filled[codes] & (learners.of_row != NOBODY)]
    for learner, code in np.unique(pairs, axis=0):
        if found[learner]:
            raise UserError(
                f'Learner "{names[learner][:40]}" is in two groups of "{column}". {option("by")} compares '
                "learners, so each must stay in one. If two learners share a name, give them different ids."
            )
        found[learner] = groups[code]
    return found
