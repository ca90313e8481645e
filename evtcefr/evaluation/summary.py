"""An evaluation in brief: for the terminal, and in Markdown for a model card."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from evtcefr import terminal
from evtcefr.evaluation import grids
from evtcefr.evaluation.figures import Evaluation, ScoreEvaluation
from evtcefr.metrics.bootstrap import Measured
from evtcefr.metrics.scores import SetCoverage
from evtcefr.metrics.subgroups import LIMITS
from evtcefr.reports.wording import (
    HEADINGS,
    TITLES,
    count,
    interval,
    listing,
    number,
    stuart_maxwell,
)
from evtcefr.tasks.task import Task

_HEADER = ("Statistic", "Value", "95% interval")
_MOST_STATISTICS_ACROSS = 4
ON_SUBGROUPS = (
    "DSM is a subgroup's mean prediction less its mean reference, in standard deviations. A subgroup "
    f"differs if a figure is past its usual limit, which is {LIMITS['dsm']:.2f} for DSM, and further from "
    "everybody's than chance explains."
)


def compared(task: Task, figures: Evaluation | ScoreEvaluation) -> str:
    """What was compared with what, in one sentence."""
    data, rows = figures.data, figures.rows
    first = f"The model {figures.model.name}" if figures.model else f"“{data.predicted_column}”"
    among = "" if figures.n == rows.total else f"{figures.n:,} of "
    split = f" of the {data.split} split" if data.split else ""
    balanced = f", the same number of each {task.label_noun}" if data.balanced else ""
    total = count(rows.total, task.unit)
    return f"{first} against “{data.label_column}”, on {among}{total}{split}{balanced}."


def past_limits(flags: Sequence[str], limits: Mapping[str, float]) -> str:
    """Such as "QWK < 0.70 and |SMD| > 0.15"."""
    forms = [("{} < {:.2f}" if name == "qwk" else "|{}| > {:.2f}", name) for name in flags]
    return listing([form.format(HEADINGS[name], limits[name]) for form, name in forms])


def of_sets(task: Task, sets: SetCoverage) -> str:
    """What a calibrated model's sets promised, and what they did."""
    found = f"{number(sets.coverage.value)} {interval(sets.coverage)}".strip()
    return (
        f"The {'ranges' if task.ordinal else 'sets'} promise a coverage of {number(sets.stated)}, and "
        f"have {found} here. {sets.several:.0%} of them hold several labels."
    )


def _overall(figures: Measured) -> list[tuple[str, str, str]]:
    return [
        (TITLES[name], number(each.value, name), interval(each, name) or "none")
        for name, each in figures.metrics.items()
    ]


def _reasons(figures: Measured) -> list[str]:
    names: dict[str, list[str]] = {}
    for name, each in figures.metrics.items():
        if each.reason:
            names.setdefault(each.reason, []).append(HEADINGS[name])
    return [f"{listing(these)}: {reason}" for reason, these in names.items()]


def print_summary(task: Task, figures: Evaluation | ScoreEvaluation) -> None:
    """The main figures with their intervals; the other tables' values, as far as 80 columns allow."""
    terminal.say(compared(task, figures) + "\n")
    terminal.stdout.print(terminal.table(_HEADER, _overall(figures), left=(0, 2)))
    if lines := _reasons(figures):
        terminal.say("\n" + "\n".join(lines))
    if figures.baseline:
        _print_grid(grids.baseline(figures.baseline, figures.n))
    if isinstance(figures, Evaluation):
        _print_labels(task, figures)
    for column, subgroups in (figures.subgroups or {}).items():
        grid = grids.subgroups(column, subgroups)
        _print_grid(
            replace(grid, names=[name for name in grid.names if name != "accuracy" or not task.ordinal])
        )
    if figures.subgroups and task.ordinal:
        terminal.say(f"\n{ON_SUBGROUPS}")
    if isinstance(figures, Evaluation) and figures.raters:
        _print_grid(grids.raters(figures.raters))
    if figures.model and figures.model.notice:
        terminal.say("\n" + figures.model.notice)


def _print_labels(task: Task, figures: Evaluation) -> None:
    terminal.say()
    if figures.landis_koch and not task.ordinal:
        terminal.say(f"By Landis and Koch's wording, agreement is {figures.landis_koch}.")
    if figures.flags:
        terminal.say(f"Flagged: {past_limits(figures.flags, figures.limits)}.")
    if figures.sets:
        terminal.say(of_sets(task, figures.sets))
    terminal.say(f"Stuart-Maxwell test of equal label shares: {stuart_maxwell(figures.stuart_maxwell)}.")
    labels = grids.per_label(task, figures)
    _print_grid(
        replace(labels, names=[name for name in labels.names if name in ("precision", "recall", "f1")])
    )
    if figures.scenarios:
        _print_grid(grids.scenarios(task, figures))


def _print_grid(grid: grids.Grid) -> None:
    grid = replace(grid, names=grid.names[:_MOST_STATISTICS_ACROSS])

    def cell(row: grids.Row, name: str) -> str:
        return ("* " if name in row.flags else "") + number(row.metrics[name].value, name)

    rows = [
        [
            row.title,
            *(f"{n:,}" for n in row.counts),
            *(cell(row, name) for name in grid.names),
            *[row.verdict] * grid.has_verdicts,
        ]
        for row in grid.rows
    ]
    terminal.say()
    terminal.stdout.print(terminal.table([*grid.headings, *["Verdict"] * grid.has_verdicts], rows))


def markdown_summary(task: Task, figures: Evaluation | ScoreEvaluation) -> str:
    """The methods paragraph, which holds the caveats, and a table of the main figures. It has no heading."""
    table = ["| " + " | ".join(row) + " |" for row in (_HEADER, (":--", "--:", ":--"), *_overall(figures))]
    lead = figures.methods or " ".join([compared(task, figures), *figures.warnings])
    return "\n\n".join([_as_text(lead), "\n".join(table), *_reasons(figures)]) + "\n"


def _as_text(paragraph: str) -> str:
    """Names of columns and models are the user's, and must not become links, images or HTML."""
    return re.sub(r"[\\`*_\[<>&~$]", r"\\\g<0>", terminal.printable(" ".join(paragraph.split())))
