"""The ready models: small folders in the package, each named NAME@VERSION, with a model card."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from evtcefr.errors import UserError
from evtcefr.model_store.card import read_card
from evtcefr.storage.locations import locate
from evtcefr.tasks import TASKS


@dataclass(frozen=True)
class NamedModel:
    """What a name stands for. Loading a model needs no more, and so does not wait for its card."""

    name: str
    """With its version, as in ``cefr@1``, where it is one of evtcefr's own."""
    task: str
    location: str
    """Its folder in the package, which holds its card as README.md, or its id on the Hugging Face Hub."""

    @property
    def is_packaged(self) -> bool:
        return "@" in self.name


@dataclass(frozen=True)
class ReadyModel(NamedModel):
    """A model that `evtcefr.load` and ``--model`` take by name. Every field is text for a person to read."""

    purpose: str
    data: str
    licence: str
    agreement: str
    """With people, on texts that it was not trained on."""
    cite: str


def models() -> list[ReadyModel]:
    """The ready models, each in every released version, and then the published checkpoints.

    >>> [model.name for model in evtcefr.models() if model.task == "evt"]
    ['evt@1', 'evt@2', 'evt-fast@1', 'evt-fast@2', 'evt-published']
    """
    return [_described(model) for model in (*_own().values(), *_published().values())]


def ready_model(name: str) -> NamedModel | None:
    """The model of this name, in its latest version unless the name pins one. None if there is none."""
    family, pinned, _ = (name := name.lower()).partition("@")
    versions = [each for each in _own() if each.partition("@")[0] == family]
    if pinned and versions and name not in versions:
        raise UserError(
            f"There is no model {name}. This evtcefr has {', '.join(versions)}; a later one may have more."
        )
    return _own()[name if pinned else versions[-1]] if versions else _published().get(name)


def latest(family: str) -> str:
    """The pinned name of a ready model's latest version, which no folder of the user's is likely to hide."""
    model = ready_model(family)
    assert model is not None, f"the package lacks the ready model {family}"
    return model.name


@cache
def _own() -> dict[str, NamedModel]:
    return {
        folder.name: NamedModel(folder.name, task.name, str(folder))
        for task in TASKS.values()
        for folder in sorted((task.folder / "ready").glob("*@*"), key=_family_and_version)
    }


def _family_and_version(folder: Path) -> tuple[str, int]:
    family, _, version = folder.name.partition("@")
    return family, int(version)


def _published() -> dict[str, NamedModel]:
    return {
        f"{task.name}-published": NamedModel(f"{task.name}-published", task.name, task.published_model)
        for task in TASKS.values()
        if task.published_model
    }


@cache
def _described(model: NamedModel) -> ReadyModel:
    if model.is_packaged:
        card = read_card(locate(model.location))
        assert card is not None, f"the package lacks the card of {model.name}"
        return ReadyModel(**vars(model), **card.data.to_dict())
    return ReadyModel(
        **vars(model),
        purpose="the checkpoint of the published model card, downloaded whole",
        data=TASKS[model.task].published_data,
        licence="as its card states",
        agreement="not measured by evtcefr; see its card",
        cite=f"https://huggingface.co/{model.location}",
    )
