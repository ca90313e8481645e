"""An evaluation against numeric scores on any scale, such as a rubric's half points."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from evtcefr.analysis.evaluate.cautions import concluded, leakage, trained_on
from evtcefr.analysis.evaluate.comparison import Comparison
from evtcefr.analysis.evaluate.figures import Data, Intervals, RowCounts, ScoreEvaluation
from evtcefr.analysis.evaluate.origin import Origin
from evtcefr.analysis.evaluate.ratings import check_subgroups, word_counts
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.metrics.confusion import Floats, Integers
from evtcefr.metrics.groups import group_codes
from evtcefr.metrics.ranks import Scored, correlations, gaps_by_subgroup
from evtcefr.tables.rows import Rows
from evtcefr.tasks.labels import MISSING, counts_levels, numbers_in, parse_labels
from evtcefr.tasks.task import Task
from evtcefr.versions import library_versions


def holds_scores(task: Task, column: pa.ChunkedArray) -> bool:
    """Whether most cells are numbers, and some cannot be the numbers of levels."""
    if not counts_levels(task):
        return False
    numbers, others = numbers_in(column)
    numbers = numbers[~np.isnan(numbers)]
    return len(numbers) > len(others) and not np.isin(numbers, range(len(task.labels) + 1)).all()


def read_scores(rows: Rows, comparison: Comparison) -> tuple[pa.Table, Floats]:
    """The columns that do not come from a model, checked, and the reference scores."""
    table, name = (
        rows.select([comparison.label_column, comparison.group_column, *comparison.by]),
        comparison.label_column,
    )
    scores, others = numbers_in(table[name])
    if len(others):
        cell = str(table[name][int(others[0])])[:24]
        raise UserError(
            f'In column "{name}", data row {others[0] + 1:,} has "{cell}", which is not a number. Correct '
            "or empty it."
        )
    if np.isnan(scores).all():
        raise UserError(
            f'{comparison.source} has no score in column "{name}". Name another with '
            f"{option('label_column')}."
        )
    check_subgroups(table, comparison)
    return table, scores


def _predicted(rows: Rows, comparison: Comparison) -> tuple[Floats, Integers]:
    """Each row's score and level, from numbers, or from levels that may have scores beside them."""
    name = comparison.predicted_column
    beside = f"{name.removesuffix('_label')}_score" if name.endswith("_label") else None
    table = rows.select([name, beside if beside in rows.schema.names else None])
    scores, others = numbers_in(table[name])
    if not len(others):
        return scores, np.full(len(scores), MISSING)
    levels = parse_labels(comparison.task, table[name], column=name)
    scores = numbers_in(table[beside])[0] if beside in table.column_names else scores
    return np.where(levels == MISSING, np.nan, np.where(np.isnan(scores), levels, scores)), levels


def score_evaluation_of(rows: Rows, comparison: Comparison, origin: Origin) -> ScoreEvaluation:
    (given, reference), (predicted, levels), task = (
        read_scores(rows, comparison),
        _predicted(rows, comparison),
        comparison.task,
    )
    usable = ~np.isnan(reference + predicted)
    is_learnt = trained_on(comparison, origin, usable)
    positions = np.flatnonzero(usable & ~is_learnt)
    unscored = int(np.isnan(reference).sum())
    if not len(positions):
        raise UserError(
            f'No row of {comparison.source} has both "{comparison.label_column}" and '
            f'"{comparison.predicted_column}".'
        )
    given, levels = given.take(positions), levels[positions]
    groups = None if comparison.group_column is None else group_codes(given[comparison.group_column])
    scored = Scored(reference[positions], predicted[positions], groups, comparison.bootstrap)
    metrics, baseline = correlations(scored), None
    if comparison.text_column is not None:
        words = word_counts(rows, comparison.text_column)[positions].astype(np.float64)
        baseline = {"predicted": metrics, "length": correlations(replace(scored, predicted=words))}
    bands = np.searchsorted(np.quantile(scored.reference, np.linspace(0.1, 0.9, 9)), scored.reference)
    figures = ScoreEvaluation(
        len(positions),
        metrics,
        task=task.name,
        subgroups={name: gaps_by_subgroup(scored, given[name], len(comparison.by)) for name in comparison.by}
        or None,
        baseline=baseline,
        levels=[
            {
                "level": label,
                "n": int((levels == index).sum()),
                "mean_reference": float(scored.reference[levels == index].mean()),
            }
            for index, label in enumerate(task.labels)
            if (levels == index).any()
        ],
        rows=RowCounts(
            len(reference), unscored, int((~usable).sum()) - unscored, 0, {}, int(is_learnt.sum())
        ),
        data=Data.of(comparison),
        model=origin.model,
        intervals=Intervals.of("percentile", scored.resamples, comparison, groups),
        versions=library_versions("numpy", "scipy"),
        leakage=leakage(rows, comparison, positions, bands, origin),
    )
    return concluded(figures, comparison)
