"""``evtcefr coverage``: which constructs an item pool measures, and whether those are the intended ones."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import pyarrow as pa

from evtcefr.analysis.coverage.page import coverage_page
from evtcefr.analysis.coverage.result import AMBIGUOUS, OFF_TARGET, ON_TARGET, Coverage
from evtcefr.analysis.findings import Findings, Format, writing_into
from evtcefr.analysis.labelled import Labelled, label_names
from evtcefr.analysis.source import Reading, Source
from evtcefr.errors import UserError
from evtcefr.metrics.confusion import Integers
from evtcefr.metrics.groups import encode
from evtcefr.reports.wording import count
from evtcefr.storage.locations import Location, PathLike
from evtcefr.tables import columns
from evtcefr.tasks import EVT
from evtcefr.tasks.labels import MISSING, parse_labels

CLOSE_CALL = 0.1
"""Two constructs whose scores differ by less than this cannot be told apart."""
_USUAL_GROUPS = ("instrument", "questionnaire", "survey", "scale", "subscale")
_VERDICTS = (OFF_TARGET, AMBIGUOUS, ON_TARGET)
_CONSTRUCTS = np.array([EVT.labels.index(output) for output in EVT.outputs])


def coverage(
    source: PathLike | Location,
    *,
    out: PathLike | Location,
    group_column: str | Sequence[str] = (),
    intended_column: str | None = None,
    threshold: float | None = None,
    min_items: int = 3,
    format: Format = "csv",
    **reading: Unpack[Reading],
) -> Findings:
    """Count the items of each construct, in all and by group, and find those that miss their intended one.

    >>> evtcefr.coverage("items.csv", out="coverage").tables["coverage"]

    Args:
        source: What `label` wrote, or any table of texts, which is then labelled first.
        out: The folder for the report and the tables.
        group_column: The instrument or subscale, or a list of both. By default the obvious one.
        intended_column: The construct that each item is meant to measure.
        threshold: Decide the labels anew, from the stored probabilities.
        min_items: A construct with fewer items is called thin.
        format: Whether the tables are written as csv or xlsx.
        **reading: `model`, `prefix`, and the options of `label` that say how to read the input.

    Returns:
        Findings with the table "coverage" and, given `intended_column`, "items".

    Raises:
        UserError: If a column is unknown, or the labels are not EVT's.
    """
    EVT.check_threshold(threshold)
    if min_items < 1:
        raise UserError("--min-items must be at least 1.")
    items = Source.at(source, EVT, "evt", **reading)
    with writing_into(out, "coverage", ("coverage", "items"), format, items.given) as folder:
        groups = _group_columns(items, [group_column] if isinstance(group_column, str) else group_column)
        intended_column = columns.optional_column(
            items.names, intended_column, flag="--intended-column", source=items.location.name
        )
        given = items.rows.select([*groups, intended_column])
        intended = intended_column and parse_labels(EVT, given[intended_column], column=intended_column)

        labelled = items.labelled(folder.labels)
        labels = labelled.final(threshold)
        if foreign := int((labelled.has_flag("not_english") & (labelled.coded == MISSING)).sum()):
            labelled.warnings.append(
                f"The construct means little for {count(foreign, 'item')} that did not look like English."
            )
        codes, names = _groups(given, groups, len(labels))
        counts = np.zeros((len(names), len(EVT.labels)), dtype=np.int64)
        np.add.at(counts, (codes[labels != MISSING], labels[labels != MISSING]), 1)
        tables = {"coverage": _coverage_table(names, counts, min_items)}
        threshold = labelled.threshold if threshold is None else threshold
        overall = _coverage_table(["all"], counts.sum(axis=0, keepdims=True), min_items).to_pylist()[0]
        verdicts = None
        if isinstance(intended, np.ndarray):
            tables["items"] = _item_table(labelled, labels, intended, threshold, pa.array(names).take(codes))
            verdicts = {
                each: int((tables["items"]["verdict"].to_numpy() == each).sum()) for each in _VERDICTS
            }
        close_call = CLOSE_CALL if verdicts else None
        result = Coverage(labelled.basis(), groups, threshold, min_items, overall, close_call, verdicts)
        return folder.write(coverage_page(EVT, result, tables), result, tables)


def _group_columns(items: Source, requested: Sequence[str]) -> list[str]:
    usual = [name for each in _USUAL_GROUPS for name in items.names if columns.fold(name) == each]
    named = [
        columns.named_column(items.names, name, flag="--group-column", source=items.location.name)
        for name in requested
    ]
    return list(dict.fromkeys(named)) or usual[:1]


def _groups(table: pa.Table, group_columns: Sequence[str], rows: int) -> tuple[Integers, list[str]]:
    """Each row's number among the combinations of these columns' values, and the combinations' names."""
    if not group_columns:
        return np.zeros(rows, dtype=np.int64), ["all items"]
    codes, values = zip(*(encode(table[name]) for name in group_columns), strict=True)
    combinations, numbers = np.unique(np.column_stack(codes), axis=0, return_inverse=True)
    return numbers, [
        " / ".join(names[code] or "(empty)" for names, code in zip(values, combination, strict=True))
        for combination in combinations
    ]


