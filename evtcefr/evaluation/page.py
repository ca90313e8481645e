"""report.html of an evaluation."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from evtcefr.evaluation import grids
from evtcefr.evaluation.figures import Evaluation, Leakage, ScoreEvaluation
from evtcefr.evaluation.methods import paper_of
from evtcefr.evaluation.summary import ON_SUBGROUPS, compared, of_sets, past_limits
from evtcefr.metrics.agreement import LabelFigures
from evtcefr.metrics.bootstrap import Estimate, Measured
from evtcefr.reports import charts
from evtcefr.reports.html import render_page
from evtcefr.reports.wording import HEADINGS, count
from evtcefr.tasks.task import Task

# For these, 0 is best; every other overall statistic is best at 1, and they can share an axis.
_OFF_THE_SCALE = ("mae", "smd")


class Mistake(NamedTuple):
    """A row on which the two sides disagree."""

    row: int
    """As the user's spreadsheet numbers it."""
    reference: str
    predicted: str
    confidence: float | None
    text: str


def evaluation_report(task: Task, figures: Evaluation, mistakes: Sequence[Mistake]) -> bytes:
    """The page for the contents of a metrics.json, and for the `mistakes`, whose texts that file lacks."""
    reasons = (each.reason for each in figures.metrics.values())
    return render_page(
        "evaluation.html",
        task=task,
        figures=figures,
        mistakes=mistakes,
        notices=figures.warnings,
        compared=compared(task, figures),
        of_sets=of_sets,
        past_limits=past_limits,
        reasons=list(dict.fromkeys(filter(None, reasons))),
        short_labels=[task.abbreviations.get(label, label) for label in task.labels],
        grids=grids,
        charts=_charts(task, figures),
        record=_record(task, figures),
        paper=paper_of(task, figures),
        on_subgroups=ON_SUBGROUPS,
    )


def score_report(task: Task, figures: ScoreEvaluation) -> bytes:
    return render_page(
        "rubric.html",
        task=task,
        figures=figures,
        notices=figures.warnings,
        compared=compared(task, figures),
        grids=grids,
        record=_record(task, figures),
        paper=paper_of(task, figures),
        on_subgroups=ON_SUBGROUPS,
    )


def _charts(task: Task, figures: Evaluation) -> dict[str, str]:
    def series(rows: Sequence[Measured | LabelFigures], *names: str) -> dict[str, list[Estimate]]:
        return {HEADINGS[name]: [row.metrics[name] for row in rows] for name in names}

    overall = {HEADINGS[name]: each for name, each in figures.metrics.items() if name not in _OFF_THE_SCALE}
    labels = list(figures.per_label.values())
    drawn = {
        "overall": charts.intervals(list(overall), {"": list(overall.values())}),
        "labels": charts.intervals(
            list(map(task.name_of, task.labels)), series(labels, "precision", "recall", "f1")
        ),
    }
    if figures.calibration:
        drawn["calibration"] = charts.calibration(
            figures.calibration,
            x_title=f"Highest {'probability' if task.none_label is None else 'score'}, mean of each bin",
            y_title=f"Share where that {task.label_noun} is the reference",
        )
    if steps := figures.threshold_sweep:
        drawn["sweep"] = charts.curves(
            [step.threshold for step in steps],
            series(steps, "precision", "recall", "kappa"),
            x_title="Threshold",
            mark=next((step.threshold for step in steps if step.in_use), None),
        )
    return drawn


def _record(task: Task, figures: Evaluation | ScoreEvaluation) -> dict[str, str]:
    """What was counted, checked and used. A line that does not apply is left out."""
    rows, model = figures.rows, figures.model
    lines = {
        "Data": figures.data.source,
        "Rows": f"{rows.total:,}",
        "Evaluated": f"{figures.n:,}",
        "Without a reference label": f"{rows.no_reference:,}",
        "Unclassified": f"{rows.unclassified:,}",
        "Left out for balance": figures.data.balanced and f"{rows.balanced_out:,}",
        "Flags": _pairs({flag: f"{n:,}" for flag, n in rows.flags.items()}),
        "Model": model and f"{model.name} (fingerprint {model.fingerprint})",
        "Settings": isinstance(figures, Evaluation) and _pairs(figures.settings),
        "Also in the training data": model and _seen(task, figures.leakage),
        "Versions": _pairs(figures.versions),
    }
    return {name: str(line) for name, line in lines.items() if line}


def _seen(task: Task, leakage: Leakage) -> str:
    checks = {"text": leakage.seen_texts} | {f"“{name}”": n for name, n in leakage.seen_groups.items()}
    return "; ".join(
        f"by {what}: {'could not be checked' if n is None else count(n, task.unit)}"
        for what, n in checks.items()
    )


def _pairs(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {value}" for name, value in values.items() if value is not None)
