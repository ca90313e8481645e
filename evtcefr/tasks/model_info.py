"""Find a model and say what it is, without importing torch or reading its weights."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from evtcefr.errors import UserError
from evtcefr.tables.node_cache import local_copy
from evtcefr.tables.storage import Location, PathLike, locate
from evtcefr.tasks import TASKS, task_named
from evtcefr.tasks.calibration import Calibration
from evtcefr.tasks.task import Task

FORMAT_VERSION = 1
SETTINGS_FILE = "evtcefr.json"
WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")

_HUB_ID = re.compile(r"[\w][\w.-]*/[\w][\w.-]*")
_HUB_FILES = ["*.json", "vocab.txt", "merges.txt", "*.model", "*_hashes.parquet"]


@dataclass(frozen=True)
class ModelInfo:
    task: Task
    source: str
    """What loads this model again, on any node that can reach it."""
    folder: Location
    max_tokens: int
    threshold: float | None
    digests: Mapping[str, str]
    """The SHA-256 of each file that decides a prediction."""
    published_layout: bool = False
    starter_data_only: bool = False
    trial: bool = False
    calibration: Calibration | None = None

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
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def notice(self) -> str | None:
        """What every summary, report and reply must say about this model."""
        sentences = []
        if self.starter_data_only:
            sentences.append(
                "This model was trained only on the bundled starter data, which is model-written and "
                "model-labelled. Check it against labelled texts of your own before you rely on it."
            )
        if self.trial:
            sentences.append("This model comes from a trial run that --max-steps cut short.")
        return " ".join(sentences) or None

    def summary(self) -> dict[str, Any]:
        return {
            "task": self.task.name,
            "name": self.name,
            "fingerprint": self.fingerprint,
            "labels": list(self.task.labels),
            "threshold": self.threshold,
            "max_tokens": self.max_tokens,
            "calibration": asdict(self.calibration) if self.calibration else None,
            "starter_data_only": self.starter_data_only,
            "notice": self.notice,
        }

    def local_folder(self) -> Path:
        return local_copy(self.folder, key=self.fingerprint)


def describe_model(model: PathLike | Location) -> ModelInfo:
    """`model` is a run folder, a model folder, the URI of either, or a Hub id."""
    folder = locate(model)
    if folder.exists():
        if (folder / "model" / SETTINGS_FILE).exists():
            folder = folder / "model"
        source = str(folder)
    elif isinstance(model, str) and _HUB_ID.fullmatch(model) and not os.path.isdir(model.split("/")[0]):
        source, folder = model, _download(model)
    else:
        raise UserError(
            f"There is no model at {model}. Name a run folder, a model folder or a Hub id; "
            "`evtcefr quickstart` trains two small models."
        )
    if not folder.is_folder():
        raise UserError(f"{model} is a file. Name the folder that holds the model.")
    return _ours(source, folder) if (folder / SETTINGS_FILE).exists() else _published(source, folder)


def digests_of(files: Iterable[Location]) -> dict[str, str]:
    digests = {}
    for file in files:
        with file.fs.open_input_stream(file.path, compression=None) as stream:
            digests[file.name] = hashlib.file_digest(stream, "sha256").hexdigest()
    return digests


def _ours(source: str, folder: Location) -> ModelInfo:
    file = folder / SETTINGS_FILE
    settings = file.read_json()
    try:
        if settings["format_version"] > FORMAT_VERSION:
            raise UserError(
                f"{source} has format version {settings['format_version']}, and this evtcefr reads up to "
                f"{FORMAT_VERSION}. Upgrade evtcefr."
            )
        task = task_named(settings["task"])
        if tuple(settings["labels"]) != task.labels:
            raise ValueError(f"the labels must be {', '.join(task.labels)}")
        task.check_threshold(settings["threshold"])
        return ModelInfo(
            task=task,
            source=source,
            folder=folder,
            max_tokens=int(settings["max_tokens"]),
            threshold=settings["threshold"],
            digests=dict(settings["files"]),
            starter_data_only=settings["data"]["starter_only"],
            trial=settings["trial"],
            calibration=Calibration.of(settings),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{file} is damaged ({error!r}). Copy the model folder again.") from error


def _published(source: str, folder: Location) -> ModelInfo:
    files = {file.name: file for file in folder.children()}
    if "run.json" in files:
        raise UserError(f"The run {source} has no model yet. Repeat its train command with --resume.")
    config = files["config.json"].read_json() if "config.json" in files else {}
    tasks = [task for task in TASKS.values() if task.published_model == source]
    tasks = tasks or [task for task in TASKS.values() if task.is_published_layout(files, config)]
    weights = next((name for name in WEIGHT_FILES if name in files), None)
    if not tasks or weights is None:
        cards = " or ".join(task.published_model for task in TASKS.values())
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
    return ModelInfo(
        task, source, folder, task.max_tokens, task.threshold, digests_of(deciding), published_layout=True
    )


def _download(hub_id: str) -> Location:
    from huggingface_hub import errors, snapshot_download

    try:
        # A repository often holds the same weights twice, so the second kind is fetched only if need be.
        for weights in WEIGHT_FILES:
            folder = locate(snapshot_download(hub_id, allow_patterns=[*_HUB_FILES, weights]))
            if (folder / weights).exists():
                break
    except (OSError, errors.HFValidationError) as error:
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        cause = "could not be reached" if response is None else f"refused it (HTTP {response.status_code})"
        raise UserError(
            f"{hub_id} is not a folder here, and the Hugging Face Hub {cause}. Check the name; for a private "
            "or gated model, set HF_TOKEN. Or download the repository elsewhere and name its folder."
        ) from error
    return folder
