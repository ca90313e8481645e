"""A paragraph for a paper's methods section, with an evaluation's own numbers.

It says "reference labels" throughout: nothing in a file tells who or what made them.
"""

from evtcefr.analysis.evaluate.figures import Evaluation, ScoreEvaluation
from evtcefr.metrics.bootstrap import Estimate, Measured
from evtcefr.reports.paper import SOFTWARE, Paper, apa, apa_interval, model_sentences, stated
from evtcefr.reports.wording import TITLES, count, listing
from evtcefr.tasks.task import Task

_MAY_PASS_ONE = ("mae", "smd", "dsm")
_MAIN = ("kappa", "krippendorff_alpha", "accuracy", "macro_f1")
_MAIN_FOR_LEVELS = ("qwk", "accuracy", "adjacent_accuracy", "mae", "pearson_r", "smd")


def methods_paragraph(task: Task, figures: Evaluation | ScoreEvaluation) -> str:
    if isinstance(figures, ScoreEvaluation):
        results = [
            f"Spearman's rank correlation was {_stated(figures, 'spearman')}, and Pearson's r "
            f"{_stated(figures, 'pearson_r')}."
        ]
    else:
        results = [
            *(_ordinal_results if task.ordinal else _nominal_results)(task, figures),
            *_raters(task, figures),
        ]
    if figures.baseline:
        name, title = (
            ("qwk", "quadratic weighted κ")
            if isinstance(figures, Evaluation)
            else ("spearman", "rank correlation")
        )
        results.append(
            f"The number of words alone reached a {title} of {stated(figures.baseline['length'][name])}."
        )
    return " ".join(
        [
            *_design(task, figures),
            *_exclusions(task, figures),
            *results,
            *_intervals(task, figures),
            *_caveats(task, figures),
        ]
    )


def paper_of(task: Task, figures: Evaluation | ScoreEvaluation) -> Paper | None:
    if not figures.methods:
        return None

    def cells(name: str, estimate: Estimate | None) -> list[str]:
        estimate, within_one = estimate or Estimate(None), name not in _MAY_PASS_ONE
        return [apa(estimate.value, within_one=within_one), apa_interval(estimate, within_one=within_one)]

    names = (
        figures.metrics
        if isinstance(figures, ScoreEvaluation)
        else _MAIN_FOR_LEVELS
        if task.ordinal
        else _MAIN
    )
    shown, length = {name: figures.metrics[name] for name in names}, (figures.baseline or {}).get("length")
    shown |= (figures.baseline or {}).get("predicted", {})
    kind = "Scores" if isinstance(figures, ScoreEvaluation) else "Labels"
    return Paper(
        f"Agreement of {'the Classifier' if figures.model else 'the Second Set of Labels'} With the "
        f"Reference {kind}",
        ["Statistic", "Value", "95% CI", *["Length alone", "95% CI"] * bool(length)],
        [
            [TITLES[name], *cells(name, each), *(cells(name, length.get(name)) if length else [])]
            for name, each in shown.items()
        ],
        f"N = {count(figures.n, task.unit)}. CI = bootstrap confidence interval."
        + " Length alone = the number of words as the only predictor." * bool(length),
        figures.methods,
        advice=f"Say beside it who gave the reference {kind.lower()}, and how.",
    )


def _design(task: Task, figures: Evaluation | ScoreEvaluation) -> list[str]:
    data, kind = figures.data, "scores" if isinstance(figures, ScoreEvaluation) else "labels"
    rows = count(figures.n, task.unit) + (f" of the {data.split} split" if data.split else "")
    if figures.model is None:
        return [
            f"Each {task.unit} had been assigned {task.scheme}. We compared these labels with reference "
            f"{kind} on {rows}, using {SOFTWARE}."
        ]
    threshold = figures.settings.get("threshold") if isinstance(figures, Evaluation) else None
    own = "expected levels" if kind == "scores" else "labels"
    return [
        model_sentences(task, figures.model, threshold),
        f"We compared its {own} with reference {kind} on {rows}.",
    ]


def _exclusions(task: Task, figures: Evaluation | ScoreEvaluation) -> list[str]:
    rows = figures.rows
    reasons = [
        (rows.no_reference, "without a reference label"),
        (rows.unclassified, "that received no label"),
        (rows.trained_on, "that the classifier had been trained on"),
        (rows.balanced_out, f"drawn at random, to give each {task.label_noun} that occurs the same count"),
    ]
    left_out = [f"{n:,} {reason}" for n, reason in reasons if n]
    return [f"Of {count(rows.total, task.unit)}, we left out {listing(left_out)}."] if left_out else []


def _stated(figures: Measured, name: str) -> str:
    return stated(figures.metrics[name], within_one=name not in _MAY_PASS_ONE)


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


def _intervals(task: Task, figures: Evaluation | ScoreEvaluation) -> list[str]:
    intervals = figures.intervals
    units = f"{task.unit}s"
    if intervals.groups:
        units = f"whole groups ({count(intervals.groups, 'group')}, by “{intervals.group_column}”)"
    expanded = ", expanded for the number of groups (Hesterberg, 2015)" if intervals.groups else ""
    method = "bias-corrected and accelerated (BCa)" if intervals.method == "BCa" else intervals.method
    return [
        f"Intervals are {method} bootstrap intervals from "
        f"{intervals.resamples:,} resamples of {units}, with seed {intervals.seed}{expanded}."
    ]


def _caveats(task: Task, figures: Evaluation | ScoreEvaluation) -> list[str]:
    """What a paper would mislead by leaving out."""
    leakage, sentences = figures.leakage, []
    if figures.data.split == "validation":
        sentences.append("This split also chose the checkpoint or was watched in training.")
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
