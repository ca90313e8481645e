"""What to serve and how: the options of ``evtcefr serve``, and the ``args`` of ``jobs/serve.yaml``."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from evtcefr.errors import UserError
from evtcefr.inference.precision import check_precision

INGRESS = "ingress"
# With no underscore, a misspelt setting cannot pass for a model's name.
_NAME = re.compile(r"[a-z][a-z0-9-]{0,39}")
_TAKEN_NAMES = ("models", "open", INGRESS)
NAME_RULE = (
    "A model's name has up to 40 small letters, digits and hyphens, begins with a letter, and is none of "
    f"{', '.join(_TAKEN_NAMES)}."
)


def is_model_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None and name not in _TAKEN_NAMES


@dataclass(frozen=True)
class ModelSettings:
    """One model's deployment."""

    model: str
    precision: str = "auto"
    min_replicas: int = 1
    max_replicas: int = 2
    cpus: float = 0.25
    """What a replica reserves. From 1 up it runs that many threads; below, it shares its node's cores."""
    gpus: float | None = None
    """What a replica reserves. Unset: a quarter of a GPU if the cluster has or can get one."""
    batch_tokens: int | None = None
    """The token budget of a batch. Unset: one that suits the device."""
    max_queued: int = 256
    """How many unanswered requests the model holds before it answers 429."""
    target_load: float = 0.8
    """Batches in flight for each replica, on average, above which replicas are added."""
    upscale_delay_s: float = 10
    downscale_delay_s: float = 300

    def __post_init__(self) -> None:
        check_precision(self.precision)
        for name in ("max_replicas", "batch_tokens", "max_queued", "target_load"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise UserError(f"{name} must be more than 0, and is {value}.")
        for name in ("min_replicas", "cpus", "gpus", "upscale_delay_s", "downscale_delay_s"):
            if (value := getattr(self, name)) is not None and not value >= 0:
                raise UserError(f"{name} must be 0 or more, and is {value}.")
        if self.min_replicas > self.max_replicas:
            raise UserError(
                f"min_replicas ({self.min_replicas}) is more than max_replicas ({self.max_replicas}). "
                "Lower the first or raise the second."
            )
        if self.gpus and self.precision == "int8":
            raise UserError("int8 runs on CPUs. Leave it out, or set gpus to 0.")
        if self.gpus is not None and self.gpus > 1:
            raise UserError(f"A replica uses at most one GPU, not {self.gpus}. Raise max_replicas instead.")


@dataclass(frozen=True)
class IngressSettings:
    """The deployment that takes the requests."""

    replicas: int = 1
    """One runs on the head node. Several each take a node of their own, so that any one may be lost."""

    def __post_init__(self) -> None:
        if self.replicas < 1:
            raise UserError(f"{INGRESS}.replicas must be more than 0, and is {self.replicas}.")


@dataclass(frozen=True)
class ServeSettings:
    """The whole application. The key is no setting: it comes from the environment alone."""

    models: Mapping[str, ModelSettings]
    """By the name that each has in its routes, as in /v1/NAME."""
    open: bool = False
    """Whether to answer other hosts although no key is set."""
    cors_origins: tuple[str, ...] = ()
    ingress: IngressSettings = field(default_factory=IngressSettings)

    def __post_init__(self) -> None:
        if not self.models:
            raise UserError("There is no model to serve. Name one in the YAML's args, as in `evt: evt@2`.")
        for origin in self.cors_origins:
            scheme, _, host = origin.partition("://")
            if origin != "*" and not (scheme and host and "/" not in host):
                raise UserError(
                    f'"{origin}" is not an origin. Give scheme, host and port alone, with no "/" after them, '
                    "as in https://survey.example.org."
                )

    @classmethod
    def from_args(cls, args: Mapping[str, Any]) -> Self:
        """Read a Serve config's ``args``, where a model's name holds its settings or just its source."""
        own = [each.name for each in fields(cls) if each.name != "models"]
        models = {}
        for name, entry in args.items():
            if name in own or entry is None:
                continue
            if not is_model_name(str(name)):
                raise UserError(
                    f'args has no setting "{name}". Its settings are {", ".join(own)}, and the models by '
                    f"name. {NAME_RULE}"
                )
            models[name] = entry if isinstance(entry, Mapping) else {"model": entry}
            _refuse_unknown(models[name], ModelSettings, where=name)
        if isinstance(args.get(INGRESS), Mapping):
            _refuse_unknown(args[INGRESS], IngressSettings, where=INGRESS)
        try:
            given = {name: args[name] for name in own if name in args}
            return TypeAdapter(cls).validate_python({"models": models, **given})
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(str(part) for part in first["loc"] if part != "models")
            raise UserError(f"{place}: {first['msg']}.") from None


def _refuse_unknown(given: Mapping[str, Any], settings: type, *, where: str) -> None:
    known = [each.name for each in fields(settings)]
    for name in given:
        if name not in known:
            raise UserError(f'{where} has no setting "{name}". Its settings are: {", ".join(known)}.')
