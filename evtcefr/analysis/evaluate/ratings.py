"""A table's labels and probabilities as arrays, and which of its rows are evaluated."""

from collections import Counter
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evtcefr.analysis.evaluate.cautions import trained_on
from evtcefr.analysis.evaluate.comparison import Comparison
from evtcefr.analysis.evaluate.origin import Origin
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.inference.columns import added_fields, stored_numbers
from evtcefr.metrics.confusion import Floats, Integers
from evtcefr.metrics.groups import encode, group_codes
from evtcefr.metrics.sample import Sample, balanced_rows
from evtcefr.metrics.subgroups import MOST_SUBGROUPS
from evtcefr.tables.rows import Rows
from evtcefr.tasks.labels import MISSING, parse_labels


class Outcome(IntEnum):
    """What became of a row. The names are those of the predictions file and of metrics.json."""

    agrees = 0
    disagrees = 1
    no_reference = 2
    unclassified = 3
    balanced_out = 4
    trained_on = 5


@dataclass(frozen=True)
class Ratings:
    outcomes: Integers
    """An `Outcome` for every row of the input. All other arrays hold only the evaluated rows."""
    positions: Integers
    """Where the evaluated rows stand in the input."""
    sample: Sample
    raters: dict[str, Integers]
    probabilities: Floats | None
    """NaN where a cell holds no probability; None if there are no such columns."""
    flags: dict[str, int]

    @property
    def scores(self) -> Floats:
        """For ordered labels, the expected ones where there are probabilities."""
        labels = self.sample.predicted.astype(np.float64)
        expected = (
            labels
            if self.probabilities is None
            else self.probabilities @ np.arange(self.probabilities.shape[1])
        )
        return np.where(np.isnan(expected), labels, expected)


def read_given(rows: Rows, comparison: Comparison) -> tuple[pa.Table, dict[str, Integers]]:
    """The columns that do not come from a model, checked, and the label indices of reference and raters."""
    table = rows.select(
        [comparison.label_column, comparison.group_column, *comparison.by, *comparison.raters]
    )
    if not len(table):
        raise UserError(f"{comparison.source} has column names but no rows, so there is nothing to compare.")
    labels = {
        name: _labels(table, name, comparison) for name in (comparison.label_column, *comparison.raters)
    }
    if (labels[comparison.label_column] == MISSING).all():
        raise UserError(
            f'{comparison.source} has no label in column "{comparison.label_column}". Name the column of '
            f"reference labels with {option('label_column')}."
        )
    check_subgroups(table, comparison)
    return table, labels


def check_subgroups(table: pa.Table, comparison: Comparison) -> None:
    for name in comparison.by:
        if (subgroups := len(encode(table[name])[1])) > MOST_SUBGROUPS:
            raise UserError(
                f'Column "{name}" has {subgroups:,} different values, and {option("by")} takes at most '
                f"{MOST_SUBGROUPS}. For what rows cluster by, such as the learner, use "
                f"{option('group_column')}."
            )


def read_ratings(rows: Rows, comparison: Comparison, origin: Origin) -> Ratings:
    given, labels = read_given(rows, comparison)
    probability_columns, flag_column = _beside_the_label(comparison, rows.schema.names)
    made = rows.select([comparison.predicted_column, *probability_columns, flag_column])
    reference, predicted = (
        labels[comparison.label_column],
        _labels(made, comparison.predicted_column, comparison),
    )

    outcomes = np.select(
        [reference == MISSING, predicted == MISSING, reference != predicted],
        [Outcome.no_reference, Outcome.unclassified, Outcome.disagrees],
        Outcome.agrees,
    )
    usable = outcomes <= Outcome.disagrees
    if not usable.any():
        raise UserError(
            f'No row of {comparison.source} has a label in both "{comparison.label_column}" and '
            f'"{comparison.predicted_column}", so there is nothing to compare. Check the columns named.'
        )
    is_learnt = trained_on(comparison, origin, usable)
    outcomes[is_learnt] = Outcome.trained_on
    usable &= ~is_learnt
    chosen = (
        balanced_rows(np.where(usable, reference, MISSING), comparison.bootstrap.seed)
        if comparison.balanced
        else usable
    )
    outcomes[usable & ~chosen] = Outcome.balanced_out

    groups = None if comparison.group_column is None else group_codes(given[comparison.group_column])[chosen]
    probabilities = [stored_numbers(made[name])[chosen] for name in probability_columns]
    return Ratings(
        outcomes=outcomes,
        positions=np.flatnonzero(chosen),
        sample=Sample(comparison.task, reference[chosen], predicted[chosen], groups, comparison.bootstrap),
        raters={name: labels[name][chosen] for name in comparison.raters},
        probabilities=np.column_stack(probabilities) if probabilities else None,
        flags={} if flag_column is None else _count_flags(made[flag_column]),
    )


def word_counts(rows: Rows, text_column: str) -> Integers:
    texts = (pc.fill_null(batch[text_column].cast(pa.large_string()), "") for _, batch in rows.batches())
    return np.concatenate([pc.count_substring_regex(each, r"[^\s\pZ]+").to_numpy() for each in texts]).astype(
        np.int64
    )


def _labels(table: pa.Table, column: str, comparison: Comparison) -> Integers:
    return parse_labels(
        comparison.task, table[column], column=column, level_base=comparison.texts.given.level_base
    )


def _beside_the_label(comparison: Comparison, names: list[str]) -> tuple[list[str], str | None]:
    """The probability and flag columns that labeling writes with the predicted column, if they are there."""
    label, _, *others, flags = (
        field.name
        for field in added_fields(comparison.task, comparison.predicted_column.removesuffix("_label"))
    )
    probabilities = others[: len(comparison.task.outputs)]
    if label != comparison.predicted_column:
        return [], None
    return probabilities if set(probabilities) <= set(names) else [], flags if flags in names else None


def _count_flags(column: pa.ChunkedArray) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for each in pc.value_counts(column.cast(pa.string()).drop_null()).to_pylist():
        counts.update(dict.fromkeys(filter(None, each["values"].split(";")), each["counts"]))
    return dict(counts.most_common())
