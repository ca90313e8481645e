"""The sections of an evaluation's page. Each is None where the figures hold nothing for it."""

from collections.abc import Iterator, Mapping, Sequence

from evtcefr.analysis.evaluate.figures import Evaluation, ScoreEvaluation
from evtcefr.front_end import option
from evtcefr.metrics.bootstrap import Estimate, Measured
from evtcefr.metrics.subgroups import LIMITS
from evtcefr.reports import charts
from evtcefr.reports.estimates import cells, headings, statistics_listing
from evtcefr.reports.outline import Listing, Section
from evtcefr.reports.wording import HEADINGS, count, interval, listing, number, stuart_maxwell
from evtcefr.tasks.task import Task

# For these, 0 is best; every other overall statistic is best at 1, and they can share an axis.
_OFF_THE_SCALE = ("mae", "smd")
_ON_SUBGROUPS = (
    "DSM is a subgroup's mean prediction less its mean reference, in standard deviations. A subgroup "
    f"differs if a figure (▲) is past its usual limit, which is {LIMITS['dsm']:.2f} for DSM, and further "
    "from everybody's than chance explains. Where a gap can be neither shown nor ruled out, there are too "
    "few to tell."
)


def agreement(task: Task, figures: Evaluation) -> Section:
    wording = ""
    if figures.landis_koch:
        wording = (
            f"By the wording of Landis and Koch (1977), Cohen's kappa shows {figures.landis_koch} agreement."
        )
    group = figures.intervals.group_column
    units = f"whole groups by “{group}”" if group else f"{task.unit}s"
    brackets = f"Brackets hold 95% intervals, from resampling {units}."
    if task.ordinal:
        finding = _flagged(figures)
        explanation = (
            f"{wording} A positive mean difference says that the predicted {task.label_noun}s are higher "
            f"than the reference. {brackets}"
        )
    else:
        finding = wording
        explanation = (
            "The linear weighted kappa depends on the order of the labels, which is only that of the "
            f"confusion matrix. {brackets}"
        )
    drawn = {HEADINGS[name]: each for name, each in figures.metrics.items() if name not in _OFF_THE_SCALE}
    chart = charts.intervals(list(drawn), {"": list(drawn.values())})
    return Section(
        "Agreement",
        explanation,
        finding,
        statistics_listing(figures.metrics, figures.flags),
        {"The statistics of the table, each as a dot with its interval": chart},
        in_terminal=range(3),
        side_by_side=True,
    )


def _flagged(figures: Evaluation) -> str:
    if not figures.flags:
        return ""
    forms = {name: "{} < {:.2f}" if name == "qwk" else "|{}| > {:.2f}" for name in figures.flags}
    limits = [form.format(HEADINGS[name], figures.limits[name]) for name, form in forms.items()]
    return f"By the limits usual in essay scoring, the result is flagged: {listing(limits)}."


def against_length(task: Task, figures: Evaluation | ScoreEvaluation) -> Section | None:
    if not task.ordinal:
        return None
    if not figures.baseline:
        return Section(
            "Against length alone", f"This needs the texts. Name their column with {option('text_column')}."
        )
    names = list(figures.baseline["length"])
    explanation = (
        "Longer texts tend to get higher marks, so the predictions are useful only as far as they beat a "
        "count of words."
    )
    if "qwk" in names:
        explanation += (
            " Length is turned into levels with the reference's own proportions, which flatters it."
        )
    rows = [
        [title, f"{figures.n:,}", *cells(figures.baseline[side], names)]
        for title, side in (("Predictions", "predicted"), ("Length alone", "length"))
    ]
    table = Listing(["Predictor", "n", *headings(names)], rows, bold=[0])
    return Section("Against length alone", explanation, listing=table, in_terminal=range(len(table.header)))


def worth_of_levels(figures: ScoreEvaluation) -> Section | None:
    if not figures.levels:
        return None
    rows = [[each["level"], f"{each['n']:,}", f"{each['mean_reference']:.2f}"] for each in figures.levels]
    table = Listing(["Predicted level", "Texts", "Mean reference score"], rows)
    return Section("What each level is worth on this rubric", "", listing=table)


