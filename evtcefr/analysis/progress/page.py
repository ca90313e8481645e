"""The report of ``evtcefr progress``."""

from collections import Counter
from collections.abc import Collection
from datetime import date

import numpy as np
import pyarrow as pa

from evtcefr.analysis.progress.result import DAYS_A_YEAR, Progress
from evtcefr.reports import charts
from evtcefr.reports.outline import Listing, Page, Row, Section, Tables, Tile
from evtcefr.reports.wording import count, ranged
from evtcefr.tasks.task import Task
from evtcefr.terminal import shortened

_MOST_PANELS, _MOST_LINES = 24, 60


def progress_page(task: Task, result: Progress, tables: Tables) -> Page:
    learners, cohort = tables["learners"], result.cohort
    days = tables["levels"]["date"].to_numpy()
    span = days.min().item(), days.max().item()
    directions = Counter(learners["direction"].to_pylist())
    slope, _, interval = _slope(cohort).partition(" ")
    tiles = [
        Tile("Learners", f"{result.learners:,}", count(result.texts, "text")),
        Tile("Cohort, levels a year", slope, interval and f"95% CI {interval}"),
        *(
            Tile(each.capitalize(), f"{directions[each]:,}", "interval clear of 0")
            for each in ("rising", "falling")
        ),
    ]
    shown = _first_series(learners, tables["levels"])
    months = [date.fromisoformat(f"{month}-15") for month in tables["cohort"]["month"].to_pylist()]
    overview = charts.over_time(
        task.labels,
        (min(span[0], months[0]), max(span[1], months[-1])),
        (months, tables["cohort"]["score"].to_pylist()),
        trend=_line(cohort, days, tables["levels"]["score"].to_numpy()),
        behind=[series for _, series in shown],
        wide=True,
    )
    sections = [
        Section(
            "The cohort",
            "Blue is the mean of the learners who wrote in each month, so it also moves when some join or "
            "leave. The dashed trend does not: it is the slope within learners, with a 95% interval from "
            f"leaving out one learner at a time. In grey are {_first(len(shown), len(learners))} learners.",
            f"Over {count(cohort['learners'], 'learner')} with two dates or more, the level changes by "
            f"{_slope(cohort)} a year."
            if cohort["levels_per_year"] is not None
            else f"A trend for the cohort needs {result.fewest_learners} learners with two dates each.",
            charts={"The cohort's mean level in each month": overview},
        ),
        Section(
            "Each learner's trend",
            f"A score runs from 0 ({task.labels[0]}) to {len(task.labels) - 1} ({task.labels[-1]}), and a "
            f"day's texts are averaged. A trend needs {result.fewest_dates} dates, and is rising or "
            "falling only if its 95% interval leaves out 0. By chance, that happens to one in twenty steady "
            "learners.",
            f"Trends: {'; '.join(f'{name}, {n:,}' for name, n in directions.most_common())}.",
            Listing.of(
                learners,
                ["Learner", "Texts", "From", "To", "First score", "Last score", "Levels a year", "Trend"],
                lambda row: [
                    *(row[name] for name in ("learner", "texts", "first_date", "last_date")),
                    f"{row['first_score']:.2f}",
                    f"{row['last_score']:.2f}",
                    _slope(row),
                    row["direction"],
                ],
                words=(0, 7),
            ),
            in_terminal=(0, 1, 5, 6, 7),
        ),
        Section(
            "Each learner's levels",
            f"These are {_first(len(shown[:_MOST_PANELS]), len(learners))} learners. Dashes mark a trend.",
            panels={
                shortened(row["learner"], 200): charts.over_time(
                    task.labels, span, series, trend=_line(row, *series)
                )
                for row, series in shown[:_MOST_PANELS]
            },
        ),
    ]
    lead = f"The levels of the texts in {result.basis.source}, from {span[0]} to {span[1]}."
    notice = (
        "A change of task or length can move a text's level too, and the intervals do not include the "
        "model's own errors where those change over time. Compare like with like."
    )
    return Page("Progress", "Learners' levels over time", lead, tiles, sections, [notice])


def _first(shown: int, total: int) -> str:
    return "all the" if shown == total else f"the first {shown}"


def _slope(row: Row) -> str:
    return ranged(row["levels_per_year"], row["low"], row["high"], "+z.2f")


def _first_series(learners: pa.Table, levels: pa.Table) -> list[tuple[Row, charts.Series]]:
    """The first learners' rows, each with its dates and scores, which `levels` holds in the same order."""
    found, start = [], 0
    for row in learners.slice(0, _MOST_LINES).to_pylist():
        own = levels.slice(start, row["dates"])
        found.append((row, (own["date"].to_pylist(), own["score"].to_pylist())))
        start += row["dates"]
    return found


def _line(row: Row, dates: Collection[date], scores: Collection[float]) -> charts.Series | None:
    """The ends of the line that has the slope in `row`, and passes through the mean of these points."""
    if row["levels_per_year"] is None:
        return None
    days = np.asarray(dates, dtype="datetime64[D]")
    ends = np.array([days.min(), days.max()])
    years = (ends.astype(np.int64) - days.astype(np.int64).mean()) / DAYS_A_YEAR
    return ends.tolist(), (np.asarray(scores).mean() + row["levels_per_year"] * years).tolist()
