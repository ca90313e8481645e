"""The contents of metrics.json."""

import logging
from dataclasses import asdict

import numpy as np

from evtcefr.evaluation.cautions import cautions, leakage
from evtcefr.evaluation.comparison import Plan
from evtcefr.evaluation.methods import methods_paragraph
from evtcefr.evaluation.origin import Origin
from evtcefr.evaluation.ratings import Outcome, Ratings
from evtcefr.inference.columns import added_fields
from evtcefr.metrics.agreement import agreement
from evtcefr.metrics.bootstrap import CONFIDENCE, Figures
from evtcefr.metrics.raters import rater_agreement
from evtcefr.metrics.scores import calibration, set_coverage, threshold_sweep
from evtcefr.metrics.subgroups import LIMITS, by_subgroup, flags
from evtcefr.model_store.calibration import Calibration
from evtcefr.reports.wording import count
from evtcefr.tables.rows import Rows
from evtcefr.versions import library_versions

log = logging.getLogger(__name__)

FORMAT, FORMAT_VERSION = "evtcefr-evaluation", 1


def build_document(rows: Rows, plan: Plan, ratings: Ratings, origin: Origin) -> Figures:
    """It holds no text of the input, so that it can be shared."""
    task, sample = plan.task, ratings.sample
    figures = {"format": FORMAT, "format_version": FORMAT_VERSION, "task": task.name, **agreement(sample)}
    figures |= {"flags": flags(figures["metrics"]), "limits": LIMITS if task.ordinal else {}}
    if plan.by:
        subgroups = rows.select(plan.by).take(ratings.positions)
        figures["subgroups"] = {name: by_subgroup(sample, subgroups[name]) for name in plan.by}
    if plan.raters:
        figures["raters"] = rater_agreement(sample, ratings.raters, plan.predicted_column)
    scores, doubts = _scores(plan, ratings, origin, rows.schema.names)
    figures |= scores | _record(plan, ratings, origin) | {"leakage": leakage(rows, plan, ratings, origin)}

    for step in figures.get("threshold_sweep", ()):
        if step["in_use"]:  # The sweep has its own resamples, and one figure should not have two intervals.
            step["metrics"] = {
                name: figures["metrics"].get(name, own) for name, own in step["metrics"].items()
            }

    if origin.model and origin.seen is None:
        log.info("Leakage was not checked: that needs --model with a model that evtcefr trained.")
    warnings = cautions(task, figures) + doubts
    for warning in warnings:
        log.warning("%s", warning)
    notice = [origin.model["notice"]] if origin.model and origin.model["notice"] else []
    return figures | {"warnings": notice + warnings, "methods": methods_paragraph(task, figures)}


def _scores(plan: Plan, ratings: Ratings, origin: Origin, names: list[str]) -> tuple[Figures, list[str]]:
    """What the probabilities show, and any reason to doubt them: their file may have been edited."""
    task, sample, probabilities = plan.task, ratings.sample, ratings.probabilities
    if probabilities is None:
        return {}, []
    if lacking := int(np.isnan(probabilities).any(axis=1).sum()):
        return {}, [
            f"The probabilities of {count(lacking, task.unit)} are missing or not numbers from 0 to 1, "
            "so nothing that needs probabilities is shown."
        ]
    sets = added_fields(task, plan.predicted_column.removesuffix("_label"), calibrated=True)[-1].name
    if origin.model is None and sets in names:
        return {"calibration": calibration(sample, probabilities)}, [
            "The probabilities are a calibrated model's, and the manifest that records their scaling is "
            "missing, so neither its sets nor other thresholds are evaluated."
        ]
    threshold = origin.settings.get("threshold", task.threshold)
    fitted = Calibration.of(origin.model)
    own = probabilities if fitted is None else fitted.unscaled(task, probabilities)
    differing = int((task.decide(own, threshold)[0] != sample.predicted).sum())
    figures: Figures = {"calibration": calibration(sample, probabilities)}
    if fitted is not None:
        members = fitted.sets(task, own, sample.predicted)
        figures["sets"] = {"stated": fitted.coverage, **set_coverage(sample, members)}
    if task.none_label is not None:
        figures["threshold_sweep"] = threshold_sweep(sample, own, None if differing else threshold)
    if not differing or origin.model is None:
        return figures, []
    return figures, [
        f'For {count(differing, task.unit)}, "{plan.predicted_column}" is not the label that the '
        "probabilities give. If it was edited, these figures are not the model's own."
    ]


def _record(plan: Plan, ratings: Ratings, origin: Origin) -> Figures:
    groups = ratings.sample.groups
    left_out = {
        each.name: int((ratings.outcomes == each).sum()) for each in Outcome if each > Outcome.disagrees
    }
    described = (
        "source",
        "split",
        "label_column",
        "predicted_column",
        "text_column",
        "level_base",
        "balanced",
    )
    return {
        "rows": {"total": len(ratings.outcomes), **left_out, "flags": ratings.flags},
        "data": {name: getattr(plan, name) for name in described},
        "model": origin.model,
        "settings": origin.settings,
        "intervals": {
            "method": "BCa",
            "confidence": CONFIDENCE,
            **asdict(plan.bootstrap),
            "group_column": plan.group_column,
            "groups": None if groups is None else len(np.unique(groups)),
            "ungrouped": None if groups is None else int((groups < 0).sum()),
        },
        "versions": library_versions("numpy", "scipy"),
    }
