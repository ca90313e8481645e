"""Find a model and say what it is, without importing torch or reading its weights."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.model_store.hub import download_model
from evtcefr.model_store.ready import ready_model
from evtcefr.model_store.settings import (
    FROM_A_CODEBOOK,
    SETTINGS_FILE,
    WEIGHT_FILES,
    ModelSettings,
    Provenance,
)
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.storage.manifests import Manifest, ModelSummary
from evtcefr.storage.node_cache import local_copy
from evtcefr.tasks import TASKS
from evtcefr.tasks.traits import Trait

_HUB_ID = re.compile(r"[\w][\w.-]*/[\w][\w.-]*")
_PINNED_NAME = re.compile(r"[a-z-]+@\d+")
_SIGNS_OF_A_MODEL = (SETTINGS_FILE, "model", "run.json", "config.json", *WEIGHT_FILES)


@dataclass(frozen=True, kw_only=True)
class ModelInfo(ModelSettings):
    """A model's settings, and where it is."""

    source: str
    """What loads this model again, on any node that can reach it."""
    folder: Location
    published_layout: bool = False

    @property
    def name(self) -> str:
        """The source without the folders above it, so that it can be shown to others."""
        parts = self.source.partition("?")[0].split("/")
        return "/".join(parts[-2:] if parts[-1] == "model" or _HUB_ID.fullmatch(self.source) else parts[-1:])

    @property
    def fingerprint(self) -> str:
        """The same for two models exactly when they hold the same weights, tokenizer and settings."""
        identity = [self.task.name, self.max_tokens, self.threshold, dict(self.digests)]
        identity += [asdict(self.calibration)] if self.calibration else []
        identity += [dict(self.base.files)] if self.base else []
        identity += [self.task.book.as_stored()] if self.task.book else []
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def notice(self) -> str | None:
        """What every summary, report and reply must say about this model."""
        sentences, made = [], self.provenance
        if made.starter_data_only:
            sentences.append(
                "This model was trained only on the bundled starter data, which is model-written and "
                "model-labelled. Check it against labelled texts of your own before you rely on it."
            )
        elif made.model_written_only:
            sentences.append(
                f"This model learnt from model-written, model-labelled {self.task.unit}s. Check it against "
                "a sample that you have labelled before you publish its labels."
            )
        elif made.recipe.get("method") == FROM_A_CODEBOOK:
            sentences.append(
                "This model knows only its codebook's definitions and examples. Check it against a sample "
                "that you have coded before you publish its labels."
            )
        if made.licence:
            sentences.append(f"This model is under {made.licence}.")
        if made.trial:
            sentences.append("This model comes from a trial run that was cut short.")
        return " ".join(sentences) or None

    @property
    def gives_chances(self) -> bool:
        return self.calibration is not None or self.provenance.head_calibrated

    def summary(self) -> ModelSummary:
        return ModelSummary(
            self.task.name,
            self.name,
            self.fingerprint,
            list(self.task.labels),
            self.threshold,
            self.max_tokens,
            asdict(self.calibration) if self.calibration else None,
            self.provenance.starter_data_only,
            self.notice,
            self._encoder(),
            self.task.book.as_stored() if self.task.book else None,
            self.gives_chances,
        )

    @property
    def traits(self) -> tuple[Trait, ...]:
        """What it scores beside the label."""
        try:
            return tuple(Trait(**each) for each in self._config.get("traits", ()))
        except TypeError as error:
            raise UserError(
                f"{self.folder / 'config.json'} is damaged. Copy the model folder again."
            ) from error

    @property
    def trait_names(self) -> list[str]:
        return [trait.name for trait in self.traits]

    @cached_property
    def _config(self) -> dict[str, Any]:
        file = self.folder / "config.json"
        return file.read_json() if file.exists() else {}

    def _encoder(self) -> dict[str, Any] | None:
        config = self._config
        found = {"type": config.get("model_type"), "layers": config.get("num_hidden_layers")}
        if not all(found.values()):
            return None
        adapted = self.provenance.recipe.get("adapted", {})
        return found | {"training": self._training(found["layers"]), "adapted_to": adapted.get("ratings")}

    def _training(self, layers: Any) -> str:
        """What training did to the encoder, as a paper would say it."""
        recipe = self.provenance.recipe
        if self.published_layout:
            return "which was fine-tuned with it"
        if not recipe:
            return ""
        if recipe.get("method") == FROM_A_CODEBOOK:
            examples = f" and its {recipe['examples']:,} example items" if recipe.get("examples") else ""
            return (
                f"which was not fine-tuned; the head was fitted by ridge regression to the codebook{examples}"
            )
        if recipe.get("epochs", 0) <= recipe.get("head_only_epochs", 0):
            return (
                "which was not fine-tuned"
                if "epochs" not in recipe
                else "which its last training left unchanged"
            )
        frozen = recipe.get("frozen_layers", 0)
        part = f"whose upper {layers - frozen} layers were" if frozen else "which was"
        how = f" by a low-rank update (rank {rank})" if (rank := recipe.get("lora_rank")) else ""
        teacher = " on the probabilities of another classifier" if recipe.get("teacher") else ""
        start = f", going on from {name}" if _PINNED_NAME.fullmatch(name := recipe.get("encoder", "")) else ""
        return f"{part} fine-tuned{how}{teacher}{start}"

    def local_folder(self) -> Path:
        return local_copy(self.folder, key=self.fingerprint)

    def fetch_encoder(self) -> None:
        """Download any base encoder now, where its progress is seen, before workers ask for it."""
        if self.base is not None:
            self.base.fetch()


