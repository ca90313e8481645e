"""The report of ``evtcefr progress``."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from evtcefr.analysis.progress.points import Points
from evtcefr.analysis.progress.result import FELL, FEWEST_DAYS_FOR_A_RATE, ROSE, Progress
from evtcefr.metrics.bootstrap import Estimate
from evtcefr.metrics.confusion import Integers
from evtcefr.reports import charts
from evtcefr.reports.outline import Listing, Page, Row, Section, Tables, Tile
from evtcefr.reports.wording import count, signed
from evtcefr.tasks.cefr.levels import LEVELS, described, level_at
from evtcefr.terminal import shortened

_MOST_PANELS, _MOST_LINES = 12, 60
# Beyond this ratio of their mean spans, one group has simply had more time.
_LIKE_SPANS = 1.25
_NOTICE = (
    "A change of task or length can move a text's level too, and the intervals do not include the "
    "model's own errors where those change over time. Compare like with like."
)


def progress_page(result: Progress, tables: Tables, points: Points) -> Page:
    gain, days = result.gain, points.times.astype("datetime64[D]")
    tiles = [
        Tile("Learners", f"{result.learners:,}", count(result.texts, "text")),
        Tile(
            "Mean gain, in levels",
            signed(gain["gain"]),
            _interval_and_span(gain),
        ),
        Tile(
            "Ended at a higher level",
            f"{np.sum(level_at(points.places[points.last]) > level_at(points.places[points.first])):,}",
            f"of {np.count_nonzero(points.spans):,} who wrote twice or more",
        ),
        *(
            Tile(each.capitalize(), f"{result.changes.get(each, 0):,}", "beyond the model's error")
            for each in (ROSE, FELL)
        ),
    ]
    changes = tables["learners"]["change"].to_numpy()
    order = np.lexsort((-points.gains, changes != FELL, changes != ROSE))
    sections = [
        _cohort(result, tables["cohort"], points),
        *(_groups(tables) if "groups" in tables else ()),
        _learners(result, tables["learners"], points, order),
        Section(
            "Each learner's levels",
            "These are the first learners of the table.",
            panels={
                shortened(points.names[learner], 200): charts.over_time(
                    LEVELS, _span(points), _series(points, learner), waves=result.waves, is_small=True
                )
                for learner in order[:_MOST_PANELS]
            },
        ),
    ]
    period = (
        f"over the waves {' → '.join(result.waves)}" if result.waves else f"from {days.min()} to {days.max()}"
    )
    lead = f"The levels of the texts in {result.basis.source}, {period}."
    return Page("Progress", "Learners' levels over time", lead, tiles, sections, [_NOTICE])


def _interval_and_span(gain: Row) -> str:
    parts = [] if gain["low"] is None else [f"95% CI [{signed(gain['low'])}, {signed(gain['high'])}]"]
    if gain.get("waves"):
        parts.append(f"from {' to '.join(gain['waves'])}")
    if gain.get("days"):
        least, median, most = gain["days"]
        spread = "" if least == most else f"spans of {least:,.0f} to {most:,.0f} days, typically "
        parts.append(f"over {spread}{count(round(median), 'day')}")
    return ", ".join(parts)


def _span(points: Points) -> tuple[int, int]:
    return int(points.times.min()), int(points.times.max())


def _series(points: Points, learner: int) -> charts.Series:
    own = slice(points.first[learner], points.last[learner] + 1)
    return points.times[own].tolist(), points.places[own].tolist()


def _rate(row: Row) -> str:
    return signed(row["levels_per_year"], row["low"], row["high"])


def _cohort(result: Progress, cohort: pa.Table, points: Points) -> Section:
    if result.waves:
        times = list(map(result.waves.index, cohort["wave"].to_pylist()))
    else:
        middles = np.array([f"{month}-15" for month in cohort["month"].to_pylist()], dtype="datetime64[D]")
        times = middles.astype(np.int64).clip(*_span(points)).tolist()
    some = np.unique(np.linspace(0, result.learners - 1, _MOST_LINES).round().astype(int))
    chart = charts.over_time(
        LEVELS,
        _span(points),
        (times, cohort["score"].to_pylist()),
        waves=result.waves,
        behind=[_series(points, each) for each in some],
    )
    followed, finding = (
        ~np.isnan(points.comparable_gains),
        "No learner has texts from two times, so there is no gain to report.",
    )
    if followed.any():
        start, end = (described(points.places[each].mean()) for each in points.compared)
        finding = (
            f"On average, the {count(int(followed.sum()), 'learner')} with a gain to compare went from "
            f"{start} to {end}."
        )
    rate = (
        f" A yearly rate needs {result.fewest_learners} learners who were followed for "
        f"{FEWEST_DAYS_FOR_A_RATE} days." * (not result.waves)
    )
    if result.cohort["levels_per_year"] is not None:
        finding += f" That is {_rate(result.cohort)} levels a year."
        rate = (
            " The yearly rate is the slope within learners, and its 95% interval comes from leaving out "
            "one at a time."
        )
    return Section(
        "The cohort",
        f"Blue is the mean of the learners who wrote in each {'wave' if result.waves else 'month'}, so it "
        "also moves when some join or leave. Gains do not. In grey are "
        f"{count(len(some), 'learner')}.{rate}",
        finding,
        charts={"The cohort's mean level over time": chart},
    )


def _groups(tables: Tables) -> Iterator[Section]:
    def verdict(row: Row) -> str:
        if row["low"] is None:
            return "too few to tell"
        shorter, longer = sorted(days[row["by"], row[side]] for side in ("first", "second"))
        if longer > _LIKE_SPANS * shorter:
            return f"not comparable: followed for {shorter:,.0f} and {longer:,.0f} days"
        return (
            "no clear difference"
            if row["low"] <= 0 <= row["high"]
            else f"{row['second' if row['low'] > 0 else 'first']} gained more"
        )

    groups = tables["groups"].to_pylist()
    days = {(row["by"], row["group"]): row["days"] or 0 for row in groups}
    chart = charts.intervals(
        [row["group"] or "(empty)" for row in groups],
        {"": [Estimate(row["gain"], row["low"], row["high"]) for row in groups]},
        most=None,
    )
    yield Section(
        "Each group's gain",
        "The mean of its learners' gains in levels, with a 95% interval.",
        listing=Listing.of(
            tables["groups"],
            ["Group", "Learners", "Gain"],
            lambda row: [
                f"{row['by']}: {row['group'] or '(empty)'}",
                row["learners"],
                signed(row["gain"], row["low"], row["high"]),
            ],
        ),
        charts={"Each group's mean gain": chart},
        in_terminal=range(3),
    )
    yield Section(
        "Differences between groups",
        "In levels, with Welch's intervals, widened so that all of them together hold at 95% (Bonferroni). "
        "A difference shows an effect only if learners or classes were assigned at random.",
        listing=Listing.of(
            tables["differences"],
            ["Groups", "Difference in gain", "Verdict"],
            lambda row: [
                f"{row['second']} less {row['first']}",
                signed(row["difference"], row["low"], row["high"]),
                verdict(row),
            ],
            words=(0, 2),
            prose=(2,),
        ),
        in_terminal=range(3),
    )


def _learners(result: Progress, learners: pa.Table, points: Points, order: Integers) -> Section:
    has_rates = "levels_per_year" in learners.column_names and learners["levels_per_year"].null_count < len(
        learners
    )
    return Section(
        "Each learner's gain",
        "A gain is the last level less the first, and texts of one time are averaged. The model's score of "
        f"one text is off by about {result.error:.2f} of a level. Several texts at each time make a "
        f"smaller gain clear, and so does a steady trend over several times. Those "
        f"who rose or fell come first. The tables' files have scores. {result.score_key}",
        f"From one text to another, a learner must gain {result.reliable_gain:.1f} levels to exceed the "
        "model's own error.",
        Listing.of(
            learners.append_column("_number", pa.array(range(len(learners)))).take(order),
            ["Learner", "First", "Last", "Gain", "Change", "Texts", *["Levels a year"] * has_rates],
            lambda row: [
                row["learner"],
                *(described(points.places[each[row["_number"]]]) for each in (points.first, points.last)),
                signed(row["gain"]),
                row["change"],
                row["texts"],
                *([_rate(row)] if has_rates else []),
            ],
            words=(0, 1, 2, 4),
            attention=lambda row: row["change"] == FELL,
        ),
        in_terminal=range(5),
    )
