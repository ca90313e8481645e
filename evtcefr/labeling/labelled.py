"""Texts with a model's labels, and with those that people gave in their place."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.inference.columns import stored_numbers
from evtcefr.labeling.local_model import LocalModel
from evtcefr.labeling.own_columns import own_columns
from evtcefr.labeling.row_record import RowRecord
from evtcefr.labeling.stored import CODER, MODEL, Results, digests_of, final_prefix_of
from evtcefr.metrics.confusion import Floats, Integers
from evtcefr.model_store.calibration import Calibration
from evtcefr.notes import warn
from evtcefr.reports.paper import is_for_papers
from evtcefr.reports.wording import count, listing
from evtcefr.storage.locations import Location
from evtcefr.storage.manifests import Manifest, ModelSummary, Settings, manifest_beside, now
from evtcefr.storage.output import Output
from evtcefr.tables.columns import usual_column
from evtcefr.tables.rows import Rows
from evtcefr.tables.writing import write_table
from evtcefr.tasks.cefr.levels import placed
from evtcefr.tasks.labels import MISSING, parse_labels
from evtcefr.tasks.task import DOUBTS, Task
from evtcefr.texts.texts import Texts


@dataclass(frozen=True)
class Labelled:
    texts: Texts
    prefix: str
    results: Results
    coded: Integers
    """The labels that people gave, and `MISSING` in the other rows."""
    manifest: Manifest | None
    local_model: LocalModel | None
    """The model that made the labels, if it is at hand."""
    column: str | None = None
    """The user's own column, if the labels come from another source than evtcefr."""

    @property
    def name(self) -> str:
        return self.texts.name

    @property
    def task(self) -> Task:
        return self.texts.task

    @cached_property
    def predicted(self) -> Integers:
        """The model's label for each row, or `MISSING`."""
        labels = parse_labels(self.task, self.results["label"], column=self.column or f"{self.prefix}_label")
        is_unlabelled = ((labels == MISSING) | self.has_flag(*DOUBTS)) & (self.coded == MISSING)
        reasons = []
        for reason, rows in self._reasons_for_no_label().items():
            if found := int((is_unlabelled & rows).sum()):
                reasons.append(f"{count(found, self.task.unit)} {reason}")
            is_unlabelled &= ~rows
        fact = f"There is no label for {listing(reasons)}." if reasons else ""
        if (labels == MISSING).all():
            raise UserError(
                f"{self.name} has no row with a label, so there is nothing to analyse. {fact}".strip()
            )
        if fact:
            warn(fact)
        return labels

    def _reasons_for_no_label(self) -> dict[str, NDArray[np.bool_]]:
        return {
            "that did not look like English": self.has_flag("not_english"),
            "too short to rate": self.has_flag("short"),
            "too long to read": self.has_flag("too_long"),
            "left empty": np.ones(len(self.coded), bool),
        }

    def final(self, threshold: float | None = None) -> Integers:
        """The coder's label where there is one, else the model's, decided anew if there is a `threshold`."""
        labels = self.predicted
        if threshold is not None:
            self._check_resolves(threshold)
            decided = self.task.decide(self.own_probabilities.astype(np.float32), threshold)[0]
            # A threshold moves a label to or from the none label, and never to another output's.
            none = self.task.labels.index(str(self.task.none_label))
            labels = np.where((labels != MISSING) & ((labels == none) | (decided == none)), decided, labels)
        labels = np.where(self.has_flag(*DOUBTS), MISSING, labels)  # release 0.1.0 stored one for those
        return np.where(self.coded == MISSING, labels, self.coded)

    def levels(self) -> Floats:
        """Each row's expected level, or its label where a coder gave that or no score is stored."""
        labels, stored = self.final(), self.results.get("score")
        scores = labels if stored is None else stored_numbers(stored, most=len(self.task.labels))
        scores = np.where((self.coded != MISSING) | np.isnan(scores), labels, scores)
        return np.where(labels == MISSING, np.nan, scores)

    def places(self) -> Floats:
        """The `levels`, each kept within its row's label. A level that is shown comes from these."""
        return placed(self.final(), self.levels())

    @cached_property
    def probabilities(self) -> Floats:
        """(n, outputs), as they are stored."""
        found = []
        for column in self.task.probability_columns:
            name, stored = f"{self.prefix}_{column}", self.results.get(column)
            if stored is None:
                raise UserError(
                    f'{self.name} has no column "{name}". Label it again, or add {option("model")}.'
                )
            found.append(stored_numbers(stored))
            if len(bad := np.flatnonzero(np.isnan(found[-1]) & (self.predicted != MISSING))):
                raise UserError(
                    f'In column "{name}", data row {bad[0] + 1:,} has no number from 0 to 1. Label it again.'
                )
        return np.column_stack(found)

    @cached_property
    def own_probabilities(self) -> Floats:
        """The network's probabilities before any scaling, to which thresholds apply.

        Levels have no threshold, so theirs serve as they are if the scaling is unknown.
        """
        if self.manifest is None and self.results.get("set") is not None:
            raise UserError(
                f"{self.name} comes from a calibrated model, and the manifest that records its scaling is "
                f"missing. Put the manifest back beside it, or add {option('model')}."
            )
        scaling = Calibration.of(self.model)
        return self.probabilities if scaling is None else scaling.unscaled(self.task, self.probabilities)

    def has_flag(self, *flags: str) -> NDArray[np.bool_]:
        stored = self.results.get("flags")
        return np.zeros(len(self.coded), bool) if stored is None else matching(stored, "|".join(flags))

    def has_several_labels(self) -> NDArray[np.bool_] | None:
        """Whether each row's set has more than one label; None if the model was not calibrated."""
        stored = self.results.get("range" if self.task.ordinal else "set")
        if stored is None:
            return None
        is_one_label = pc.is_in(stored.cast(pa.string()), pa.array(self.task.labels))
        return matching(stored, "[;–-]") & ~np.asarray(is_one_label, dtype=bool)

    @property
    def model(self) -> ModelSummary | None:
        return None if self.manifest is None else self.manifest.model

    @property
    def threshold(self) -> float | None:
        """The one with which the stored labels were decided. Without a manifest, the default if it fits."""
        if self.manifest is not None:
            return self.manifest.settings.threshold
        with suppress(UserError):
            decided = self.task.decide(self.own_probabilities)[0]
            if ((decided == self.predicted) | (self.predicted == MISSING)).all():
                return self.task.threshold
        return None

    @property
    def is_for_papers(self) -> bool:
        return is_for_papers(self.model, self.texts)

    def rows_table(
        self, positions: Integers, columns: Mapping[str, Any], *, apart_from: Iterable[str | None] = ()
    ) -> pa.Table:
        """These rows' numbers, then `columns`, and then the user's own."""
        texts = self.texts
        ours = {"row": positions + 1, **columns, **texts.places.columns(positions)}
        shown = [*(texts.columns.names if texts.has_texts else ()), *apart_from]
        return pa.table(ours | own_columns(texts.rows, ours, apart_from=shown, at=positions, of=self.task))

    def whole(self) -> Rows:
        """The user's own rows with the model's columns, which replace any that the rows had."""
        if self.column is not None:
            return self.texts.rows
        names = {name: f"{self.prefix}_{name}" for name in self.results}
        names = {name: usual_column(self.texts.names, [column]) or column for name, column in names.items()}
        return self.texts.rows.with_columns({names[name]: each for name, each in self.results.items()})

    def final_columns(self) -> dict[str, pa.Array]:
        """Each row's final label, and whether a coder or the model gave it."""
        prefix = final_prefix_of(self.texts.names, self.task, self.prefix)
        final = self.final()
        by_coder = pa.array((self.coded != MISSING).astype(np.int8), mask=final == MISSING)
        return {
            f"{prefix}_final_label": label_names(self.task, final),
            f"{prefix}_final_source": pa.array([MODEL, CODER]).take(by_coder),
        }

    def write(self, file: Location, output: Output, added: Mapping[str, pa.Array], **recorded: Any) -> None:
        """Write the `whole` with the `added` columns, and beside it a manifest with what is `recorded`."""
        write_table(self.whole().with_columns(added).stream(), file, output)
        known = self.manifest or Manifest(model=None, settings=Settings(prefix=self.prefix))
        settings, record = known.settings, None
        if self.model is not None and self.texts.has_texts:
            columns = self.texts.columns
            settings = replace(settings, text_column=columns.text, stem_column=columns.stem)
            if not self.texts.rows.is_corpus and "confidence" in self.results:
                confidences = stored_numbers(self.results["confidence"])
                record = RowRecord.of(digests_of(self.texts), self.predicted, confidences).encoded()
        manifest = Manifest(
            finished=now(),
            model=known.model,
            model_source=known.model_source,
            settings=settings,
            sha256=output.digest(file),
            row_record=record,
            **recorded,
        )
        output.write(manifest_beside(file), manifest.encoded(manifest_beside(file)))

    @cached_property
    def own_probabilities_if_stored(self) -> Floats | None:
        with suppress(UserError):
            return self.own_probabilities
        return None

    def close_calls(self, threshold: float | None = None) -> NDArray[np.bool_]:
        """Where the model's two best labels are too near to tell apart. A coder's label is never one."""
        if (own := self.own_probabilities_if_stored) is None:
            return np.zeros(len(self.predicted), bool)
        return self.task.are_close_calls(own, threshold) & (self.coded == MISSING)

    def _check_resolves(self, threshold: float) -> None:
        """Scaling can push probabilities so close to 1 that their stored digits no longer tell them apart."""
        scaling = Calibration.of(self.model)
        if scaling is not None and scaling.scaled(self.task, np.array([[threshold]])).item() > 0.99999:
            raise UserError(
                f"The scaled probabilities are too coarse for a threshold of {threshold}. Use "
                f"`evtcefr label --threshold {threshold}` first."
            )


def matching(column: pa.ChunkedArray, pattern: str) -> NDArray[np.bool_]:
    cells = pc.fill_null(column.cast(pa.string()), "")
    return np.asarray(pc.match_substring_regex(cells, pattern, ignore_case=True), dtype=bool)


def label_names(task: Task, labels: Integers) -> pa.Array:
    """Label indices as a column, null where they are `MISSING`."""
    return pa.array(task.labels).take(pa.array(labels, mask=labels == MISSING))