def _coverage_table(names: Sequence[str], counts: Integers, min_items: int) -> pa.Table:
    def named(chosen: np.ndarray) -> list[str]:
        return [";".join(np.array(EVT.outputs)[row]) for row in chosen[:, _CONSTRUCTS]]

    return pa.table(
        {"group": names, "items": counts.sum(axis=1)}
        | dict(zip(EVT.labels, counts.T, strict=True))
        | {"missing": named(counts == 0), "thin": named((counts > 0) & (counts < min_items))}
    )


def _item_table(
    labelled: Labelled, labels: Integers, intended: Integers, threshold: float | None, groups: pa.Array
) -> pa.Table:
    """The items that have an intended label, worst first."""
    rows = np.flatnonzero((labels != MISSING) & (intended != MISSING))
    if without := int(((labels != MISSING) & (intended == MISSING)).sum()):
        labelled.warnings.append(
            f"There is no intended construct, and so no verdict, for {count(without, 'item')}."
        )
    labels, intended, own = labels[rows], intended[rows], labelled.own_probabilities[rows]
    if threshold is None:
        raise UserError(
            f"The labels of {labelled.name} are not those of the default threshold, and no manifest says "
            "which was used. Give it with --threshold."
        )

    # OTHER has no score of its own: it wins where nothing beats the threshold.
    scores = np.insert(own, EVT.labels.index(str(EVT.none_label)), threshold, axis=1)
    others = np.where(np.arange(len(EVT.labels)) == intended[:, None], -np.inf, scores)
    rival, intended_score = others.argmax(axis=1), scores[np.arange(len(rows)), intended]
    margin = intended_score - others.max(axis=1)

    best_two = np.argsort(-own, axis=1, kind="stable")[:, :2]
    first, second = np.take_along_axis(own, best_two, axis=1).T
    pair = _CONSTRUCTS[best_two]
    by_coder = labelled.coded[rows] != MISSING
    is_close = np.isin(labels, _CONSTRUCTS) & (first - second < CLOSE_CALL) & ~by_coder
    ambiguous = is_close & (pair == intended[:, None]).any(axis=1)
    rival = np.where(ambiguous, np.where(pair[:, 0] == intended, pair[:, 1], pair[:, 0]), rival)
    rival = np.where(by_coder & (labels != intended), labels, rival)
    verdict = np.select([ambiguous, labels == intended], [1, 2], 0)

    return pa.table(
        {
            "row": rows + 1,
            "group": groups.take(rows),
            "text": pa.array(labelled.texts_at(rows), pa.large_string()),
            "intended": label_names(EVT, intended),
            "label": label_names(EVT, labels),
            "verdict": pa.array(_VERDICTS).take(verdict),
            "rival": label_names(EVT, rival),
            "margin": margin.round(4),
        }
    ).take(np.lexsort((margin, verdict)))
