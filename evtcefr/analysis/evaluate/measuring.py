"""Take all the figures of an evaluation."""

from dataclasses import replace

import numpy as np

from evtcefr.analysis.evaluate.cautions import concluded, leakage
from evtcefr.analysis.evaluate.comparison import Comparison
from evtcefr.analysis.evaluate.figures import Data, Evaluation, Intervals, RowCounts
from evtcefr.analysis.evaluate.origin import Origin
from evtcefr.analysis.evaluate.ratings import Outcome, Ratings, word_counts
from evtcefr.front_end import option
from evtcefr.inference.columns import added_fields
from evtcefr.metrics.agreement import agreement
from evtcefr.metrics.baseline import against_length
from evtcefr.metrics.raters import rater_agreement
from evtcefr.metrics.scores import calibration, set_coverage, threshold_sweep
from evtcefr.metrics.subgroups import LIMITS, by_subgroup, flags
from evtcefr.model_store.calibration import Calibration
from evtcefr.notes import note
from evtcefr.reports.wording import count
from evtcefr.tables.rows import Rows
from evtcefr.versions import library_versions


def evaluation_of(rows: Rows, comparison: Comparison, ratings: Ratings, origin: Origin) -> Evaluation:
    task, sample, groups = comparison.task, ratings.sample, ratings.sample.groups
    overall = agreement(sample)
    subgroups = rows.select(comparison.by).take(ratings.positions) if comparison.by else None
    left_out = np.bincount(ratings.outcomes, minlength=len(Outcome)).tolist()[Outcome.no_reference :]
    figures = Evaluation(
        **vars(overall),
        task=task.name,
        flags=flags(overall.metrics),
        limits=LIMITS if task.ordinal else {},
        subgroups=subgroups
        and {name: by_subgroup(sample, subgroups[name], len(comparison.by)) for name in comparison.by},
        raters=rater_agreement(sample, ratings.raters, comparison.predicted_column)
        if ratings.raters
        else None,
        rows=RowCounts(
            len(ratings.outcomes), left_out[0], left_out[1], left_out[2], ratings.flags, left_out[3]
        ),
        data=Data.of(comparison),
        model=origin.model,
        settings=origin.settings,
        intervals=Intervals.of("BCa", comparison.bootstrap.resamples, comparison, groups),
        versions=library_versions("numpy", "scipy"),
        leakage=leakage(rows, comparison, ratings.positions, sample.reference, origin),
    )
    figures, doubts = _with_scores(figures, ratings, rows.schema.names)
    if task.ordinal and comparison.text_column is not None:
        words = word_counts(rows, comparison.text_column)[ratings.positions]
        figures = replace(figures, baseline=against_length(sample, overall.metrics, ratings.scores, words))

    if origin.model and origin.seen is None:
        note(f"Leakage was not checked: that needs {option('model')} with a model that evtcefr trained.")
    return concluded(figures, comparison, doubts)


def _with_scores(figures: Evaluation, ratings: Ratings, names: list[str]) -> tuple[Evaluation, list[str]]:
    """Add what the probabilities show, and give any reason to doubt them: their file may have been edited."""
    sample, probabilities, column = ratings.sample, ratings.probabilities, figures.data.predicted_column
    task = sample.task
    if probabilities is None:
        return figures, []
    if lacking := int(np.isnan(probabilities).any(axis=1).sum()):
        return figures, [
            f"The probabilities of {count(lacking, task.unit)} are missing or not numbers from 0 to 1, "
            "so nothing that needs probabilities is shown."
        ]
    figures = replace(figures, calibration=calibration(sample, probabilities))
    sets = added_fields(task, column.removesuffix("_label"), calibrated=True)[-1].name
    if figures.model is None and sets in names:
        return figures, [
            "The probabilities are a calibrated model's, and the manifest that records their scaling is "
            "missing, so neither its sets nor other thresholds are evaluated."
        ]
    threshold, fitted = figures.settings.get("threshold", task.threshold), Calibration.of(figures.model)
    own = probabilities if fitted is None else fitted.unscaled(task, probabilities)
    differing = int((task.decide(own, threshold)[0] != sample.predicted).sum())
    if fitted is not None:
        members = fitted.sets(task, own, sample.predicted)
        figures = replace(figures, sets=set_coverage(sample, members, fitted.coverage))
    if task.none_label is not None:
        steps = threshold_sweep(sample, own, None if differing else threshold)
        for step in steps:
            if step.in_use:  # The sweep has its own resamples, and one figure should not have two intervals.
                step.metrics.update(
                    {name: figures.metrics.get(name, each) for name, each in step.metrics.items()}
                )
        figures = replace(figures, threshold_sweep=steps)
    return figures, []