def scenarios(task: Task, figures: Evaluation) -> Section | None:
    if not figures.scenarios:
        return None
    noun, labelled = task.label_noun, figures.scenarios["reference_labelled"]
    titled: dict[str, Measured] = {
        f"All {len(task.labels)} labels": figures,
        f"Both gave a {noun}": figures.scenarios["both_labelled"],
        f"The reference gave a {noun}": labelled,
    }
    names = ("kappa", "krippendorff_alpha", "accuracy", "macro_f1", "cramers_v")
    rows = [[title, f"{each.n:,}", *cells(each.metrics, names)] for title, each in titled.items()]
    return Section(
        f"With and without {task.none_label}",
        f"In the last two rows, macro F1 is a mean over the {noun}s alone.",
        f"Of the {count(labelled.n, task.unit)} to which the reference gave a {noun}, the predictions lost "
        f"{labelled.lost:,} to {task.none_label}.",
        Listing(["Scenario", "n", *headings(names)], rows),
        in_terminal=range(6),
    )


def confusions(task: Task, figures: Evaluation) -> Section:
    short = [task.abbreviations.get(label, label) for label in task.labels]
    meanings = ", ".join(f"{each} is {label}" for label, each in task.abbreviations.items())
    explanation = (
        f"Rows are the reference, and columns the predictions. Each cell counts {task.unit}s, and is shaded "
        "by its size within its row."
    )
    return Section(
        "Confusions",
        explanation,
        "Stuart-Maxwell test that both sides use each label equally often: "
        f"{stuart_maxwell(figures.stuart_maxwell)}.",
        Listing(
            ["Reference", *short],
            [[label, *counts] for label, counts in zip(short, figures.confusion.matrix, strict=True)],
            shaded=range(1, len(short) + 1),
            is_grid=True,
            legend=meanings and f"{meanings}.",
        ),
    )


def commonest_confusions(figures: Evaluation) -> Section | None:
    if not figures.commonest_confusions:
        return None
    rows = [[pair.reference, pair.predicted, f"{pair.n:,}"] for pair in figures.commonest_confusions[:6]]
    table = Listing(["Reference", "Predicted", "n"], rows, words=(0, 1))
    return Section("The commonest confusions", "", listing=table)


def each_label(task: Task, figures: Evaluation) -> Section:
    noun = task.label_noun
    explanation = (
        "“Over / under” is the predicted count less the reference count. Each kappa sets one label against "
        "the rest."
    )
    if task.ordinal:
        explanation += f" A {noun}'s accuracy is its recall."
        names = ["excess", "recall", "error_rate", "precision", "f1", "kappa"]
        header = ["Accuracy" if name == "recall" else HEADINGS[name] for name in names]
    else:
        names = ["excess", "precision", "recall", "f1", "kappa"]
        header = headings(names)
    rows = [
        [label, f"{each.reference:,}", f"{each.predicted:,}", *cells(each.metrics, names)]
        for label, each in figures.per_label.items()
    ]
    main = ("precision", "recall", "f1")
    series = _series([each.metrics for each in figures.per_label.values()], main)
    chart = charts.intervals([task.name_of(label) for label in task.labels], series)
    return Section(
        f"Each {noun}",
        explanation,
        listing=Listing([noun.capitalize(), "Reference", "Predicted", *header], rows),
        charts={f"Precision, recall and F1 of each {noun}, with their intervals": chart},
        in_terminal=[0, 1, 2, *(index for index, name in enumerate(names, 3) if name in main)],
    )


def subgroups(task: Task, figures: Evaluation | ScoreEvaluation) -> Iterator[Section]:
    for column, found in (figures.subgroups or {}).items():
        names = list(found[0].metrics)
        if "qwk" in names:
            names = ["qwk", "accuracy", "pearson_r", "smd", "dsm"]
        header = [column, "n", *headings(names)]
        rows = [
            [each.name or "(empty)", f"{each.n:,}", *cells(each.metrics, names, each.flags)] for each in found
        ]
        words = [0]
        if any(each.verdict for each in found):
            words.append(len(header))
            header.append("Verdict")
            rows = [[*row, each.verdict or "–"] for row, each in zip(rows, found, strict=True)]
        differing = [index for index, each in enumerate(found) if each.flags]
        # With accuracy too, the table would not fit 80 columns.
        left_out = 2 + names.index("accuracy") if "qwk" in names else None
        yield Section(
            f"Subgroups by “{column}”",
            "",
            f"{len(differing)} of {len(found)} subgroups by “{column}” differ." if task.ordinal else "",
            Listing(
                header, rows, words=words, stressed=differing, legend=_ON_SUBGROUPS if task.ordinal else ""
            ),
            in_terminal=[index for index in range(len(header)) if index != left_out],
        )


