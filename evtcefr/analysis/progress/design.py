"""Who wrote each text, when, and in which group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evtcefr.analysis.progress.names import columns_from_names
from evtcefr.analysis.progress.waves import parse_waves
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.metrics.confusion import Integers
from evtcefr.metrics.groups import encode
from evtcefr.notes import warn
from evtcefr.tables.cells import MEANS_MISSING
from evtcefr.tables.columns import column_for, listed, named_column, usual_column
from evtcefr.tables.dates import DateOrder, parse_dates
from evtcefr.texts.roles import USUAL_LEARNERS
from evtcefr.texts.texts import Texts

MOST_GROUPS = 20
_PATTERN = "{learner}/{date}"
_USUAL_DATES = ("date", "submitted", "submitted_at", "submission_date", "timestamp", "datetime", "created_at")
_USUAL_WAVES = ("wave", "time_point", "occasion", "term", "semester", "phase", "time")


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
    learners: Integers
    names: list[str]
    times: Integers
    """The number of each text's wave, or of its day since 1970."""
    has_time: NDArray[np.bool_]
    waves: list[str] | None
    groups: dict[str, list[str]]
    """By column, each learner's group."""

    @property
    def has_learner(self) -> NDArray[np.bool_]:
        return np.array([each.casefold() in MEANS_MISSING for each in self.names])[self.learners] == 0

    @classmethod
    def read(cls, texts: Texts, asked: Asked) -> Self:
        source, from_names = texts.name, {}
        if asked.name_pattern:
            if (file := usual_column(texts.names, ("file", "filename", "path"))) is None:
                raise UserError(
                    f'{option("name_pattern")} reads the names of files, and {source} has no column "file".'
                )
            table = columns_from_names(texts.rows.select([file])[file], asked.name_pattern)
            from_names = dict(zip(table.column_names, table.columns, strict=True))
        learner, when, is_a_wave = _columns(list(from_names) or texts.names, asked, source)
        by = [
            named_column([*dict.fromkeys([*from_names, *texts.names])], name, named_by="by", source=source)
            for name in asked.by
        ]
        own = texts.rows.select(name for name in (learner, when, *by) if name not in from_names)
        given = dict(zip(own.column_names, own.columns, strict=True)) | from_names

        learners, names = encode(given[learner])
        spellings = pc.utf8_trim_whitespace(pc.fill_null(given[learner].cast(pa.string()), ""))
        if len(pc.unique(spellings)) > len(names):
            warn("Learners whose names differ only in letter case or spacing count as one.")
        if is_a_wave:
            times, waves = parse_waves(given[when], column=when, order=asked.wave_order)
            has_time = times >= 0
        else:
            dates, waves = parse_dates(given[when], column=when, order=asked.date_order), None
            times, has_time = dates.astype(np.int64), ~np.isnat(dates)
        groups = {name: _group_of_each(learners, names, given[name], name) for name in by}
        return cls(learners, names, times, has_time, waves, groups)


def _columns(names: Sequence[str], asked: Asked, source: str) -> tuple[str, str, bool]:
    """Those of the learner and of the time, and whether the time is a wave."""
    usual = (*USUAL_LEARNERS, "student_name")
    if "file" in names and not (asked.learner_column or usual_column(names, usual)):
        raise UserError(
            f"Say who wrote each file of {source} and when, as in {option('name_pattern', _PATTERN)}, "
            f"or name a {option('learner_column')}."
        )
    learner = column_for("learner", names, asked.learner_column, usual, source=source)
    has_dates = asked.date_column or asked.date_order or usual_column(names, _USUAL_DATES)
    if asked.wave_column or asked.wave_order or (not has_dates and usual_column(names, _USUAL_WAVES)):
        return learner, column_for("wave", names, asked.wave_column, _USUAL_WAVES, source=source), True
    if not has_dates:
        raise UserError(
            f"{source} has no obvious column of dates or waves. Its columns are: {listed(names)}. Name one "
            f"with {option('date_column')} or {option('wave_column')}."
        )
    return learner, column_for("date", names, asked.date_column, _USUAL_DATES, source=source), False


def _group_of_each(
    learners: Integers, names: Sequence[str], values: pa.ChunkedArray, column: str
) -> list[str]:
    """A group need be written in only one of a learner's rows."""
    codes, groups = encode(values)
    is_filled = np.array([each.casefold() not in MEANS_MISSING for each in groups])
    if is_filled.sum() > MOST_GROUPS:
        raise UserError(
            f'Column "{column}" has {is_filled.sum():,} different values, and {option("by")} takes at most '
            f"{MOST_GROUPS}."
        )
    found = [""] * len(names)
    for learner, code in np.unique(np.column_stack([learners, codes])[is_filled[codes]], axis=0):
        if found[learner] and names[learner].casefold() not in MEANS_MISSING:
            raise UserError(
                f'Learner "{names[learner][:40]}" is in two groups of "{column}". {option("by")} compares '
                "learners, so each must stay in one. If two learners share a name, give them different ids."
            )
        found[learner] = groups[code]
    return found
