"""``evtcefr progress``: learners' levels over time."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evtcefr.analysis.findings import Findings, Format, writing_into
from evtcefr.analysis.labelled import label_names
from evtcefr.analysis.progress.page import progress_page
from evtcefr.analysis.progress.result import DAYS_A_YEAR, Progress
from evtcefr.analysis.progress.trends import FEWEST_DATES, FEWEST_LEARNERS, Slopes, Trends
from evtcefr.analysis.source import Reading, Source
from evtcefr.errors import UserError
from evtcefr.metrics.confusion import Floats, Integers
from evtcefr.metrics.groups import encode
from evtcefr.reports.wording import count
from evtcefr.storage.locations import Location, PathLike
from evtcefr.tables.cells import MEANS_MISSING
from evtcefr.tables.columns import column_for
from evtcefr.tables.dates import DateOrder, parse_dates
from evtcefr.tasks import CEFR
from evtcefr.tasks.labels import MISSING

_USUAL_LEARNERS = (
    "learner_id",
    "learner",
    "student_id",
    "student",
    "participant_id",
    "participant",
    "pupil",
    "author",
)
_USUAL_DATES = ("date", "submitted", "submitted_at", "submission_date", "timestamp", "datetime", "created_at")


def progress(
    source: PathLike | Location,
    *,
    out: PathLike | Location,
    learner_column: str | None = None,
    date_column: str | None = None,
    date_order: DateOrder | None = None,
    format: Format = "csv",
    **reading: Unpack[Reading],
) -> Findings:
    """Follow the CEFR level of each learner, and of the cohort, over time.

    >>> evtcefr.progress("essays.csv", out="progress").tables["learners"]

    Args:
        source: What `label` wrote, or any table of texts, which is then labelled first.
        out: The folder for the report and the tables.
        learner_column, date_column: Who wrote each text and when, if that is not obvious.
        date_order: "dmy", "mdy" or "ymd", if the dates leave it open.
        format: Whether the tables are written as csv or xlsx.
        **reading: `model`, `prefix`, and the options of `label` that say how to read the input.

    Returns:
        Findings with the tables "learners", "levels" and "cohort".

    Raises:
        UserError: If the dates are ambiguous, or no text has a learner, a date and a level.
    """
    texts = Source.at(source, CEFR, "cefr", **reading)
    with writing_into(out, "progress", ("learners", "levels", "cohort"), format, texts.given) as folder:
        name = texts.location.name
        learner_column = column_for("learner", texts.names, learner_column, _USUAL_LEARNERS, source=name)
        date_column = column_for("date", texts.names, date_column, _USUAL_DATES, source=name)
        given = texts.rows.select([learner_column, date_column])
        dates = parse_dates(given[date_column], column=date_column, order=date_order)
        learners, names = encode(given[learner_column])

        labelled = texts.labelled(folder.labels)
        levels = labelled.levels()
        usable = ~np.isnan(levels)
        spellings = pc.utf8_trim_whitespace(pc.fill_null(given[learner_column].cast(pa.string()), ""))
        if len(pc.unique(spellings)) > len(names):
            labelled.warnings.append(
                "Learners whose names differ only in letter case or spacing count as one."
            )
        for reason, faulty in {
            "without a learner": np.array([each.casefold() in MEANS_MISSING for each in names])[learners],
            "without a date": np.isnat(dates),
            "flagged short or not_english": labelled.has_flag("short", "not_english")
            & (labelled.coded == MISSING),
        }.items():
            if left_out := int((usable & faulty).sum()):
                labelled.warnings.append(f"The figures leave out {count(left_out, 'text')} {reason}.")
            usable &= ~faulty
        if not usable.any():
            raise UserError(
                f"{name} has no text with a learner, a date and a level. {' '.join(labelled.warnings)}"
            )

        present, learners = np.unique(learners[usable], return_inverse=True)
        names = [names[index] for index in present]
        # A learner's texts of one day share its mood and its task, so they count as one point.
        who, days, text_counts, means = _means(learners, dates[usable], levels[usable])
        trends = Trends(who, days.astype(np.int64) / DAYS_A_YEAR, means)
        tables = {
            "learners": _learner_table(names, who, days, text_counts, means, trends),
            "levels": pa.table(
                {"learner": pa.array(names).take(who), "date": days, "texts": text_counts}
                | {"score": means.round(4), "level": _nearest_level(means)}
            ),
            "cohort": _cohort_table(who, days, means),
        }
        cohort = {"learners": trends.followed, **pa.table(_columns(trends.of_cohort())).to_pylist()[0]}
        result = Progress(
            labelled.basis(), len(names), int(usable.sum()), cohort, FEWEST_DATES, FEWEST_LEARNERS
        )
        return folder.write(progress_page(CEFR, result, tables), result, tables)


def _means(
    learners: Integers, dates: NDArray[np.datetime64], levels: Floats
) -> tuple[Integers, NDArray[np.datetime64], Integers, Floats]:
    """For each learner and date, in that order: those two, how many levels there are, and their mean."""
    offsets = (dates - dates.min()).astype(np.int64)
    _, first, which, counts = np.unique(
        learners * (offsets.max() + 1) + offsets, return_index=True, return_inverse=True, return_counts=True
    )
    return learners[first], dates[first], counts, np.bincount(which, levels) / counts


def _learner_table(
    names: Sequence[str],
    who: Integers,
    days: NDArray[np.datetime64],
    texts: Integers,
    means: Floats,
    trends: Trends,
) -> pa.Table:
    dates, slopes = np.bincount(who), trends.of_learners()
    last = dates.cumsum() - 1
    first = last - dates + 1
    direction = np.select(
        [slopes.low > 0, slopes.high < 0, np.isnan(slopes.value)],
        ["rising", "falling", "too few dates"],
        "unclear",
    )
    return pa.table(
        {
            "learner": names,
            "texts": np.bincount(who, texts).astype(np.int64),
            "dates": dates,
            "first_date": days[first],
            "last_date": days[last],
            "first_score": means[first].round(4),
            "last_score": means[last].round(4),
            "last_level": _nearest_level(means[last]),
            **_columns(slopes),
            "direction": direction,
        }
    )


def _cohort_table(who: Integers, days: NDArray[np.datetime64], means: Floats) -> pa.Table:
    """The mean of the learners who wrote in each month, each learner counting once."""
    _, months, _, levels = _means(who, days.astype("datetime64[M]"), means)
    _, months, learners, levels = _means(np.zeros(len(months), dtype=np.int64), months, levels)
    return pa.table({"month": np.datetime_as_string(months), "learners": learners, "score": levels.round(4)})


def _columns(slopes: Slopes) -> dict[str, pa.Array]:
    names = ("levels_per_year", "low", "high")
    return {name: pa.array(each, from_pandas=True) for name, each in zip(names, slopes, strict=True)}


def _nearest_level(scores: Floats) -> pa.Array:
    return label_names(CEFR, np.floor(scores + 0.5).astype(np.int64))
