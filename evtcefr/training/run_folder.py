"""What a run keeps where, and whether a folder may be started, resumed or replaced."""

import io
from collections.abc import Collection
from dataclasses import MISSING, dataclass, fields
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.model_store.seen import GROUPS_FILE
from evtcefr.storage.locations import Location
from evtcefr.storage.output import Output, check_apart, refuse_folders
from evtcefr.storage.records import as_json, from_json, optional
from evtcefr.training.events import Worker
from evtcefr.training.recipe import MECHANICS, Recipe, RidgeRecipe
from evtcefr.training.state import Epoch

FORMAT_VERSION = 1

_FILES = (GROUPS_FILE, "recipe.yaml", "splits.csv", "out_of_fold.csv", "run.json")
_ENTRIES = ("model", "evaluation", "checkpoints", "work", "tensorboard", *_FILES)


@dataclass(frozen=True)
class RunData:
    name: str
    fingerprint: str
    rows: dict[str, dict[str, int]]
    """By split and label."""
    wording: int = 1
    """The version of the rule by which the texts were read."""


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    """run.json. The optional fields are written when training ends."""

    format_version: int = FORMAT_VERSION
    status: Literal["started", "trial", "finished"]
    recipe: dict[str, Any]
    data: RunData
    steps: int | None = optional()
    epochs: list[Epoch] | None = optional()
    averaged_epochs: list[int] | None = optional()
    precision: str | None = optional()
    workers: list[Worker] | None = optional()
    restarts: int | None = optional()
    seconds: int | None = optional()


@dataclass(frozen=True)
class RunFolder:
    root: Location

    @property
    def model(self) -> Location:
        return self.root / "model"

    @property
    def checkpoints(self) -> Location:
        return self.root / "checkpoints"

    @property
    def features(self) -> Location:
        """A frozen encoder's. They outlast the run, for the next one in this folder."""
        return self.root / "features"

    @property
    def out_of_fold(self) -> Location:
        return self.root / "out_of_fold.csv"

    @property
    def work(self) -> Location:
        """What driver and workers hand each other. It is deleted when the run has finished."""
        return self.root / "work"

    @property
    def initial_model(self) -> Location:
        return self.work / "initial"

    @property
    def tokens(self) -> Location:
        return self.work / "tokens.arrow"

    @property
    def held_out_texts(self) -> Location:
        return self.work / "held_out.json"

    @property
    def texts_to_read(self) -> Location:
        return self.work / "texts.parquet"

    @property
    def teacher(self) -> Location:
        """A copy of the teacher's folder, since the workers may not see the original."""
        return self.work / "teacher"

    @property
    def teachers_texts(self) -> Location:
        return self.work / "teachers_texts.parquet"

    @property
    def teachers_scores(self) -> Location:
        return self.work / "teachers_scores.npy"

    def read_teachers_scores(self) -> NDArray[np.float32]:
        return np.load(io.BytesIO(self.teachers_scores.read_bytes()))

    def record(self) -> RunRecord | None:
        """``run.json``, or None if the folder holds no run."""
        file = self.root / "run.json"
        if not file.exists():
            return None
        record = file.read_json()
        if not isinstance(record, dict) or not {"format_version", "recipe", "status"} <= record.keys():
            raise UserError(f"{file} is not an evtcefr run's. Name another folder with {option('out')}.")
        if record["format_version"] > FORMAT_VERSION:
            raise UserError(f"{self.root} was written by a later evtcefr. Upgrade evtcefr.")
        return from_json(RunRecord, record, source=file)

    def write_record(self, record: RunRecord) -> None:
        (self.root / "run.json").write_json(as_json(record))

    def output(self, inputs: Collection[Location]) -> Output:
        """A run writes as it goes, to be resumed. Ask `check_free` what it may replace while this is held."""
        check_apart(self.root, [self.root / name for name in _ENTRIES], inputs)
        return Output(self.root, "train", is_folder=True)

    def check_free(self, *, resume: bool, overwrite: bool) -> None:
        """Refuse a folder in which a new run would replace something unasked."""
        if resume and overwrite:
            raise UserError(
                f"{option('resume', True)} and {option('overwrite', True)} contradict each other. Give one "
                "of them."
            )
        refuse_folders(self.root / name for name in _FILES)
        if self.record() is None:
            if taken := [name for name in _ENTRIES if (self.root / name).exists()]:
                raise UserError(
                    f'{self.root} is not a run, but holds "{taken[0]}". Name another folder with '
                    f"{option('out')}."
                )
        elif not (resume or overwrite):
            raise UserError(
                f"{self.root} already holds a run. Go on with it with {option('resume', True)}, replace it "
                f"with {option('overwrite', True)}, or name another folder with {option('out')}."
            )

    def check_same(self, record: RunRecord, recipe: Recipe | RidgeRecipe, data_fingerprint: str) -> None:
        """Refuse to resume `record` as something else."""
        remedy = (
            f"start a new run with another {option('out')}, or replace this one with "
            f"{option('overwrite', True)}."
        )
        now = recipe.as_dict()
        # A setting that is newer than the run had its default there.
        defaults = {field.name: field.default for field in fields(recipe) if field.default is not MISSING}
        changes = [
            f"{key} was {value} and is now {now.get(key)}"
            for key, value in (defaults | record.recipe).items()
            if key not in MECHANICS and value != now.get(key)
        ]
        if changes:
            raise UserError(f"{self.root} has another recipe: {'; '.join(changes)}. Restore it, {remedy}")
        if record.data.fingerprint != data_fingerprint:
            raise UserError(
                f"{self.root} has other data: its texts, labels or splits differ. Give the same data and "
                f"columns, {remedy}"
            )

    def clear(self) -> None:
        """Delete what a run wrote, and nothing else. The record goes last, so this can be repeated."""
        for name in _ENTRIES:
            (self.root / name).remove()
