"""Each draft item's subscale, the construct that it is meant for, and how well it fits that."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from evtcefr.analysis.coverage.result import AMBIGUOUS, OFF_TARGET, ON_TARGET
from evtcefr.analysis.coverage.scales import Claim, claim_of
from evtcefr.front_end import option
from evtcefr.labeling.labelled import Labelled
from evtcefr.metrics.confusion import Integers
from evtcefr.model_store.calibration import shortfalls
from evtcefr.notes import note, warn
from evtcefr.reports.wording import count
from evtcefr.tasks.labels import MISSING
from evtcefr.tasks.task import Task


def intended_constructs(labelled: Labelled, stated: Integers, scales: Sequence[tuple[str, str]]) -> Integers:
    """The `stated` one, else what the subscale's name claims, else the subscale's commonest.

    `scales` has each row's instrument and subscale. A row with no subscale's name may stay `MISSING`.
    """
    task = labelled.task
    labels = labelled.final()
    gaps = _gaps(labelled)
    intended = stated.copy()
    members = defaultdict(list)
    for row, scale in enumerate(scales):
        members[scale].append(row)
    for (_, name), rows in members.items():
        known = [stated[row] for row in rows if stated[row] != MISSING]
        found = [labels[row] for row in rows if labels[row] != MISSING]
        lacking = [row for row in rows if stated[row] == MISSING]
        if not (name and lacking and found):
            continue
        claim = [task.labels.index(label) for label in _claimed(task, name)]
        if not claim:
            counts = np.bincount(known or found)
            claim = np.flatnonzero(counts == counts.max()).tolist()
            note(
                f'The name "{name}" claims no {task.label_noun}, so its items are held against their '
                f"commonest: {' or '.join(task.name_of(task.labels[each]) for each in claim)}."
            )
        # A name such as "Task value" claims several constructs, and any of them will do.
        intended[lacking] = np.array(claim)[gaps[np.ix_(lacking, claim)].argmin(axis=1)]
    if without := int(((intended == MISSING) & (labels != MISSING)).sum()):
        warn(
            f"No subscale or intended {task.label_noun} is given for {count(without, 'item')}, so the "
            "model's label stands in for it, and none of those can be found off target."
        )
    if outside := sum(task.labels[each] == task.other_label for each in intended if each != MISSING):
        warn(
            f"The model does not know what {count(outside, 'item')} should measure, since that is none of "
            f"its {task.label_noun}s. To check their fit, give {option('model')} a codebook of your own."
        )
    return intended


@dataclass(frozen=True)
class Fit:
    verdict: str
    rival: int
    """The label that competes most with the intended one."""
    margin: float
    """The intended label's lead over the rival, in logits, which still differ where scores are all near 1."""

    @classmethod
    def of_rows(cls, labelled: Labelled, intended: Integers) -> dict[int, Self]:
        """By row, for those that have a label."""
        task = labelled.task
        labels = labelled.final()
        gaps = _gaps(labelled)
        is_close = labelled.close_calls(labelled.threshold)
        outputs = [task.labels.index(output) for output in task.outputs]
        fits = {}
        for row in np.flatnonzero(labels != MISSING).tolist():
            if labels[row] != intended[row]:
                # Of an item on something else, the model can say only that it resembles a construct.
                is_outside = task.labels[intended[row]] == task.other_label
                verdict = AMBIGUOUS if is_outside else OFF_TARGET
                rival = int(labels[row])
            else:
                verdict = AMBIGUOUS if is_close[row] else ON_TARGET
                # A label without a score is only a threshold, so it is a rival only where it comes close.
                others = range(len(task.labels)) if is_close[row] else outputs
                rival = min((each for each in others if each != intended[row]), key=gaps[row].__getitem__)
            fits[row] = cls(verdict, rival, float(gaps[row, rival] - gaps[row, intended[row]]))
        return fits


def _claimed(task: Task, name: str) -> Claim:
    """A subscale claims a label of a user's codebook only by having its name. Scale 2 is not the label 2."""
    if task.book is None:
        return claim_of(name)
    label = task.label_named(name) if any(map(str.isalpha, name)) else None
    return (label,) if label else ()


def _gaps(labelled: Labelled) -> np.ndarray:
    """(rows, labels): how far each label's logit lies below the best one's. 0 for a row with no scores."""
    return np.nan_to_num(shortfalls(labelled.task, labelled.own_probabilities, labelled.threshold))
