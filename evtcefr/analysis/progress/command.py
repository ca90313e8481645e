"""``evtcefr progress``: how much learners and groups gain, over dates or waves."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evtcefr.analysis.findings import Findings, Format, writing_into
from evtcefr.analysis.learners import NOBODY
from evtcefr.analysis.progress.design import Asked, Design
from evtcefr.analysis.progress.page import progress_page
from evtcefr.analysis.progress.points import Points, group_tables
from evtcefr.analysis.progress.result import Progress
from evtcefr.analysis.progress.wide import WAVE, obvious_groups, with_a_row_for_each_text
from evtcefr.analysis.result import Basis
from evtcefr.analysis.source import texts_to_analyse
from evtcefr.errors import UserError
from evtcefr.labeling.labelled import Labelled
from evtcefr.labeling.labels_for import labels_for
from evtcefr.metrics.gains import reliable_gain
from evtcefr.metrics.trends import FEWEST_DATES, FEWEST_LEARNERS
from evtcefr.notes import taking_notes, warn
from evtcefr.reports.wording import count
from evtcefr.storage.locations import Location, PathLike
from evtcefr.tables.dates import DateOrder
from evtcefr.tables.frames import Readable
from evtcefr.tasks import CEFR
from evtcefr.tasks.cefr.levels import KEY, error_of

_TABLES = ("learners", "levels", "cohort", "groups", "differences")


@taking_notes()
def progress(
    source: Readable,
    *,
    out: PathLike | Location,
    learner_column: str | None = None,
    date_column: str | None = None,
    date_order: DateOrder | None = None,
    wave_column: str | None = None,
    wave_order: str | Sequence[str] = "",
    by: str | Sequence[str] = (),
    name_pattern: str | None = None,
    format: Format = "csv",
    overwrite: bool = False,
    **reading: Any,
) -> Findings:
    """Give each learner's gain in CEFR level from their first texts to their last, and compare groups on it.

    >>> evtcefr.progress("essays.csv", wave_column="wave", by="condition", out="progress").tables["groups"]

    Args:
        source: What `label` wrote, or any table or folder of texts, which is then labelled first. A table
            may have a column of texts for each wave, such as "pre" and "post".
        out: The folder for the report and the tables.
        learner_column, date_column: Who wrote each text and when, if that is not obvious.
        date_order: "dmy", "mdy" or "ymd", if the dates leave it open.
        wave_column: In place of dates, waves such as 1 to 4, pre and post, or terms.
        wave_order: The waves from first to last, if their names leave it open. They may be columns.
        by: Columns whose groups of learners are compared. By default the `name_pattern`'s {group}.
        name_pattern: For a folder, where its names say who and when, as in "{learner}/{date}".
        format: Whether the tables are written as csv or xlsx.
        overwrite: Replace files in `out` that you have changed, or that this function did not write.
        **reading: `model`, `prefix`, `precision`, `verbose`, and the reading options of `label`.

    Returns:
        Findings with the tables "learners", "levels" and "cohort" and, given `by`, "groups" and
        "differences".

    Raises:
        UserError: If the dates or waves are ambiguous, or no text has a learner, a time and a level.
    """
    order = [each for each in wave_order.split(",") if each] if isinstance(wave_order, str) else wave_order
    asked = Asked(
        learner_column,
        date_column,
        date_order,
        wave_column,
        order,
        [by] if isinstance(by, str) else by,
        name_pattern,
    )
    texts, wanted = texts_to_analyse("progress", source, reading, CEFR, "cefr")
    with writing_into(out, "progress", _TABLES, format, texts.given, overwrite=overwrite) as folder:
        names_the_time = date_column or date_order or wave_column or name_pattern
        if not names_the_time and (lengthwise := with_a_row_for_each_text(texts, order)):
            texts = lengthwise
            asked = replace(asked, wave_column=WAVE, by=asked.by or obvious_groups(texts))
        design = Design.read(texts, asked)
        labelled = labels_for(texts, wanted, folder.labels)
        usable = _usable(labelled, design)
        points, error = (
            Points(design, usable, labelled.levels(), labelled.places()),
            error_of(labelled.own_probabilities_if_stored),
        )
        learners = points.learner_table(error)
        if partial := int((np.isnan(points.comparable_gains) & ~np.isnan(points.gains)).sum()):
            warn(
                f"Mean gains leave out {count(partial, 'learner')} without a text in both of the waves that "
                "they span. The table of learners has their own gains."
            )
        tables = {"learners": learners, "levels": points.table(), "cohort": points.cohort_table()}
        tables |= group_tables(points)
        result = Progress(
            Basis.of(labelled),
            learners=len(learners),
            texts=int(usable.sum()),
            cohort=points.cohort_rate(),
            fewest_dates=FEWEST_DATES,
            fewest_learners=FEWEST_LEARNERS,
            waves=design.waves,
            gain=points.mean_gain(),
            changes=dict(Counter(learners["change"].to_pylist())),
            error=error,
            reliable_gain=float(reliable_gain(error)),
            score_key=KEY,
        )
        return folder.write(progress_page(result, tables, points), result, tables)


def _usable(labelled: Labelled, design: Design) -> NDArray[np.bool_]:
    usable, when = ~np.isnan(labelled.levels()), "wave" if design.waves is not None else "date"
    for reason, faulty in {
        "without a learner": design.learners.of_row == NOBODY,
        f"without a {when}": ~design.has_time,
    }.items():
        if left_out := int((usable & faulty).sum()):
            warn(f"The figures leave out {count(left_out, 'text')} {reason}.")
        usable &= ~faulty
    if not usable.any():
        raise UserError(f"{labelled.name} has no text with a learner, a {when} and a level.")
    return usable
