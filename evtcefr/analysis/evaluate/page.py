"""The page of ``evtcefr evaluate``, and of the evaluation with which training ends."""

from collections.abc import Mapping

from evtcefr.analysis.evaluate import sections
from evtcefr.analysis.evaluate.figures import Evaluation, Leakage, ScoreEvaluation
from evtcefr.analysis.evaluate.methods import paper_of
from evtcefr.reports.estimates import estimate_tile
from evtcefr.reports.outline import Page, Section
from evtcefr.reports.wording import count
from evtcefr.tasks.task import Task

_TILES = ("kappa", "krippendorff_alpha", "accuracy", "macro_f1")
_TILES_FOR_LEVELS = ("qwk", "accuracy", "adjacent_accuracy", "mae")


def evaluation_page(task: Task, figures: Evaluation, mistakes: Section | None) -> Page:
    """The page for the contents of a metrics.json, and for the `mistakes`, whose texts that file lacks."""
    tiles = _TILES_FOR_LEVELS if task.ordinal else _TILES
    parts = [
        sections.agreement(task, figures),
        sections.against_length(task, figures),
        sections.scenarios(task, figures),
        sections.confusions(task, figures),
        sections.commonest_confusions(figures),
        sections.each_label(task, figures),
        *sections.subgroups(task, figures),
        sections.raters(task, figures),
        sections.calibration(task, figures),
        sections.thresholds(task, figures),
        mistakes,
    ]
    return Page(
        "Evaluation",
        task.title,
        _compared(task, figures),
        [estimate_tile(name, figures.metrics[name]) for name in tiles],
        [part for part in parts if part],
        paper=paper_of(task, figures),
        facts=_facts(task, figures),
    )


def rubric_page(task: Task, figures: ScoreEvaluation) -> Page:
    parts = [
        sections.against_length(task, figures),
        sections.worth_of_levels(figures),
        *sections.subgroups(task, figures),
    ]
    return Page(
        "Evaluation",
        "Against a rubric's scores",
        f"{_compared(task, figures)} The two scales differ, so only the order of the texts and standardised "
        "gaps are compared.",
        [estimate_tile(name, estimate) for name, estimate in figures.metrics.items()],
        [part for part in parts if part],
        paper=paper_of(task, figures),
        facts=_facts(task, figures),
    )


def _compared(task: Task, figures: Evaluation | ScoreEvaluation) -> str:
    """What was compared with what, in one sentence."""
    data, rows = figures.data, figures.rows
    first = f"The model {figures.model.name}" if figures.model else f"“{data.predicted_column}”"
    among = "" if figures.n == rows.total else f"{figures.n:,} of "
    split = f" of the {data.split} split" if data.split else ""
    balanced = f", the same number of each {task.label_noun}" if data.balanced else ""
    total = count(rows.total, task.unit)
    return f"{first} against “{data.label_column}”, on {among}{total}{split}{balanced}."


def _facts(task: Task, figures: Evaluation | ScoreEvaluation) -> dict[str, str]:
    """What was counted, checked and used. A line that does not apply is left out."""
    rows = figures.rows
    lines = {
        "Evaluated": f"{figures.n:,}",
        "Without a reference label": f"{rows.no_reference:,}",
        "Unclassified": f"{rows.unclassified:,}",
        "Left out as trained on": rows.trained_on and f"{rows.trained_on:,}",
        "Left out for balance": figures.data.balanced and f"{rows.balanced_out:,}",
        "Flags": _pairs({flag: f"{n:,}" for flag, n in rows.flags.items()}),
        "Settings": isinstance(figures, Evaluation) and _pairs(figures.settings),
        "Also in the training data": figures.model and _seen(task, figures.leakage),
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