def raters(task: Task, figures: Evaluation) -> Section | None:
    if not figures.raters:
        return None
    between, with_predictions = figures.raters["between"], figures.raters["predicted"]
    pairs = [*between, *with_predictions]
    names = list(pairs[0].metrics)
    then = ", then the predictions against each rater (in bold)" if with_predictions else ""
    explanation = (
        f"Rater against rater{then}, on the evaluated {task.unit}s that both labelled. The first of a pair "
        "stands as the reference."
    )
    if task.ordinal:
        explanation += " Between two raters, SMD divides by their pooled standard deviation."
    rows = [[f"{each.first} and {each.second}", f"{each.n:,}", *cells(each.metrics, names)] for each in pairs]
    table = Listing(["Pair", "n", *headings(names)], rows, bold=range(len(between), len(pairs)))
    return Section("Raters", explanation, listing=table, in_terminal=range(len(table.header))[:6])


def calibration(task: Task, figures: Evaluation) -> Section | None:
    if not figures.calibration:
        return None
    finding = ""
    explanation = (
        "If the probabilities can be read as chances, the points lie on the diagonal. Below it, the model is "
        "too sure of itself."
    )
    if sets := figures.sets:
        found = f"{number(sets.coverage.value)} {interval(sets.coverage)}".strip()
        finding = (
            f"This model was calibrated. The {'ranges' if task.ordinal else 'sets'} promise a coverage of "
            f"{number(sets.stated)}, and have {found} here. {sets.several:.0%} of them hold several labels."
        )
    elif task.none_label and not figures.has_chances:
        finding = "The model's scores are not chances."
        explanation = (
            f"Each {task.label_noun} is scored on its own, and a model trained with the published loss "
            f"scores a 15% chance at about 0.50. The plot shows what a score is worth on these {task.unit}s."
        )
    if task.none_label:
        explanation += (
            f" A low score means that the model expects {task.none_label}, so a low share beside it is right."
        )
    highest = "Highest probability" if task.none_label is None else "Highest score"
    rows = [
        [f"{each.from_:.1f} to {each.to:.1f}", f"{each.n:,}", *cells(each.metrics, ["accuracy"])]
        for each in figures.calibration
    ]
    chart = charts.calibration(
        figures.calibration,
        x_title=f"{highest}, mean of each bin",
        y_title=f"Share where that {task.label_noun} is the reference",
    )
    return Section(
        "Calibration",
        explanation,
        finding,
        Listing([highest, "n", f"Share that have the top-scoring {task.label_noun}"], rows),
        {"That share against the highest output, as in the table": chart},
        side_by_side=True,
    )


def thresholds(task: Task, figures: Evaluation) -> Section | None:
    if not (steps := figures.threshold_sweep):
        return None
    noun, names = task.label_noun, list(steps[0].metrics)
    rows = []
    for step in steps:
        title = f"{step.threshold:.4f}".removesuffix("0").removesuffix("0")
        rows.append(
            [f"{title} (in use)" if step.in_use else title, f"{step.below:,}", *cells(step.metrics, names)]
        )
    in_use = [index for index, step in enumerate(steps) if step.in_use]
    chart = charts.curves(
        [step.threshold for step in steps],
        _series([step.metrics for step in steps], ("precision", "recall", "kappa")),
        x_title="Threshold",
        mark=steps[in_use[0]].threshold if in_use else None,
    )
    return Section(
        "Other thresholds",
        f"Where no {noun} reaches the threshold{' before scaling' if figures.sets else ''}, the label is "
        f"{task.none_label}. Precision is the accuracy where a {noun} was predicted, and recall the accuracy "
        "where the reference gave one. A threshold chosen from this table looks better here than it will on "
        f"new {task.unit}s.",
        listing=Listing(["Threshold", str(task.none_label), *headings(names)], rows, bold=in_use),
        charts={"Precision, recall and kappa against the threshold, as in the table": chart},
    )


def _series(rows: Sequence[Mapping[str, Estimate]], names: Sequence[str]) -> dict[str, list[Estimate]]:
    return {HEADINGS[name]: [row[name] for row in rows] for name in names}
