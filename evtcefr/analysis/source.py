"""An analysis's input: what `evtcefr label` wrote, or raw texts and the model to label them with."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypedDict, Unpack

from evtcefr.analysis.labelled import Labelled
from evtcefr.cluster import in_ray_job
from evtcefr.errors import UserError
from evtcefr.inference.columns import free_prefix
from evtcefr.inference.precision import Precision
from evtcefr.labeling import label
from evtcefr.model_store.model_info import ModelInfo, describe_model
from evtcefr.model_store.ready import latest
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.storage.manifests import FOLDER_MANIFEST, manifest_beside, manifest_of, write_manifest
from evtcefr.tables.columns import fold, listed
from evtcefr.tables.rows import Rows
from evtcefr.tasks import TASKS
from evtcefr.tasks.task import Task

log = logging.getLogger(__name__)

_KEPT = "kept_by_an_analysis"
"""In the manifest of labels that the next analysis may replace."""


class Reading(TypedDict, total=False):
    """The options with which every analysis reads its input."""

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

    location: Location
    task: Task | None
    """The task that the analysis is for; None if it is for any."""
    model: PathLike | Location | None = None
    text_column: str | None = None
    stem_column: str | None = None
    sheet: str | None = None
    prefix: str | None = None
    precision: Precision = "auto"
    verbose: bool = False
    ready: str | None = None
    """The ready model for raw texts, if no model is named."""

    @classmethod
    def at(
        cls,
        source: PathLike | Location,
        task: Task | None,
        ready: str | None = None,
        **reading: Unpack[Reading],
    ) -> "Source":
        opened = cls(locate(source), task, **reading, ready=ready)
        if task is not None and opened.info is not None and opened.info.task is not task:
            raise UserError(
                f"{opened.info.name} gives {opened.info.task.title}, and this command needs {task.title}. "
                "Name another model."
            )
        return opened

    @cached_property
    def info(self) -> ModelInfo | None:
        return None if self.model is None else describe_model(self.model)

    @cached_property
    def rows(self) -> Rows:
        return Rows.at(self.location, self.sheet)

    @property
    def names(self) -> list[str]:
        return self.rows.schema.names

    def labelled(self, work: Location) -> Labelled:
        """The stored labels, unless a model is named that did not make them: its own then go to `work`."""
        manifest = manifest_of(self.location)
        if manifest and manifest["model"] is None:  # a merge of labels whose model was unknown
            manifest = None
        if self.info is None and self.ready and self.prefix is None and not self._stored_labels():
            info = describe_model(latest(self.ready))
            log.info("%s has no labels yet, so the ready model %s gives them.", self.location.name, info.name)
            return self._label(info, work)
        if self.info is None:
            task, prefix = self._stored_columns()
        elif manifest and self._asks_for(manifest, self.info):
            task, prefix = self.info.task, manifest["settings"]["prefix"]
        else:
            return self._label(self.info, work)
        is_about_these = manifest is not None and fold(manifest["settings"]["prefix"]) == fold(prefix)
        return Labelled(
            self.location.name,
            self.rows,
            task,
            prefix,
            manifest if is_about_these else None,
            self.info,
            self.text_column,
            self.stem_column,
        )

    def _asks_for(self, manifest: Mapping[str, Any], info: ModelInfo) -> bool:
        """Whether the stored labels are this model's, of the columns that are named."""
        named = {"text_column": self.text_column, "stem_column": self.stem_column}
        return manifest["model"]["fingerprint"] == info.fingerprint and all(
            name is None or fold(name) == fold(manifest["settings"].get(key) or "")
            for key, name in named.items()
        )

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

    def _label(self, info: ModelInfo, work: Location) -> Labelled:
        prefix = free_prefix(info.task, self.names, self.prefix)
        as_folder = in_ray_job() or self.rows.is_corpus
        out = work if as_folder else work.at(f"{work.path}.parquet")
        is_own = _KEPT in (manifest_of(out) or {})
        if out.exists() and not (is_own or as_folder):  # a folder refuses, or resumes, by itself
            raise UserError(f"The model's labels would overwrite {out}. Move it, or choose another --out.")
        summary = label(
            self.location,
            model=info.source,
            out=f"{out}/" if as_folder and out.suffix else out,
            text_column=self.text_column,
            stem_column=self.stem_column,
            sheet=self.sheet,
            precision=self.precision,
            prefix=prefix,
            overwrite=is_own,
            verbose=self.verbose,
        )
        if summary.labelled_now:
            file = out / FOLDER_MANIFEST if as_folder else manifest_beside(out)
            write_manifest(file, {**summary.manifest, _KEPT: True})
        return Labelled(self.location.name, Rows.at(out), info.task, prefix, summary.manifest, info)
