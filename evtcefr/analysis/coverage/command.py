"""``evtcefr coverage``: which constructs an item pool measures, and whether those are the intended ones."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.analysis.coverage.doubtful import doubtful_items
from evtcefr.analysis.coverage.groups import are_scales
from evtcefr.analysis.coverage.page import coverage_page
from evtcefr.analysis.coverage.paper import coverage_paper
from evtcefr.analysis.coverage.result import AMBIGUOUS, OFF_TARGET, ON_TARGET, Coverage, count_column
from evtcefr.analysis.coverage.scales import Claim, claim_for, name_table, read_claims, scale_table
from evtcefr.analysis.findings import Findings, Format, writing_into
from evtcefr.analysis.result import Basis
from evtcefr.analysis.source import texts_to_analyse
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.labeling.labelled import Labelled, label_names
from evtcefr.labeling.labels_for import labels_for
from evtcefr.metrics.confusion import Integers
from evtcefr.metrics.groups import encode, group_codes
from evtcefr.notes import taking_notes, warn
from evtcefr.reports.wording import count
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.tables.columns import usual_column
from evtcefr.tables.frames import Readable, locate_source
from evtcefr.tables.inputs import Input
from evtcefr.tasks import EVT
from evtcefr.tasks.labels import MISSING
from evtcefr.tasks.task import CLOSE_CALL, Task
from evtcefr.texts.roles import USUAL_INSTRUMENTS, USUAL_SCALES
from evtcefr.texts.texts import Texts

_VERDICTS = (OFF_TARGET, AMBIGUOUS, ON_TARGET)


@taking_notes()
def coverage(
    source: Readable,
    *,
    out: PathLike | Location,
    group_column: str | Sequence[str] = (),
    scale_column: str | None = None,
    claims: Readable | None = None,
    intended_column: str | None = None,
    threshold: float | None = None,
    min_items: int = 3,
    format: Format = "csv",
    overwrite: bool = False,
    **reading: Any,
) -> Findings:
    """Count the items of each construct, in all and by group, and find those that miss their intended one.

    >>> evtcefr.coverage("items.csv", out="coverage").tables["coverage"]

    Args:
        source: What `label` wrote, or any table of texts, which is then labelled first.
        out: The folder for the report and the tables.
        group_column: The instrument or subscale, or a list of both. By default the obvious one.
        scale_column: Give each scale a row, with the construct that its name claims and the one that it
            measures.
        claims: The table "claims" of an earlier run, with your corrections.
        intended_column: The construct that each item is meant to measure.
        threshold: Decide the labels anew, from the stored probabilities.
        min_items: A construct with fewer items is called thin.
        format: Whether the tables are written as csv or xlsx.
        overwrite: Replace files in `out` that you have changed, or that this function did not write.
        **reading: `model`, `prefix`, `precision`, `verbose`, and the reading options of `label`.

    Returns:
        Findings with the tables "coverage" and "doubtful"; given `intended_column`, "items"; and given
        `scale_column`, "scales", "claims" and "names".

    Raises:
        UserError: If a column is unknown, or the labels are neither EVT's nor a codebook's.
    """
    if min_items < 1:
        raise UserError(f"{option('min_items')} must be at least 1.")
    if claims is not None and scale_column is None:
        raise UserError(
            f"{option('claims')} says what each scale claims. Name the scales' column with "
            f"{option('scale_column')}."
        )
    items, wanted = texts_to_analyse("coverage", source, reading, None, "evt")
    task = items.task
    if task.unit != "item":
        raise UserError(
            f"That model gives {task.title}, and this command needs {EVT.title} or a codebook's. Name "
            "another model."
        )
    task.check_threshold(threshold)
    corrected = None if claims is None else Input(locate_source(claims))
    # The user corrects the claims where they were written, and that file must then stay as it is.
    keeps_claims = corrected is not None and corrected.location.is_within(locate(out))
    names = ["coverage", "scales", *["claims"] * (not keeps_claims), "names", "items", "doubtful"]
    with writing_into(
        out, "coverage", names, format, items.given, *filter(None, [corrected]), overwrite=overwrite
    ) as folder:
        scale_column = items.column("scale_column", scale_column)
        intended_column = items.column("intended_column", intended_column)
        groups = _group_columns(items, group_column, scale_column)
        given = items.rows.select([*groups, scale_column, intended_column])
        intended = items.labels_in(intended_column) if intended_column else None
        own_claims = read_claims(task, corrected) if corrected else {}

        labelled = labels_for(items, wanted, folder.labels)
        labels = labelled.final(threshold)
        threshold = labelled.threshold if threshold is None else threshold
        reasons = {}
        codes, group_names = _groups(given, groups, len(labels))
        counts, row_groups, tables = (
            _counts(task, codes, len(group_names), labels),
            pa.array(group_names).take(codes),
            {},
        )
        expected = np.full(counts.shape, not are_scales(groups))
        if scale_column is not None:
            scales, is_claimed = _scales(
                task, given[scale_column], codes, group_names, labels, own_claims, intended
            )
            tables = {
                "scales": scales,
                "claims": scales.select(["group", "scale", "claimed"]),
                "names": name_table(task, scales),
            }
            expected = np.zeros(counts.shape, bool)
            np.logical_or.at(expected, codes, is_claimed)
            reasons["not its scale's construct"] = (
                is_claimed.any(axis=1) & ~is_claimed[np.arange(len(labels)), labels]
            )
        tables["coverage"] = _coverage_table(task, group_names, counts, min_items, expected)
        overall = _coverage_table(
            task, ["all"], counts.sum(axis=0, keepdims=True), min_items, np.True_
        ).to_pylist()[0]
        verdicts = None
        if intended is not None:
            tables["items"] = _item_table(labelled, labels, intended, threshold, row_groups, intended_column)
            verdicts = {
                each: int((tables["items"]["verdict"].to_numpy() == each).sum()) for each in _VERDICTS
            }
            reasons["not the intended construct"] = (intended != MISSING) & (intended != labels)
        reasons["a close call"] = labelled.close_calls(threshold)
        if labelled.texts.has_texts:
            rows, found = doubtful_items(labelled, labels, reasons, threshold)
            tables["doubtful"] = labelled.rows_table(rows, {"group": row_groups.take(rows), **found})
        not_english = int((labelled.has_flag("not_english") & (labels == MISSING)).sum())
        close_call = CLOSE_CALL if verdicts else None
        result = Coverage(
            Basis.of(labelled),
            groups,
            threshold,
            min_items,
            overall,
            close_call,
            verdicts,
            scale_column,
            not_english,
        )
        return folder.write(
            coverage_page(task, result, tables),
            result,
            tables,
            coverage_paper(task, result, tables, _values_in(given, groups, labels))
            if labelled.is_for_papers
            else None,
        )


def _group_columns(items: Texts, requested: str | Sequence[str], scale_column: str | None) -> list[str]:
    usual = usual_column(
        [name for name in items.names if name != scale_column], (*USUAL_INSTRUMENTS, *USUAL_SCALES)
    )
    return items.each_column("group_column", requested) or ([usual] if usual else [])


def _values_in(given: pa.Table, columns: Sequence[str], labels: Integers) -> list[int]:
    """How many values each column has among the coded items. Each instrument's scales are its own."""
    if not columns:
        return []
    coded = given.filter(labels != MISSING)
    numbers = []
    for column in columns:
        filled = coded.filter(group_codes(coded[column]) >= 0)
        within = columns if are_scales([column]) else [column]
        numbers.append(len(_groups(filled, within, len(filled))[1]) if len(filled) else 0)
    return numbers


