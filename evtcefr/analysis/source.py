"""An analysis's input: what `evtcefr label` wrote, or raw texts and the model to label them with."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

from evtcefr.analysis.findings import PlaceForLabels
from evtcefr.analysis.labelled import Labelled
from evtcefr.cluster import in_ray_job
from evtcefr.errors import UserError
from evtcefr.inference.columns import LabelSettings, free_prefix
from evtcefr.inference.precision import Precision
from evtcefr.labeling.command import label_input
from evtcefr.labeling.pool import PoolSettings
from evtcefr.model_store.model_info import ModelInfo, describe_model
from evtcefr.model_store.ready import latest
from evtcefr.storage.locations import Location, PathLike
from evtcefr.storage.manifests import FOLDER_MANIFEST, Manifest, manifest_of
from evtcefr.tables.columns import fold, listed
from evtcefr.tables.frames import Readable, locate_source
from evtcefr.tables.inputs import Input, Layout
from evtcefr.tables.rows import Rows
from evtcefr.tasks import TASKS
from evtcefr.tasks.task import Task

log = logging.getLogger(__name__)


class Reading(Layout, total=False):
    """The options with which every analysis reads its input.

    Attributes:
        model: Label the input first, unless this model has done so. Raw texts get a ready model by default.
        prefix: Which labels to read, if the input has those of several models.
        text_column, stem_column, sheet, precision, verbose: As for `label`.
    """

    model: PathLike | Location | None
    text_column: str | None
    stem_column: str | None
    sheet: str | None
    prefix: str | None
    precision: Precision
    verbose: bool


@dataclass(frozen=True)
class Source:
    """Opening it runs no model, so a command can check its own columns before the slow part."""

    given: Input
    task: Task | None
    """The task that the analysis is for; None if it is for any."""
    ready: str | None
    """The ready model for raw texts, if no model is named."""
    model: PathLike | Location | None = None
    prefix: str | None = None
    precision: Precision = "auto"
    verbose: bool = False

    @classmethod
    def at(
        cls,
        source: Readable,
        task: Task | None,
        ready: str | None = None,
        **reading: Unpack[Reading],
    ) -> "Source":
        options: dict[str, Any] = dict(reading)
        own = {
            name: options.pop(name) for name in ("model", "prefix", "precision", "verbose") if name in options
        }
        opened = cls(Input(locate_source(source), **options), task, ready, **own)
        if known := task or (opened.info.task if opened.info else None):
            opened = replace(opened, given=replace(opened.given, unit=known.unit))
        if task is not None and opened.info is not None and opened.info.task is not task:
            raise UserError(
                f"{opened.info.name} gives {opened.info.task.title}, and this command needs {task.title}. "
                "Name another model."
            )
        return opened

    @property
    def location(self) -> Location:
        return self.given.location

    @cached_property
    def info(self) -> ModelInfo | None:
        return None if self.model is None else describe_model(self.model)

    @cached_property
    def rows(self) -> Rows:
        return Rows.at(self.given)

    @property
    def names(self) -> list[str]:
        return self.rows.schema.names

    def labelled(self, work: PlaceForLabels) -> Labelled:
        """The stored labels, unless a model is named that did not make them: its own then go to `work`."""
        manifest = manifest_of(self.location)
        if manifest and manifest.model is None:  # a merge of labels whose model was unknown
            manifest = None
        if self.info is None and self.ready and self.prefix is None and not self._stored_labels():
            info = describe_model(latest(self.ready))
            log.info("%s has no labels yet, so the ready model %s gives them.", self.location.name, info.name)
            return self._label(info, work)
        if self.info is None:
            task, prefix = self._stored_columns()
        elif manifest and self._asks_for(manifest, self.info):
            task, prefix = self.info.task, manifest.settings.prefix
        else:
            return self._label(self.info, work)
        is_about_these = manifest is not None and fold(manifest.settings.prefix) == fold(prefix)
        return Labelled(
            self.location.name,
            self.rows,
            task,
            prefix,
            manifest if is_about_these else None,
            self.info,
            self.given.text_column,
            self.given.stem_column,
            given=self.given,
        )

    def _asks_for(self, manifest: Manifest, info: ModelInfo) -> bool:
        """Whether the stored labels are this model's, of the columns that are named."""
        given, stored = self.given, manifest.settings
        pairs = (given.text_column, stored.text_column), (given.stem_column, stored.stem_column)
        is_this_model = manifest.model is not None and manifest.model.fingerprint == info.fingerprint
        return is_this_model and all(name is None or fold(name) == fold(used or "") for name, used in pairs)

    def _stored_labels(self) -> list[tuple[Task, str]]:
        """The task and the prefix of each set of labels that would do."""
        folded = set(map(fold, self.names))
        prefixes = [
            name[: -len("label")].rstrip("_ .-") for name in self.names if name.lower().endswith("label")
        ]
        return [
            (task, prefix)
            for task in ([self.task] if self.task else TASKS.values())
            for prefix in prefixes
            if fold(prefix) == task.name or fold(f"{prefix}_p_{task.outputs[0]}") in folded
            if self.prefix is None or fold(self.prefix) == fold(prefix)
        ]

    def _stored_columns(self) -> tuple[Task, str]:
        found = self._stored_labels()
        if len(found) > 1:
            raise UserError(
                f"{self.location.name} holds the labels of several models. Choose with --prefix "
                f"{' or --prefix '.join(prefix for _, prefix in found)}."
            )
        if not found:
            wanted = [self.prefix] if self.prefix else [self.task.name] if self.task else TASKS
            raise UserError(
                f"{self.location.name} has no column {' or '.join(f'{each}_label' for each in wanted)}. Its "
                f"columns are: {listed(self.names)}. Name what `evtcefr label` wrote, or add --model."
            )
        return found[0]

    def _label(self, info: ModelInfo, work: PlaceForLabels) -> Labelled:
        """A file of labels is published with the findings. A corpus's folder is filled now, to be resumed."""
        prefix = free_prefix(info.task, self.names, self.prefix)
        as_folder = in_ray_job() or self.rows.is_corpus
        out = work.stem if as_folder else work.stem.at(f"{work.stem.path}.parquet")
        earlier = manifest_of(out) if as_folder else None
        summary = label_input(
            self.given,
            info,
            out,
            LabelSettings(prefix=prefix),
            self.precision,
            PoolSettings() if as_folder else None,
            overwrite=work.output.overwrite or bool(earlier and earlier.kept_by_an_analysis),
            verbose=self.verbose,
            as_part_of=work.output,
        )
        if as_folder and summary.labelled_now:
            (out / FOLDER_MANIFEST).write_bytes(replace(summary.record, kept_by_an_analysis=True).encoded())
        labels = Input(out) if as_folder else Input(work.output.draft(out), input_format="parquet")
        return Labelled(
            self.location.name, Rows.at(labels), info.task, prefix, summary.record, info, given=self.given
        )
