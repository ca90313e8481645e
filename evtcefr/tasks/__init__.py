"""The classifiers, a folder each."""

from collections.abc import Mapping
from typing import Any

from evtcefr.errors import UserError
from evtcefr.tasks.cefr import CEFR
from evtcefr.tasks.codebook import CodebookTask
from evtcefr.tasks.codebook.book import Codebook
from evtcefr.tasks.evt import EVT
from evtcefr.tasks.task import Task

TASKS: dict[str, Task] = {task.name: task for task in (EVT, CEFR)}
"""Those whose labels are in the package. A model of a user's codebook brings its own."""


def task_named(name: str) -> Task:
    if name.lower() not in TASKS:
        raise UserError(f'There is no task "{name}". The tasks are {" and ".join(TASKS)}.')
    return TASKS[name.lower()]


def stored_task(name: str, codebook: Mapping[str, Any] | None) -> Task:
    """The task of a model folder, a `ModelSummary` or a recipe, which store its name and any codebook."""
    if codebook is None:
        return task_named(name)
    try:
        return CodebookTask(Codebook.of_stored(codebook))
    except (KeyError, TypeError) as error:
        raise UserError(
            f'The stored codebook "{name}" is damaged ({error}). Restore it from a copy.'
        ) from error