def _counts(task: Task, codes: Integers, size: int, labels: Integers) -> Integers:
    counts = np.zeros((size, len(task.labels)), dtype=np.int64)
    np.add.at(counts, (codes[labels != MISSING], labels[labels != MISSING]), 1)
    return counts


def _scales(
    task: Task,
    column: pa.ChunkedArray,
    groups: Integers,
    group_names: Sequence[str],
    labels: Integers,
    claims: Mapping[tuple[str, str], Claim],
    intended: Integers | None,
) -> tuple[pa.Table, NDArray[np.bool_]]:
    """The scales, and (rows, labels): what each item's scale claims. An unnamed scale is its instrument."""
    names, spellings = encode(column)
    pairs, scale_of_row = np.unique(np.column_stack([groups, names]), axis=0, return_inverse=True)
    counts = _counts(task, scale_of_row, len(pairs), labels)
    keys = [(group_names[group], spellings[name] or group_names[group]) for group, name in pairs]
    meant = np.zeros_like(counts) if intended is None else _counts(task, scale_of_row, len(pairs), intended)
    intents = [tuple(compress(task.labels, 2 * each > each.max())) for each in meant]
    claimed = [claim_for(task, key, claims, intent) for key, intent in zip(keys, intents, strict=True)]
    is_claimed = np.array([np.isin(task.labels, claim) for claim, _ in claimed])
    return scale_table(task, keys, claimed, counts), is_claimed[scale_of_row]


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