def describe_model(model: PathLike | Location) -> ModelInfo:
    """`model` is a ready model's name, a run folder, a model folder, the URI of either, or a Hub id."""
    folder = locate(model)
    ready = ready_model(model) if isinstance(model, str) and not _holds_a_model(folder) else None
    if ready is not None and ready.is_packaged:
        source, folder = ready.name, locate(ready.location)
    elif ready is not None:
        source, folder = ready.location, download_model(ready.location, WEIGHT_FILES)
    elif folder.exists():
        if (folder / "model" / SETTINGS_FILE).exists():
            folder = folder / "model"
        source = str(folder)
    elif isinstance(model, str) and _HUB_ID.fullmatch(model) and not os.path.isdir(model.split("/")[0]):
        source, folder = model, download_model(model, WEIGHT_FILES)
    else:
        raise UserError(
            f"There is no model at {model}. Name a ready model, which `evtcefr models` lists, a run folder, "
            "a model folder or a Hub id. `evtcefr quickstart` shows both kinds."
        )
    if not folder.is_folder():
        raise UserError(f"{model} is a file. Name the folder that holds the model.")
    if not (folder / SETTINGS_FILE).exists():
        return _published(source, folder)
    return ModelInfo(**vars(ModelSettings.read(folder)), source=source, folder=folder)


def trained_model(name: str) -> ModelInfo | None:
    """The model that `name` stands for, if it is a ready one or evtcefr wrote it, and not a bare encoder."""
    folder = locate(name)
    is_ours = any((each / SETTINGS_FILE).exists() for each in (folder, folder / "model"))
    return describe_model(name) if is_ours or (not _holds_a_model(folder) and ready_model(name)) else None


def model_behind(manifest: Manifest) -> ModelInfo | None:
    """The model that made the labels of `manifest`, if it is still where it was."""
    if manifest.model is not None and manifest.model_source is not None:
        with suppress(UserError, OSError):
            found = describe_model(manifest.model_source)
            return found if found.fingerprint == manifest.model.fingerprint else None
    return None


def _holds_a_model(folder: Location) -> bool:
    """Such a folder wins over a ready model of its name. A folder of essays that is called cefr does not."""
    return folder.is_folder() and any((folder / name).exists() for name in _SIGNS_OF_A_MODEL)


def digests_of(files: Iterable[Location]) -> dict[str, str]:
    return {file.name: file.sha256() for file in files}


def _published(source: str, folder: Location) -> ModelInfo:
    files = {file.name: file for file in folder.children()}
    if "run.json" in files:
        raise UserError(
            f"The run {source} has no model yet. Repeat its train command with {option('resume', True)}."
        )
    config = files["config.json"].read_json() if "config.json" in files else {}
    tasks = [task for task in TASKS.values() if task.published_model == source]
    tasks = tasks or [task for task in TASKS.values() if task.is_published_layout(files, config)]
    weights = next((name for name in WEIGHT_FILES if name in files), None)
    if not tasks or weights is None:
        cards = " or ".join(task.published_model for task in TASKS.values() if task.published_model)
        raise UserError(
            f"{source} is not a model: it has no {SETTINGS_FILE}, and is not laid out like {cards}. "
            "Name the folder that `evtcefr train` wrote."
        )
    deciding = [
        file
        for name, file in files.items()
        if name in (weights, "config.json", "vocab.txt", "vocab.json", "merges.txt")
        or name.startswith("tokenizer")
    ]
    task = tasks[0]
    settings = task, task.max_tokens, task.threshold, digests_of(deciding), Provenance({}, "unknown")
    return ModelInfo(*settings, source=source, folder=folder, published_layout=True)
