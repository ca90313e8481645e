"""evtcefr.json, the file that makes a folder a model. docs/formats.md describes it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from evtcefr.errors import UserError
from evtcefr.model_store.calibration import Calibration
from evtcefr.model_store.hub import BaseEncoder
from evtcefr.storage.locations import Location
from evtcefr.tasks import stored_task
from evtcefr.tasks.task import Task
from evtcefr.versions import library_versions

FORMAT_VERSION = 3
SETTINGS_FILE = "evtcefr.json"
WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
UPDATE_FILE = "update.safetensors"
FROM_A_CODEBOOK = "codebook"
"""The "method" in the recipe of a model that knows only a codebook's definitions and examples."""

_MOST_TOKENS = 1 << 20
_KINDS: dict[str, Any] = {
    "task": str,
    "labels": list,
    "max_tokens": int,
    "threshold": float | int | None,
    "files": dict,
    "recipe": dict,
    "data": dict,
    "trial": bool,
    "licence": str | None,
}


@dataclass(frozen=True)
class Provenance:
    """Where a model comes from."""

    recipe: Mapping[str, Any]
    data_fingerprint: str
    starter_data_only: bool = False
    trial: bool = False
    model_written_only: bool = False
    """Whether all that it was trained on is model-written, as the starter data is."""
    licence: str | None = None
    """The terms that it has from its training data, and whose data that is."""
    head_calibrated: bool = False
    """Whether the scale of its head was fitted to held-out texts, so that its own outputs are chances."""

    @classmethod
    def inheriting(
        cls,
        sources: Sequence["Provenance"],
        recipe: Mapping[str, Any],
        data_fingerprint: str,
        *,
        is_starter: bool,
        licence: str | None = None,
    ) -> Self:
        """Of a model that learns from `sources` and from new data, which the other arguments describe."""
        licences = dict.fromkeys(filter(None, [*(each.licence for each in sources), licence]))
        return cls(
            recipe,
            data_fingerprint,
            starter_data_only=is_starter and all(each.starter_data_only for each in sources),
            model_written_only=is_starter and all(each.model_written_only for each in sources),
            licence=", and ".join(licences) or None,
        )


@dataclass(frozen=True)
class ModelSettings:
    """It is read without pydantic, which a bare GPU machine lacks."""

    task: Task
    max_tokens: int
    threshold: float | None
    digests: Mapping[str, str]
    """The SHA-256 of each file that decides a prediction."""
    provenance: Provenance
    calibration: Calibration | None = None
    base: BaseEncoder | None = None
    """The encoder that the folder's weights are an update to, if they are not whole."""

    @classmethod
    def read(cls, folder: Location) -> Self:
        file = folder / SETTINGS_FILE
        stored = file.read_json()
        try:
            if stored["format_version"] > FORMAT_VERSION:
                raise UserError(
                    f"{folder} has format version {stored['format_version']}, and this evtcefr reads up to "
                    f"{FORMAT_VERSION}. Upgrade evtcefr."
                )
            for key, kinds in _KINDS.items():
                if not isinstance(stored.get(key), kinds):
                    raise ValueError(f"{key} cannot be {json.dumps(stored.get(key))[:40]}")
            if not 8 <= stored["max_tokens"] <= _MOST_TOKENS:
                raise ValueError(f"max_tokens must be from 8 to {_MOST_TOKENS:,}")
            task = stored_task(stored["task"], stored.get("codebook"))
            data = stored["data"]
            if tuple(stored["labels"]) != task.labels:
                raise ValueError(f"the labels must be {', '.join(task.labels)}")
            task.check_threshold(stored["threshold"])
            provenance = Provenance(
                stored["recipe"],
                data["fingerprint"],
                data["starter_only"],
                stored["trial"],
                data.get("model_written_only", data["starter_only"]),
                stored.get("licence"),
                bool(stored.get("head_calibrated")),
            )
            calibration = Calibration(**stored["calibration"]) if stored.get("calibration") else None
            if not stored["files"].keys() & {*WEIGHT_FILES, UPDATE_FILE}:
                raise ValueError("files names no weights")
            base = BaseEncoder(**stored["base"]) if stored.get("base") else None
            files = dict(stored["files"])
            return cls(task, stored["max_tokens"], stored["threshold"], files, provenance, calibration, base)
        except (KeyError, TypeError, ValueError) as error:
            raise UserError(f"{file} is damaged ({error}). Copy the model folder again.") from error

    def write(self, folder: Location) -> None:
        made, book = self.provenance, self.task.book
        (folder / SETTINGS_FILE).write_json(
            {
                "format_version": FORMAT_VERSION,
                "task": self.task.name,
                "labels": self.task.labels,
                **({"codebook": book.as_stored()} if book else {}),
                "max_tokens": self.max_tokens,
                "threshold": self.threshold,
                "calibration": self.calibration and vars(self.calibration),
                "head_calibrated": made.head_calibrated,
                "base": self.base and vars(self.base),
                "files": self.digests,
                "recipe": made.recipe,
                "data": {
                    "fingerprint": made.data_fingerprint,
                    "starter_only": made.starter_data_only,
                    "model_written_only": made.model_written_only or made.starter_data_only,
                },
                "licence": made.licence,
                "trial": made.trial,
                "versions": library_versions(),
            }
        )