def _coverage_table(
    task: Task, names: Sequence[str], counts: Integers, min_items: int, expected: NDArray[np.bool_] | np.bool_
) -> pa.Table:
    """A construct is missing or thin only where it is `expected`."""

    def named(chosen: np.ndarray) -> list[str]:
        is_construct = np.isin(task.labels, task.constructs)
        return [";".join(compress(task.labels, row)) for row in chosen & expected & is_construct]

    return pa.table(
        {"group": names, "items": counts.sum(axis=1)}
        | dict(zip(map(count_column, task.labels), counts.T, strict=True))
        | {"missing": named(counts == 0), "thin": named((counts > 0) & (counts < min_items))}
    )


def _item_table(
    labelled: Labelled,
    labels: Integers,
    intended: Integers,
    threshold: float | None,
    groups: pa.Array,
    column: str | None,
) -> pa.Table:
    """The items that have an intended label, worst first."""
    task, rows = labelled.task, np.flatnonzero((labels != MISSING) & (intended != MISSING))
    if without := int(((labels != MISSING) & (intended == MISSING)).sum()):
        warn(f"There is no intended construct, and so no verdict, for {count(without, 'item')}.")
    labels, intended, own = labels[rows], intended[rows], labelled.own_probabilities[rows]
    if task.none_label is None:
        scores = own
    elif threshold is not None:
        # OTHER has no score of its own: it wins where nothing beats the threshold.
        scores = np.insert(own, task.labels.index(task.none_label), threshold, axis=1)
    else:
        raise UserError(
            f"The labels of {labelled.name} are not those of the default threshold, and no manifest says "
            f"which was used. Give it with {option('threshold')}."
        )

    others = np.where(np.arange(len(task.labels)) == intended[:, None], -np.inf, scores)
    rival, intended_score = others.argmax(axis=1), scores[np.arange(len(rows)), intended]
    margin = intended_score - others.max(axis=1)

    best_two = np.argsort(-own, axis=1, kind="stable")[:, :2]
    first, second = np.take_along_axis(own, best_two, axis=1).T
    outputs = np.array([task.labels.index(output) for output in task.outputs])
    pair = outputs[best_two]
    by_coder = labelled.coded[rows] != MISSING
    is_close = np.isin(labels, outputs) & (first - second < CLOSE_CALL) & ~by_coder
    ambiguous = is_close & (pair == intended[:, None]).any(axis=1)
    rival = np.where(ambiguous, np.where(pair[:, 0] == intended, pair[:, 1], pair[:, 0]), rival)
    rival = np.where(by_coder & (labels != intended), labels, rival)
    verdict = np.select([ambiguous, labels == intended], [1, 2], 0)

    return labelled.rows_table(
        rows,
        {
            "group": groups.take(rows),
            "text": pa.array(labelled.texts.at(rows), pa.large_string()),
            "intended": label_names(task, intended),
            "label": label_names(task, labels),
            "verdict": pa.array(_VERDICTS).take(verdict),
            "rival": label_names(task, rival),
            "margin": margin.round(4),
        },
        apart_from=[column],
    ).take(np.lexsort((margin, verdict)))
