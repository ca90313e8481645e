"""A recipe: every setting that shapes a trained model. Each is described in docs/training.md."""

import dataclasses
import difflib
import os
from collections.abc import Iterable, Mapping
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import yaml
from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
)
from pydantic.dataclasses import dataclass

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.reading import Precision
from evtcefr.storage.locations import PathLike, locate
from evtcefr.tasks import TASKS, codebook, stored_task, task_named
from evtcefr.tasks.task import Task

if TYPE_CHECKING:
    from evtcefr.tasks.network import Loss

FORMAT_VERSION = 1

# These change how an update is computed, never what it is, so a resumed run may change them.
MECHANICS = (
    "micro_batch_size",
    "micro_batch_tokens",
    "gradient_checkpointing",
    "zero_stage",
    "checkpoint_steps",
)

# Release 0.1.0 wrote these into every recipe that it stored.
_RETIRED = ("regression_head", "repeated_rows")

Share = Annotated[float, Field(ge=0, lt=1)]
# On the command line, a list is written with commas.
_LIST = BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value or [])
T = TypeVar("T")


class _Stored:
    def its_task(self: Any) -> Task:
        return task_named(self.task)

    def as_dict(self: Any) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **dataclasses.asdict(self)}

    def without_paths(self: Any) -> Any:
        """For a model's folder, which is passed on: a local model is called by its folder's name alone."""
        models = {key: getattr(self, key, None) for key in ("encoder", "teacher")}
        names = {key: Path(each).name for key, each in models.items() if each and Path(each).is_absolute()}
        return dataclasses.replace(self, **names)

    def as_yaml(self) -> str:
        return yaml.safe_dump(self.as_dict(), sort_keys=False, allow_unicode=True)


@dataclass(frozen=True, kw_only=True, config=ConfigDict(allow_inf_nan=False))
class Recipe(_Stored):
    """Fine-tuning, by gradient descent."""

    task: str
    encoder: str
    max_tokens: Annotated[int, Field(ge=8)]
    dropout: Share | None = None
    layers: PositiveInt | None = None
    teacher: str | None = None
    soft_labels: str | None = None
    temperature: Annotated[float, Field(gt=0)] = 2.0

    validation_share: Annotated[float, Field(gt=0, lt=1)]
    test_share: Share = 0.0
    max_per_label: PositiveInt | None = None
    drop_fragments: bool = False
    decoy_share: Annotated[float, Field(ge=0, le=1)] = 0.0

    epochs: PositiveInt
    batch_size: PositiveInt
    learning_rate: Annotated[float, Field(gt=0)]
    weight_decay: NonNegativeFloat = 0.0
    warmup_share: Share = 0.0
    layer_decay: Annotated[float, Field(gt=0, le=1)] = 1.0
    max_grad_norm: NonNegativeFloat = 1.0
    head_only_epochs: NonNegativeInt = 0
    frozen_layers: NonNegativeInt = 0
    lora_rank: NonNegativeInt = 0
    fgm_epsilon: NonNegativeFloat = 0.0
    class_weights: bool = False
    loss: dict[str, float] = dataclasses.field(default_factory=dict)
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 42
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"

    monitor: Literal["kappa", "qwk", "accuracy", "macro_f1"] = "kappa"
    patience: PositiveInt | None = None
    average_best: NonNegativeInt = 0

    micro_batch_size: PositiveInt | None = None
    micro_batch_tokens: PositiveInt = 4096
    gradient_checkpointing: bool = False
    zero_stage: Annotated[int, Field(ge=0, le=2)] | None = None
    checkpoint_steps: PositiveInt = 200

    def __post_init__(self) -> None:
        if self.validation_share + self.test_share >= 1:
            raise ValueError("validation_share and test_share leave nothing to train on")
        if self.teacher and self.soft_labels:
            raise ValueError("a model learns from a teacher or from soft_labels, and not from both")
        if self.monitor == "qwk" and self._has_no_order():
            raise ValueError("monitor cannot be qwk, since these labels have no order")

    def _has_no_order(self) -> bool:
        return not self.its_task().ordinal

    def loss_function(self) -> "Loss":
        return _checked(self.its_task().network_type().loss_type, self.loss, prefix="loss.")


@dataclass(frozen=True, kw_only=True, config=ConfigDict(allow_inf_nan=False))
class CodebookRecipe(Recipe):
    """Fine-tuning on a user's own labels."""

    frozen_layers: NonNegativeInt | None = None  # type: ignore[assignment]
    """Training fills this in with the lower half, whose states the head reads too."""
    name: str | None = None
    order: str | list[str | float] | None = "auto"
    codebook: dict[str, Any] | None = None
    """Training fills this in, from the model that it starts from or else from the data."""

    def its_task(self) -> Task:
        return stored_task(self.task, self.codebook)

    def _has_no_order(self) -> bool:
        return False  # that is known, and checked, only once the data is read

    def loss_function(self) -> "Loss":
        from evtcefr.tasks.codebook.loss import CodebookLoss

        book = self.its_task().book if self.codebook else None
        levels = len(book.constructs) if book and book.ordered else 0
        return _checked(CodebookLoss, self.loss | {"levels": levels}, prefix="loss.")


@dataclass(frozen=True, kw_only=True, config=ConfigDict(allow_inf_nan=False, extra="forbid"))
class CorpusSettings:
    weight: PositiveFloat = 1.0
    rater_columns: Annotated[list[str], _LIST] = dataclasses.field(default_factory=list)
    a1_and_c2: Annotated[list[float], _LIST] = dataclasses.field(default_factory=list)
    max_rows: PositiveInt | None = None

    def __post_init__(self) -> None:
        if self.a1_and_c2 and not len(self.a1_and_c2) == len(set(self.a1_and_c2)) == 2:
            raise ValueError("a1_and_c2 takes the two scores that mean A1 and C2")


