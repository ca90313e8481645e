"""Rows that have a model's labels, read a few columns at a time."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evtcefr.analysis.own_columns import own_columns
from evtcefr.analysis.result import Basis
from evtcefr.errors import UserError
from evtcefr.inference.columns import stored_numbers, texts_of, were_seen
from evtcefr.metrics.confusion import Floats, Integers
from evtcefr.model_store.calibration import Calibration
from evtcefr.model_store.model_info import ModelInfo, model_behind
from evtcefr.model_store.seen import Seen
from evtcefr.reports.paper import is_for_papers
from evtcefr.reports.wording import count
from evtcefr.storage.locations import locate
from evtcefr.storage.manifests import Manifest, ModelSummary, Settings
from evtcefr.tables import columns
from evtcefr.tables.inputs import Input
from evtcefr.tables.row_numbers import shown_rows
from evtcefr.tables.rows import Rows
from evtcefr.tables.text_column import find_text_column
from evtcefr.tasks import TASKS
from evtcefr.tasks.cefr.levels import placed
from evtcefr.tasks.labels import MISSING, parse_labels
from evtcefr.tasks.task import Task, after_stem

DOUBTS = ("short", "not_english")
CODER, MODEL = "coder", "model"
"""What the column of a final label's source says."""


@dataclass(frozen=True)
class Labelled:
    name: str
    rows: Rows
    task: Task
    prefix: str
    manifest: Manifest | None
    named_model: ModelInfo | None = None
    named_text_column: str | None = None
    named_stem_column: str | None = None
    warnings: list[str] = field(default_factory=list)
    """What a reader of the findings must know. An analysis adds its own."""
    given: Input | None = None

    def added(self, name: str) -> pa.ChunkedArray | None:
        """A column that labeling or merging added, by its name without the prefix."""
        return self._added.get(columns.fold(name))

    @cached_property
    def _added(self) -> dict[str, pa.ChunkedArray]:
        own = ["label", "score", "flags", "set", "range", *(f"p_{output}" for output in self.task.outputs)]
        wanted = {name: self.prefix + name for name in own}
        wanted |= {name: self.final_prefix + name for name in ("final_label", "final_source")}
        spelled = {columns.fold(name): name for name in self.rows.schema.names}
        found = {columns.fold(key): spelled.get(columns.fold(name)) for key, name in wanted.items()}
        table = self.rows.select(found.values())
        return {key: table[name] for key, name in found.items() if name is not None}

    @cached_property
    def final_prefix(self) -> str:
        """That of the merged columns. A coder's labels still hold after another model has labelled them."""
        found = (
            re.fullmatch(r"(.{1,99}?)[\W_]{0,3}final[\W_]{0,3}source", name, re.I)
            for name in self.rows.schema.names
        )
        merged = [each[1] for each in found if each and TASKS.get(each[1].lower(), self.task) is self.task]
        return (
            self.prefix if not merged or columns.fold(self.prefix) in map(columns.fold, merged) else merged[0]
        )

    @cached_property
    def predicted(self) -> Integers:
        """The model's label for each row, or `MISSING`."""
        labels = self._labels("label")
        if (labels == MISSING).all():
            raise UserError(f"{self.name} has no row with a label, so there is nothing to analyse.")
        if unclassified := int((labels == MISSING).sum()):
            self.warnings.append(
                f"The model gave no label to {count(unclassified, 'row')}, such as empty ones."
            )
        return labels

    @cached_property
    def coded(self) -> Integers:
        """The labels that `audit merge` took from a coder, and `MISSING` in the other rows."""
        sources = self.added("final_source")
        if sources is None:
            return np.full(len(self.predicted), MISSING)
        return np.where(_matching(sources, rf"^\s*{CODER}\s*$"), self._labels("final_label"), MISSING)

    def final(self, threshold: float | None = None) -> Integers:
        """The coder's label where there is one, else the model's, decided anew if there is a `threshold`."""
        labels = self.predicted
        if threshold is not None:
            self._check_resolves(threshold)
            decided = self.task.decide(self.own_probabilities.astype(np.float32), threshold)[0]
            # A threshold moves a label to or from the none label, and never to another output's.
            none = self.task.labels.index(str(self.task.none_label))
            labels = np.where((labels != MISSING) & ((labels == none) | (decided == none)), decided, labels)
        return np.where(self.coded == MISSING, labels, self.coded)

    def levels(self) -> Floats:
        """Each row's expected level, or its label where a coder gave that or no score is stored."""
        labels, stored = self.final(), self.added("score")
        scores = labels if stored is None else stored_numbers(stored, most=len(self.task.labels))
        scores = np.where((self.coded != MISSING) | np.isnan(scores), labels, scores)
        return np.where(labels == MISSING, np.nan, scores)

    def places(self) -> Floats:
        """The `levels`, each kept within its row's label. A level that is shown comes from these."""
        return placed(self.final(), self.levels())

    def unratable(self) -> NDArray[np.bool_]:
        """Texts that are too short or not English, unless a person rated them."""
        return self.has_flag(*DOUBTS) & (self.coded == MISSING) & (self.predicted != MISSING)

    @cached_property
    def probabilities(self) -> Floats:
        """(n, outputs), as they are stored."""
        found = []
        for output in self.task.outputs:
            name, stored = f"{self.prefix}_p_{output.lower()}", self.added(f"p_{output}")
            if stored is None:
                raise UserError(f'{self.name} has no column "{name}". Label it again, or add --model.')
            found.append(stored_numbers(stored))
            if len(bad := np.flatnonzero(np.isnan(found[-1]) & (self.predicted != MISSING))):
                raise UserError(
                    f'In column "{name}", data row {bad[0] + 1:,} has no number from 0 to 1. Label it again.'
                )
        return np.column_stack(found)

    @cached_property
    def own_probabilities(self) -> Floats:
        """The network's probabilities before any scaling, to which thresholds apply."""
        if self.manifest is None and (self.added("set") is not None or self.added("range") is not None):
            raise UserError(
                f"{self.name} comes from a calibrated model, and the manifest that records its scaling is "
                "missing. Put the manifest back beside it, or add --model."
            )
        scaling = Calibration.of(self.model)
        return self.probabilities if scaling is None else scaling.unscaled(self.task, self.probabilities)

    def has_flag(self, *flags: str) -> NDArray[np.bool_]:
        stored = self.added("flags")
        return np.zeros(len(self.predicted), bool) if stored is None else _matching(stored, "|".join(flags))

    def has_several_labels(self) -> NDArray[np.bool_] | None:
        """Whether each row's set has more than one label; None if the model was not calibrated."""
        stored = self.added("range" if self.task.ordinal else "set")
        return None if stored is None else _matching(stored, "[;–-]")

    @property
    def model(self) -> ModelSummary | None:
        return None if self.manifest is None else self.manifest.model

    def basis(self) -> Basis:
        """Ask for it last, when all warnings are known."""
        rows, coded_rows = len(self.predicted), int(np.count_nonzero(self.coded != MISSING))
        unknown = ["The input as a whole has no manifest, so the model that labelled it is unknown."]
        warnings = self.warnings + unknown * (self.model is None)
        return Basis(self.task.name, self.name, rows, self.model, warnings, coded_rows)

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

    def find_model(self) -> ModelInfo | None:
        """The model that made the labels: the one that was named, or the manifest's if it is still there."""
        return self.named_model or (model_behind(self.manifest) if self.manifest else None)

    @cached_property
    def sheet_rows(self) -> Integers:
        """The number that the user's spreadsheet shows beside each row."""
        count = len(self.predicted)
        return shown_rows(self.given, count) if self.given else np.arange(1, count + 1)

    @cached_property
    def has_texts(self) -> bool:
        """Some analyses need only the labels."""
        with suppress(*(() if self.named_text_column or self.named_stem_column else (UserError,))):
            return bool(self._text_columns)
        return False

    @property
    def is_for_papers(self) -> bool:
        """Not if the texts are starter data, or the model knows nothing else."""
        texts = self.rows.sample[self._text_columns[0]].to_pylist() if self.has_texts else []
        return is_for_papers(self.task, self.model, texts)

    def rows_table(
        self, positions: Integers, columns: Mapping[str, Any], *, apart_from: Iterable[str | None] = ()
    ) -> pa.Table:
        """These rows' numbers, then `columns`, and then the user's own."""
        ours = {"row": positions + 1, **columns, "sheet_row": self.sheet_rows[positions]}
        texts = self._text_columns if self.has_texts else ()
        return pa.table(ours | own_columns(self.rows, ours, apart_from=[*texts, *apart_from], at=positions))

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

    def text_batches(self) -> Iterator[list[str | None]]:
        """The texts, each after its stem."""
        for _, batch in self.rows.batches():
            yield texts_of(batch, *self._text_columns)

    def texts_at(self, positions: Integers) -> list[str | None]:
        """A stem and an item lose their markings, which a model would read once they are joined."""
        text, stem = self._text_columns
        return texts_of(
            self.rows.take(positions, [text, stem]), text, stem, self.task.wording if stem else after_stem
        )

    def rows_in(self, seen: Seen) -> NDArray[np.bool_]:
        """Which rows' texts a model has `seen`."""
        batches = (batch for _, batch in self.rows.batches())
        return np.concatenate([were_seen(seen, self.task, batch, *self._text_columns) for batch in batches])

    @cached_property
    def _text_columns(self) -> tuple[str, str | None]:
        names, stored = (
            self.rows.schema.names,
            self.manifest.settings if self.manifest else Settings(prefix=""),
        )
        text = find_text_column(
            self.rows.sample,
            Input(
                locate(self.name),
                text_column=self.named_text_column or stored.text_column,
                unit=self.task.unit,
            ),
        )
        stem = self.named_stem_column or stored.stem_column
        stem = stem and columns.named_column(names, stem, flag="--stem-column", source=self.name)
        self.rows.check_plain([text, stem])
        return text, stem

    def _labels(self, name: str) -> Integers:
        if (stored := self.added(name)) is None:
            raise UserError(f'{self.name} has lost its column "{self.prefix}_{name}". Label it again.')
        return parse_labels(self.task, stored, column=f"{self.prefix}_{name}")

    def _check_resolves(self, threshold: float) -> None:
        """Scaling can push probabilities so close to 1 that their stored digits no longer tell them apart."""
        scaling = Calibration.of(self.model)
        if scaling is not None and scaling.scaled(self.task, np.array([[threshold]])).item() > 0.99999:
            raise UserError(
                f"The scaled probabilities are too coarse for a threshold of {threshold}. Use "
                f"`evtcefr label --threshold {threshold}` first."
            )


def _matching(column: pa.ChunkedArray, pattern: str) -> NDArray[np.bool_]:
    cells = pc.fill_null(column.cast(pa.string()), "")
    return np.asarray(pc.match_substring_regex(cells, pattern, ignore_case=True), dtype=bool)


def label_names(task: Task, labels: Integers) -> pa.Array:
    """Label indices as a column, null where they are `MISSING`."""
    return pa.array(task.labels).take(pa.array(labels, mask=labels == MISSING))
