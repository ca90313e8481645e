"""The tables of an evaluation, which the page and the terminal each draw in their own way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from evtcefr.evaluation.baseline import Baseline
from evtcefr.evaluation.figures import Evaluation
from evtcefr.metrics.bootstrap import Estimate, Measured
from evtcefr.metrics.raters import RaterPair
from evtcefr.metrics.scores import Bin, ThresholdStep
from evtcefr.metrics.subgroups import Subgroup
from evtcefr.reports.wording import HEADINGS
from evtcefr.tasks.task import Task

_OF_ORDERED_SUBGROUPS = ("qwk", "accuracy", "pearson_r", "smd", "dsm")


@dataclass(frozen=True)
class Row:
    title: str
    counts: Sequence[int]
    metrics: Mapping[str, Estimate]
    flags: Sequence[str] = ()
    """The statistics that are past their limits."""
    stressed: bool = False
    verdict: str = ""


@dataclass(frozen=True)
class Grid:
    """A row's title, then its counts, then the statistics in `names`."""

    corner: str
    count_headings: Sequence[str]
    names: Sequence[str]
    rows: Sequence[Row]
    renamed: Mapping[str, str] = field(default_factory=dict)

    @property
    def headings(self) -> list[str]:
        named = [self.renamed.get(name, HEADINGS[name]) for name in self.names]
        return [self.corner, *self.count_headings, *named]

    @property
    def has_verdicts(self) -> bool:
        return any(row.verdict for row in self.rows)

    @property
    def reasons(self) -> list[str]:
        """Why values or intervals are missing or in doubt, each reason once."""
        given = (row.metrics[name].reason for row in self.rows for name in self.names)
        return list(dict.fromkeys(filter(None, given)))


def per_label(task: Task, figures: Evaluation) -> Grid:
    rows = [
        Row(label, (each.reference, each.predicted), each.metrics)
        for label, each in figures.per_label.items()
    ]
    corner, counts = task.label_noun.capitalize(), ("Reference", "Predicted")
    if task.ordinal:
        names = ("excess", "recall", "error_rate", "precision", "f1", "kappa")
        return Grid(corner, counts, names, rows, {"recall": "Accuracy"})
    return Grid(corner, counts, ("excess", "precision", "recall", "f1", "kappa"), rows)


def scenarios(task: Task, figures: Evaluation) -> Grid:
    assert figures.scenarios
    titled: dict[str, Measured] = {
        f"All {len(task.labels)} labels": figures,
        f"Both gave a {task.label_noun}": figures.scenarios["both_labelled"],
        f"The reference gave a {task.label_noun}": figures.scenarios["reference_labelled"],
    }
    rows = [Row(title, [each.n], each.metrics) for title, each in titled.items()]
    return Grid("Scenario", ["n"], ("kappa", "krippendorff_alpha", "accuracy", "macro_f1", "cramers_v"), rows)


def subgroups(column: str, found: Sequence[Subgroup]) -> Grid:
    rows = [
        Row(each.name or "(empty)", [each.n], each.metrics, each.flags, verdict=each.verdict or "")
        for each in found
    ]
    names = [
        name for name in rows[0].metrics if "qwk" not in rows[0].metrics or name in _OF_ORDERED_SUBGROUPS
    ]
    return Grid(column, ["n"], names, rows)


def baseline(found: Baseline, n: int) -> Grid:
    rows = [
        Row("Predictions", [n], found["predicted"], stressed=True),
        Row("Length alone", [n], found["length"]),
    ]
    return Grid("Predictor", ["n"], list(found["length"]), rows)


def raters(found: Mapping[str, Sequence[RaterPair]]) -> Grid:
    rows = [
        Row(
            f"{pair.first} and {pair.second}",
            [pair.n],
            pair.metrics,
            stressed=kind == "predicted",
        )
        for kind, pairs in found.items()
        for pair in pairs
    ]
    return Grid("Pair", ["n"], list(rows[0].metrics), rows)


def thresholds(task: Task, steps: Sequence[ThresholdStep]) -> Grid:
    rows = [
        Row(
            f"{step.threshold:.4f}".removesuffix("0").removesuffix("0") + " (in use)" * step.in_use,
            [step.below],
            step.metrics,
            stressed=step.in_use,
        )
        for step in steps
    ]
    return Grid("Threshold", [str(task.none_label)], list(rows[0].metrics), rows)


def calibration(task: Task, bins: Sequence[Bin]) -> Grid:
    rows = [Row(f"{each.from_:.1f} to {each.to:.1f}", [each.n], each.metrics) for each in bins]
    corner = "Highest probability" if task.none_label is None else "Highest score"
    return Grid(corner, ["n"], ["accuracy"], rows, {"accuracy": "Share right"})