@dataclass(frozen=True, kw_only=True, config=ConfigDict(allow_inf_nan=False))
class RidgeRecipe(_Stored):
    """A frozen encoder, under a head that is fitted in closed form."""

    method: Literal["ridge"]
    task: Literal["cefr"]
    encoder: str
    max_tokens: Annotated[int, Field(ge=8)] = 512
    layers: PositiveInt | None = None
    pooled_layers: PositiveInt = 3
    precision: Precision = "auto"

    corpora: dict[str, CorpusSettings] = dataclasses.field(default_factory=dict)
    traits: Annotated[list[str], _LIST] = dataclasses.field(default_factory=list)
    licence: str | None = None

    vocabulary_weight: NonNegativeFloat = 0.4
    spread: PositiveFloat = 1.0
    coverage: Annotated[float, Field(ge=0.5, le=0.95)] = 0.8
    decoys: NonNegativeInt = 0
    padding_limit: PositiveFloat = 0.65
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 42


def bundled_recipes() -> dict[str, Path]:
    folders = [*(task.folder for task in TASKS.values()), codebook.FOLDER]
    files = (file for folder in folders for file in (folder / "recipes").glob("*.yaml"))
    return {file.stem: file for file in sorted(files, key=lambda file: file.stem)}


def load_recipe(name: PathLike, settings: Mapping[str, Any] | None = None) -> Recipe | RidgeRecipe:
    """A bundled recipe or a YAML file, with `settings` such as ``{"loss.margin": 0}`` laid over it."""
    values = _read(os.fspath(name), inherited_by=())
    for key, value in (settings or {}).items():
        section, *inner = key.split(".")
        values = _merge(values, {section: reduce(lambda held, name: {name: held}, reversed(inner), value)})
    if "method" in values:
        return _checked(RidgeRecipe, values)
    if values.get("task") == "codebook":
        (own := _checked(CodebookRecipe, values)).loss_function()  # which checks the loss's settings
        return own
    recipe = _checked(Recipe, values)
    loss: Any = recipe.loss_function()
    return dataclasses.replace(recipe, task=task_named(recipe.task).name, loss=dataclasses.asdict(loss))


def parse_settings(assignments: Iterable[str]) -> dict[str, str | None]:
    """``KEY=VALUE`` arguments. The values stay text, for the recipe to read as each setting's type."""
    settings: dict[str, str | None] = {}
    for assignment in assignments:
        key, equals, value = map(str.strip, assignment.partition("="))
        if not (key and equals):
            raise UserError(f'--set takes KEY=VALUE, such as --set epochs=3, and not "{assignment}".')
        parsed = None if value.lower() in ("null", "none") else value
        if settings.setdefault(key, parsed) != parsed:
            raise UserError(f"--set gives {key} two values. Give it once.")
    return settings


def without_retired_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A stored recipe's values, as far as they are still settings."""
    return {key: value for key, value in stored.items() if key not in _RETIRED}


def _read(name: str, inherited_by: tuple[str, ...]) -> dict[str, Any]:
    file = locate(bundled_recipes().get(name.lower(), name))
    if str(file) in inherited_by:
        raise UserError(f"The recipe {name} is its own base. Name another, such as one of the bundled ones.")
    if not file.exists() or file.is_folder():
        raise UserError(
            f'There is no recipe "{name}". Name a YAML file, or one of {", ".join(bundled_recipes())}.'
        )
    try:
        values = yaml.safe_load(file.read_bytes())
    except yaml.YAMLError as error:
        raise UserError(f"{name} is not valid YAML: {error}") from error
    if not isinstance(values, dict):
        raise UserError(f'{name} is not a recipe. It should hold lines such as "base: evt" and "epochs: 3".')
    if values.pop("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise UserError(f"{name} has a format version that this evtcefr does not know. Upgrade evtcefr.")
    if values.get("regression_head"):
        raise UserError(
            f"{name} asks for regression_head, a fit that `evtcefr adapt RATINGS --model MODEL` now makes. "
            "With epochs: 0, adapt the recipe's encoder. Else delete the line regression_head, train or "
            f"{option('resume', True)}, and adapt the result."
        )
    values = without_retired_settings(values)
    if "base" not in values:
        return values
    base = str(values.pop("base"))
    beside = file.parent / base
    base = base if base.lower() in bundled_recipes() or not beside.exists() else str(beside)
    return _merge(_read(base, (*inherited_by, str(file))), values)


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**base, **changes}
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merge(base[key], value)
    return merged


def _checked(kind: type[T], values: Mapping[str, Any], *, prefix: str = "") -> T:
    known = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    for key in values:
        if key not in known:
            hint = "".join(
                f" Did you mean {prefix}{near}?" for near in difflib.get_close_matches(str(key), known, 1)
            )
            names = ", ".join(prefix + name for name in known)
            raise UserError(f'The recipe has no setting "{prefix}{key}".{hint} The settings are: {names}.')
    try:
        return TypeAdapter(kind).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        key, cause = prefix + ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        if first["type"] == "missing":
            raise UserError(
                f'The recipe lacks {key}. Give it, or begin with a line such as "base: evt".'
            ) from error
        subject = (
            f"{key} cannot be {first['input']}"
            if first["loc"]
            else f"{prefix[:-1] or 'settings'} will not do"
        )
        raise UserError(f"The recipe's {subject}: {cause[0].lower()}{cause[1:]}.") from error
