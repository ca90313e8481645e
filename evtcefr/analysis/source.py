"""An analysis's input: what `evtcefr label` wrote, or raw texts and the model to label them with."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.inference.columns import LabelSettings
from evtcefr.inference.precision import check_precision
from evtcefr.labeling.labels_for import Wanted
from evtcefr.labeling.local_model import LocalModel
from evtcefr.labeling.stored import only_set_of_labels, sets_of_labels
from evtcefr.model_store.model_info import describe_model
from evtcefr.model_store.ready import latest
from evtcefr.reading import options_for
from evtcefr.storage.locations import Location
from evtcefr.storage.manifests import FILE_MANIFEST_SUFFIX, Manifest, manifest_of, read_manifest
from evtcefr.tables.columns import fold
from evtcefr.tables.frames import Readable, locate_source
from evtcefr.tables.inputs import Input
from evtcefr.tables.rows import Rows
from evtcefr.tasks import TASKS, stored_task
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
    if task is not None and model is not None and model.info.task != task:
        raise UserError(
            f"{model.info.name} gives {model.info.task.title}, and this command needs {task.title}. "
            "Name another model."
        )
    if task is None and model is not None:
        task = model.info.task
    if task is None:
        task = _task_of_labels(Input(location, **vars(reading)), labeling.prefix, ready)
    wanted = Wanted(
        model=model,
        ready=ready,
        settings=LabelSettings(prefix=labeling.prefix),
        precision=labeling.precision,
        verbose=labeling.verbose,
    )
    return Texts(location, reading, task), wanted


def _task_of_labels(given: Input, prefix: str | None, ready: str | None) -> Task:
    """The task of the model's labels in an input. Unless they are a codebook's, any `ready` model's."""
    codebooks = codebooks_of(given, prefix)
    built_in = [describe_model(latest(ready)).task] if ready else list(TASKS.values())
    if ready and not codebooks:
        return built_in[0]
    return only_set_of_labels(Rows.at(given).schema.names, [*codebooks, *built_in], prefix, given.name)[0]


def codebooks_of(given: Input, prefix: str | None = None) -> list[Task]:
    """The task of each user's codebook that has labels in an input, or has those with this `prefix`."""
    known = [
        (stored_task(each.model.task, each.model.codebook), each.settings.prefix)
        for each in _manifests_near(given.location)
        if each.model
        and each.model.codebook
        and fold(prefix or each.settings.prefix) == fold(each.settings.prefix)
    ]
    if not known:
        return []
    names = Rows.at(replace(given, unit="item")).schema.names
    tasks: dict[str, Task] = {}
    for task, own_prefix in known:
        if sets_of_labels(names, [task], own_prefix) and tasks.setdefault(own_prefix, task) != task:
            raise UserError(
                f'The labels in {given.name} could be of several versions of the codebook "{task.name}". '
                f"Name their model with {option('model')}."
            )
    return list(dict.fromkeys(tasks.values()))


def _manifests_near(location: Location) -> list[Manifest]:
    """Its own. A table that was saved under another name has left that beside the original."""
    if (own := manifest_of(location)) is not None:
        return [own]
    found = []
    if location.is_local and location.is_file():
        for file in location.parent.children():
            with suppress(UserError):  # another file's trouble
                if file.name.endswith(FILE_MANIFEST_SUFFIX) and (manifest := read_manifest(file)):
                    found.append(manifest)
    return found
