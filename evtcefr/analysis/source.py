"""An analysis's input: what `evtcefr label` wrote, or raw texts and the model to label them with."""

from collections.abc import Mapping
from typing import Any

from evtcefr.errors import UserError
from evtcefr.inference.columns import LabelSettings
from evtcefr.inference.precision import check_precision
from evtcefr.labeling.labels_for import Wanted
from evtcefr.labeling.local_model import LocalModel
from evtcefr.labeling.stored import only_set_of_labels
from evtcefr.model_store.model_info import describe_model
from evtcefr.reading import options_for
from evtcefr.tables.frames import Readable, locate_source
from evtcefr.tables.inputs import Input
from evtcefr.tables.rows import Rows
from evtcefr.tasks import TASKS
from evtcefr.tasks.task import Task
from evtcefr.texts.texts import Texts


def texts_to_analyse(
    command: str, source: Readable, options: Mapping[str, Any], task: Task | None, ready: str | None = None
) -> tuple[Texts, Wanted]:
    """This runs no model, so that a command can check its own columns before the slow part.

    Without a `task`, it is the model's or that of the stored labels. `ready` is the model for raw texts.
    """
    reading, labeling = options_for(command, options)
    check_precision(labeling.precision)
    location = locate_source(source)
    model = labeling.model
    if model is not None and not isinstance(model, LocalModel):
        model = LocalModel(describe_model(model), labeling.precision)
    if task is not None and model is not None and model.info.task is not task:
        raise UserError(
            f"{model.info.name} gives {model.info.task.title}, and this command needs {task.title}. "
            "Name another model."
        )
    if task is None and model is not None:
        task = model.info.task
    if task is None:
        names = Rows.at(Input(location, **vars(reading))).schema.names
        task, _ = only_set_of_labels(names, list(TASKS.values()), labeling.prefix, location.name)
    wanted = Wanted(
        model=model,
        ready=ready,
        settings=LabelSettings(prefix=labeling.prefix),
        precision=labeling.precision,
        verbose=labeling.verbose,
    )
    return Texts(location, reading, task), wanted
