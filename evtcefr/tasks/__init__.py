"""The classifiers, a folder each."""

from evtcefr.errors import UserError
from evtcefr.tasks.cefr import CEFR
from evtcefr.tasks.evt import EVT
from evtcefr.tasks.task import Task

TASKS: dict[str, Task] = {task.name: task for task in (EVT, CEFR)}


def task_named(name: str) -> Task:
    if name.lower() not in TASKS:
        raise UserError(f'There is no task "{name}". The tasks are {" and ".join(TASKS)}.')
    return TASKS[name.lower()]
