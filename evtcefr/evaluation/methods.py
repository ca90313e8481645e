"""A paragraph for a paper's methods section, with an evaluation's own numbers.

It says "reference labels" throughout: nothing in a file tells who or what made them.
"""

from evtcefr.evaluation.figures import Evaluation
from evtcefr.metrics.bootstrap import Measured
from evtcefr.reports import wording
from evtcefr.reports.wording import count, listing, number
from evtcefr.tasks.task import Task


def methods_paragraph(task: Task, figures: Evaluation) -> str:
    parts = (
        _design,
        _exclusions,
        _ordinal_results if task.ordinal else _nominal_results,
        _raters,
        _intervals,
        _caveats,
    )
    return " ".join(sentence for part in parts for sentence in part(task, figures))


def _design(task: Task, figures: Evaluation) -> list[str]:
    data, model, threshold = figures.data, figures.model, figures.settings.get("threshold")
    rows = count(figures.n, task.unit) + (f" of the {data.split} split" if data.split else "")
    version = f"evtcefr {figures.versions['evtcefr']}"
    if model is None:
        return [
            f"We compared the {task.label_noun} labels in “{data.predicted_column}” with the reference "
            f"labels in “{data.label_column}” on {rows}, using {version}."
        ]
    rule = "" if threshold is None else f", at a decision threshold of {threshold:g},"
    return [
        f"We compared the {task.label_noun} labels given by the classifier {model.name}{rule} with "
        f"reference labels on {rows}, using {version}."
    ]


def _exclusions(task: Task, figures: Evaluation) -> list[str]:
    rows = figures.rows
    reasons = [
        (rows.no_reference, "without a reference label"),
        (rows.unclassified, "that received no label"),
        (rows.balanced_out, f"drawn at random, to give each {task.label_noun} that occurs the same count"),
    ]
    left_out = [f"{n:,} {reason}" for n, reason in reasons if n]
    return [f"Of {count(rows.total, task.unit)}, we left out {listing(left_out)}."] if left_out else []


def _stated(figures: Measured, name: str) -> str:
    estimate = figures.metrics[name]
    interval = wording.interval(estimate, name)
    return number(estimate.value, name) + (f" (95% CI {interval})" if interval else "")


def _nominal_results(task: Task, figures: Evaluation) -> list[str]:
    word = figures.landis_koch
    sentences = [
        f"Cohen's κ was {_stated(figures, 'kappa')}"
        + (f", which Landis and Koch (1977) call {word} agreement." if word else "."),
        f"Krippendorff's α was {_stated(figures, 'krippendorff_alpha')}, accuracy "
        f"{_stated(figures, 'accuracy')} and macro F1 {_stated(figures, 'macro_f1')}.",
    ]
    rows = {
        "both_labelled": f"that neither side labelled {task.none_label}",
        "reference_labelled": f"to which the reference gave a {task.label_noun}",
    }
    return sentences + [
        f"On the {count(scenario.n, task.unit)} {rows[name]}, κ was {_stated(scenario, 'kappa')}."
        for name, scenario in (figures.scenarios or {}).items()
        if scenario.n
    ]


def _ordinal_results(task: Task, figures: Evaluation) -> list[str]:
    return [
        f"Quadratic weighted κ was {_stated(figures, 'qwk')}, exact agreement "
        f"{_stated(figures, 'accuracy')}, agreement within one {task.label_noun} "
        f"{_stated(figures, 'adjacent_accuracy')} and macro F1 {_stated(figures, 'macro_f1')}.",
        f"The mean absolute error was {_stated(figures, 'mae')}, Pearson's r {_stated(figures, 'pearson_r')} "
        f"and the standardised mean difference {_stated(figures, 'smd')}.",
    ]


def _raters(task: Task, figures: Evaluation) -> list[str]:
    name, title = ("qwk", "quadratic weighted κ") if task.ordinal else ("kappa", "κ")
    pairs = sorted(
        (pair for pair in (figures.raters or {}).get("between", ()) if pair.metrics[name].value is not None),
        key=lambda pair: pair.metrics[name].value or 0,
    )
    if len(pairs) < 2:
        return [f"Between two raters, {title} was {_stated(pair, name)}." for pair in pairs]
    return [
        f"Over {len(pairs)} pairs of raters, {title} ran from {_stated(pairs[0], name)} to "
        f"{_stated(pairs[-1], name)}."
    ]


def _intervals(task: Task, figures: Evaluation) -> list[str]:
    intervals = figures.intervals
    units = f"{task.unit}s"
    if intervals.groups:
        units = f"whole groups ({count(intervals.groups, 'group')}, by “{intervals.group_column}”)"
    return [
        "Intervals are bias-corrected and accelerated (BCa) bootstrap intervals from "
        f"{intervals.resamples:,} resamples of {units}, with seed {intervals.seed}."
    ]


def _caveats(task: Task, figures: Evaluation) -> list[str]:
    """What a paper would mislead by leaving out."""
    leakage, sentences = figures.leakage, []
    if figures.model and figures.model.notice:
        sentences.append(figures.model.notice)
    if figures.data.split == "validation":
        sentences.append("This split also chose the checkpoint or was watched in training.")
    if leakage.seen_texts:
        sentences.append(f"The training data held {leakage.seen_texts:,} of the evaluated {task.unit}s.")
    if calibrated := leakage.calibration_texts:
        sentences.append(f"The model was calibrated on {calibrated:,} of the evaluated {task.unit}s.")
    for column, rows in leakage.seen_groups.items():
        if rows:
            sentences.append(
                f"The “{column}” of {count(rows, task.unit)} also occurred in the training data."
            )
    for column, share in leakage.determined_by.items():
        sentences.append(f"“{column}” alone predicted {share:.0%} of the reference labels.")
    return sentences
