"""Why an evaluation's figures might mislead: leakage, a watched split, few groups, unclassified rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.analysis.evaluate.comparison import Comparison
from evtcefr.analysis.evaluate.figures import Evaluation, Leakage, ScoreEvaluation
from evtcefr.analysis.evaluate.methods import methods_paragraph
from evtcefr.analysis.evaluate.origin import Origin
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.metrics.confusion import Integers
from evtcefr.metrics.leakage import group_determines_label, prompt_columns
from evtcefr.metrics.subgroups import FEWEST_ROWS
from evtcefr.model_store.seen import Seen
from evtcefr.notes import notes_so_far, warn
from evtcefr.reports.paper import is_for_papers
from evtcefr.reports.wording import count
from evtcefr.tables.rows import Rows
from evtcefr.tasks.task import Task
from evtcefr.texts.groups import FEWEST_GROUPS

Figures = TypeVar("Figures", Evaluation, ScoreEvaluation)


def leakage(
    rows: Rows, comparison: Comparison, positions: Integers, labels: Integers, origin: Origin
) -> Leakage:
    """How many evaluated rows training saw (None if unknown), and the columns that give labels away."""
    seen = origin.seen
    names = [field.name for field in rows.schema if not pa.types.is_nested(field.type)]
    asked = [] if comparison.group_column is None else [comparison.group_column]
    suspects = [name for name in (*asked, *prompt_columns(names)) if name not in _label_columns(comparison)]
    recorded = [name for name in names if seen and name.casefold() in seen.groups]
    groups = rows.select([comparison.label_column, *suspects, *recorded, *asked]).take(positions)

    def seen_rows(name: str) -> int | None:
        found = seen.has_groups(name, groups[name]) if seen else None
        return None if found is None else int(found.sum())

    shares = {name: group_determines_label(labels, groups[name]) for name in suspects}
    return Leakage(
        seen_texts=_seen_texts(comparison, positions, seen),
        calibration_texts=_seen_texts(comparison, positions, origin.calibrated_on),
        seen_groups={name: seen_rows(name) for name in dict.fromkeys([*asked, *recorded])},
        determined_by={name: share for name, share in shares.items() if share is not None},
    )


def trained_on(comparison: Comparison, origin: Origin, usable: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The `usable` rows to leave out, since the model has learnt them."""
    if origin.seen is None or comparison.text_column is None:
        return np.zeros_like(usable)
    is_seen = usable & comparison.texts.were_seen(origin.seen)
    if (is_seen != usable).any() or not usable.any():
        return is_seen
    if comparison.split is not None:  # a run that went on with its parent's data still shows how it went
        return np.zeros_like(usable)
    raise UserError(
        f"The model was trained on every labelled {comparison.task.unit} of {comparison.source}, so they say "
        "nothing of how well it does. Evaluate it on others."
    )


def _label_columns(comparison: Comparison) -> tuple[str, ...]:
    return comparison.label_column, comparison.predicted_column, *comparison.raters


def _seen_texts(comparison: Comparison, positions: Integers, seen: Seen | None) -> int | None:
    if seen is None or comparison.text_column is None:
        return None
    return int(comparison.texts.were_seen(seen)[positions].sum())


def concluded(figures: Figures, comparison: Comparison, doubts: Sequence[str] = ()) -> Figures:
    """With all that the command has noted, and with a methods paragraph if they are for a paper."""
    task: Task = comparison.task
    model = figures.model
    for warning in [*cautions(task, figures), *doubts]:
        warn(warning)
    groups = figures.intervals.groups
    is_sound = (
        figures.n >= FEWEST_ROWS
        and not figures.leakage.seen_texts
        and (groups or FEWEST_GROUPS) >= FEWEST_GROUPS
    )
    methods = methods_paragraph(task, figures) if is_sound and is_for_papers(model, comparison.texts) else ""
    notice = [model.notice] if model and model.notice else []
    notes = notes_so_far()
    return replace(figures, warnings=notice + notes.warnings, notes=notes.guesses, methods=methods)


def cautions(task: Task, figures: Evaluation | ScoreEvaluation) -> list[str]:
    """Warnings in full sentences, from the rest of metrics.json."""
    found, leaks, intervals = [], figures.leakage, figures.intervals
    evaluated = count(figures.n, f"evaluated {task.unit}")
    if figures.n < FEWEST_ROWS:
        found.append(
            f"These figures rest on only {evaluated}, and may be far from the truth. Do not report them."
            + " `evtcefr adapt` cross-validates over all of your ratings."
            * bool(task.ordinal and figures.data.split)
        )
    if figures.data.split == "validation":
        found.append(
            "This is the validation split, which also chose the checkpoint or was watched in training. "
            f"Expect lower agreement on new {task.unit}s."
        )
    if leaks.seen_texts:
        found.append(
            f"Leakage: the model was trained on {leaks.seen_texts:,} of the {evaluated}, which inflates "
            "these figures. Do not report them."
        )
    if leaks.calibration_texts:
        found.append(
            f"Leakage: the model was calibrated on {leaks.calibration_texts:,} of the {evaluated}, which "
            "flatters its sets' coverage and its calibration. The figures on its labels are not affected."
        )
    found += [
        f'Leakage: for {n:,} of the {evaluated}, the same "{column}" occurs in the training data. These '
        f"figures may not hold for a new one. Training with {option('group_column', column)} holds whole "
        "groups out."
        for column, n in leaks.seen_groups.items()
        if n
    ]
    for column, share in leaks.determined_by.items():
        remedy = (
            "This model was trained on none of the evaluated groups, which is the fair test."
            if leaks.seen_groups.get(column) == 0
            else f"Train with {option('group_column', column)}, and evaluate on held-out groups."
        )
        found.append(
            f'"{column}" alone predicts {share:.0%} of the reference labels, so a model can score well by '
            f"recognising it. {remedy}"
        )
    if intervals.ungrouped:
        found.append(
            f'"{intervals.group_column}" is empty for {intervals.ungrouped:,} of the {evaluated}, and '
            "each of those is a group of its own. If they belong together, the intervals are too narrow."
        )
    if intervals.groups is not None and intervals.groups < FEWEST_GROUPS:
        found.append(
            f'"{intervals.group_column}" has only {count(intervals.groups, "group")}. With fewer than '
            f"{FEWEST_GROUPS}, even the widest interval that resampling gives is too narrow. Do not report "
            "it."
        )
    if learnt := figures.rows.trained_on:
        found.append(f"The figures leave out {count(learnt, task.unit)} that the model was trained on.")
    if unclassified := figures.rows.unclassified:
        found.append(f"The figures leave out {count(unclassified, f'unclassified {task.unit}')}.")
    return found
