"""What an audit's report says of the groups in a corpus."""

import pyarrow as pa
import pyarrow.compute as pc

from evtcefr.analysis.audit.shares import FEWEST_IN_A_GROUP
from evtcefr.metrics.bootstrap import Estimate
from evtcefr.reports import charts
from evtcefr.reports.outline import Listing, Row, Section, Tables
from evtcefr.reports.wording import count, percent, ranged
from evtcefr.tasks.task import Task

_MOST_CHARTS, _MOST_DIFFERENCES_SHOWN = 8, 40


def group_sections(task: Task, column: str, tables: Tables) -> list[Section]:
    sections = [_shares(task, column, tables["groups"])]
    if "differences" in tables:
        sections.append(_differences(task, tables["differences"]))
    return sections


def _shares(task: Task, column: str, groups: pa.Table) -> Section:
    def cells(row: Row) -> list[str]:
        share = "too few coded" if row["share"] is None else ranged(row["share"], row["low"], row["high"])
        sizes = f"{row['coded']:,} of {row['rows']:,}"
        return [row["group"], task.name_of(row["label"]), share, percent(row["raw_share"]), sizes]

    return Section(
        f"Shares by {column}",
        "Each group is corrected by its own coded rows, since the model may err more in one than in another. "
        f"A group needs {FEWEST_IN_A_GROUP} of them. Brackets hold 95% intervals.",
        listing=Listing.of(
            groups,
            [column, task.label_noun.capitalize(), "Corrected share", "Raw share", "Coded"],
            cells,
            words=(0, 1),
        ),
        charts=_charts(task, column, groups.filter(pc.is_valid(groups["share"]))),
        in_terminal=range(5),
    )


def _charts(task: Task, column: str, groups: pa.Table) -> dict[str, str]:
    """One for each label, all on one scale."""
    if len(task.labels) > _MOST_CHARTS:
        return {}
    drawn, most = {}, pc.max(groups["high"]).as_py()
    for label in task.labels:
        rows = groups.filter(pc.equal(groups["label"], label)).to_pylist()
        series = {task.name_of(label): [Estimate(row["share"], row["low"], row["high"]) for row in rows]}
        names = [row["group"] for row in rows]
        drawn[f"{task.name_of(label)}, by {column}"] = charts.intervals(names, series, most=most)
    return drawn


def _differences(task: Task, differences: pa.Table) -> Section:
    clear = differences.filter(differences["beyond_chance"])
    shown = differences if len(differences) <= _MOST_DIFFERENCES_SHOWN else clear
    verdict = f"Of the {count(len(differences), 'difference')}, none is beyond chance."
    if len(clear):
        verdict = f"Beyond chance: {len(clear):,} of the {count(len(differences), 'difference')}."

    def cells(row: Row) -> list[str]:
        points = ranged(100 * row["difference"], 100 * row["low"], 100 * row["high"], "+z.1f")
        pair = f"{row['second']} less {row['first']}"
        return [task.name_of(row["label"]), pair, points, "yes" if row["beyond_chance"] else "no"]

    listing = Listing.of(
        shown,
        [task.label_noun.capitalize(), "Groups", "Percentage points", "Beyond chance"],
        cells,
        attention=lambda row: row["beyond_chance"],
        words=(0, 1, 3),
    )
    return Section(
        "Differences between groups",
        "Each 95% interval is for one difference that you chose beforehand. Among many, a few leave out 0 by "
        "chance, so “beyond chance” allows for their number (Bonferroni).",
        verdict if shown is differences else f"{verdict} The table of differences has them all.",
        listing if len(shown) else None,
        in_terminal=range(4),
    )
