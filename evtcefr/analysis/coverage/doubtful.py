"""The items that a person should read: each with the reason, and with what led the model to its label."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.labeling.labelled import Labelled, label_names
from evtcefr.metrics.confusion import Integers
from evtcefr.notes import warn
from evtcefr.reports.wording import count
from evtcefr.tasks.labels import MISSING

DOUBLE_BARRELLED = "double-barrelled"
NOT_ENGLISH = "not English"
MOST_EXPLAINED, MOST_CHECKED, MOST_LISTED = 50, 2000, 5000


def doubtful_items(
    labelled: Labelled,
    labels: Integers,
    reasons: Mapping[str, NDArray[np.bool_]],
    threshold: float | None,
) -> tuple[Integers, dict[str, pa.Array]]:
    """Their rows, the gravest first, and their columns. Words and clauses need the model to be at hand."""
    task = labelled.task
    is_open = (labels != MISSING) & (labelled.coded == MISSING)
    predictor, clauses = None, {}
    if labelled.local_model is not None:
        from evtcefr.inference.explanations import double_barrelled, explain

        predictor = labelled.local_model.predictor
        checked = np.flatnonzero(is_open)[:MOST_CHECKED]
        found = double_barrelled(predictor, [each or "" for each in labelled.texts.at(checked)], threshold)
        clauses = {row: pair for row, pair in zip(checked.tolist(), found, strict=True) if pair}
        if is_open.sum() > MOST_CHECKED:
            warn(f"Only the first {count(MOST_CHECKED, 'item')} were checked for two clauses.")
    reasons = {DOUBLE_BARRELLED: np.isin(np.arange(len(labels)), list(clauses)), **reasons}
    is_foreign = labelled.has_flag("not_english") & (labelled.coded == MISSING)
    marks = np.column_stack([is_foreign, *(each & is_open for each in reasons.values())])
    names = np.array([NOT_ENGLISH, *reasons])
    rows = np.flatnonzero(marks.any(axis=1))
    rows = rows[np.argsort(marks[rows].argmax(axis=1), kind="stable")][:MOST_LISTED]
    texts = [each or "" for each in labelled.texts.at(rows)]
    explained = np.flatnonzero(is_open[rows])[:MOST_EXPLAINED].tolist() if predictor else []
    found_why = explain(predictor, [texts[each] for each in explained], threshold) if predictor else []
    by_place = dict(zip(explained, found_why, strict=True))
    why = [by_place.get(place) for place in range(len(rows))]
    columns = {
        "text": texts,
        "reason": ["; ".join(names[marks[row]]) for row in rows],
        "clauses": [
            " + ".join(f"{each.text} ({task.name_of(each.label)})" for each in clauses.get(row, ())) or None
            for row in rows
        ],
        "key_words": [", ".join(each.key_words) if each else None for each in why],
        "nearest_references": [
            " | ".join(f"{one.text} ({task.name_of(one.label)})" for one in each.references) if each else None
            for each in why
        ],
    }
    return rows, {"label": label_names(task, labels[rows])} | {
        name: pa.array(each, pa.string()) for name, each in columns.items()
    }
