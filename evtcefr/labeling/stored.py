"""The labels that an input holds already: which they are, and which of them were edited since."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.front_end import either, option
from evtcefr.inference.columns import added_fields, stored_numbers, traits_among
from evtcefr.labeling.row_record import RowRecord, text_digests
from evtcefr.metrics.confusion import Floats, Integers
from evtcefr.notes import note
from evtcefr.storage.manifests import FILE_MANIFEST_SUFFIX, Manifest, read_manifest
from evtcefr.tables.columns import fold, listed
from evtcefr.tables.rows import Rows
from evtcefr.tasks.labels import MISSING, parse_labels
from evtcefr.tasks.task import Task
from evtcefr.texts.columns import TextColumns
from evtcefr.texts.texts import Texts

CODER, MODEL = "coder", "model"
"""What the column of a final label's source says."""
Results = dict[str, pa.ChunkedArray]
"""The columns that labeling adds, by their names without the prefix."""

# A spreadsheet may have saved only two decimals.
_ROUNDING = 0.0101
_FLOAT16 = 0.001


def sets_of_labels(names: Sequence[str], tasks: Iterable[Task], prefix: str | None) -> list[tuple[Task, str]]:
    """The task and the prefix of each model's labels among these columns, or of those with this `prefix`."""
    prefixes = [name[: -len("label")].rstrip("_ .-") for name in names if name.lower().endswith("label")]
    return [
        (task, each)
        for task in tasks
        for each in prefixes
        if _are_of(task, each, names)
        if prefix is None or fold(prefix) == fold(each)
    ]


def _are_of(task: Task, prefix: str, names: Sequence[str]) -> bool:
    """Two codebooks may share a name or some labels, so the probabilities' columns must fit too."""
    own = [fold(prefix + name) for name in task.probability_columns]
    present = {fold(name) for name in names if re.match(rf"{re.escape(prefix)}[\W_]p[\W_]", name, re.I)}
    if fold(prefix) == fold(task.name):
        return present <= set(own) or present >= set(own)
    return own[0] in map(fold, names) and present <= set(own)


def only_set_of_labels(
    names: Sequence[str], tasks: Sequence[Task], prefix: str | None, source: str
) -> tuple[Task, str]:
    found = sets_of_labels(names, tasks, prefix)
    if len(found) > 1:
        choices = either("prefix", [each for _, each in found])
        raise UserError(f"{source} holds the labels of several models. Choose with {choices}.")
    if not found:
        wanted = " or ".join(f"{each}_label" for each in ([prefix] if prefix else [t.name for t in tasks]))
        raise UserError(
            f"{source} has no column {wanted}. Its columns are: {listed(names)}. Name what `evtcefr label` "
            f"wrote, or add {option('model')}."
        )
    return found[0]


def results_in(rows: Rows, task: Task, prefix: str) -> Results:
    """Those that `rows` still has, in any letter case."""
    fields = added_fields(task, "x", calibrated=True, traits=traits_among(rows.schema.names, prefix))
    wanted = [field.name.removeprefix("x_") for field in fields]
    spelled = {fold(name): name for name in rows.schema.names}
    found = {name: spelled.get(fold(prefix + name)) for name in wanted}
    table = rows.select(found.values())
    return {name: table[column] for name, column in found.items() if column is not None}


def final_prefix_of(names: Sequence[str], task: Task, prefix: str) -> str:
    """That of the merged columns. A coder's labels still hold after another model has labelled the rows."""
    found = (re.fullmatch(r"(.{1,99}?)[\W_]{0,3}final[\W_]{0,3}source", name, re.I) for name in names)
    known = {fold(task.name), *(fold(each) for _, each in sets_of_labels(names, [task], None))}
    merged = [each[1] for each in found if each and fold(each[1]) in known]
    return prefix if not merged or fold(prefix) in map(fold, merged) else merged[0]


@dataclass(frozen=True)
class Stored:
    """One model's columns in a table that people may have edited."""

    texts: Texts
    prefix: str

    @cached_property
    def results(self) -> Results:
        return results_in(self.texts.rows, self.texts.task, self.prefix)

    @cached_property
    def manifest(self) -> Manifest | None:
        own = self.texts.manifest
        if own is not None:
            return own if fold(own.settings.prefix) == fold(self.prefix) else None
        return self._manifest_of_the_original()

    @cached_property
    def is_as_written(self) -> bool:
        """Nobody edits a folder of parts. Release 0.1.0 kept no digest of a corpus in one file."""
        manifest, location = self.manifest, self.texts.given.location
        if manifest is None:
            return False
        if location.is_folder():
            return True
        return self.texts.rows.is_corpus if manifest.sha256 is None else manifest.sha256 == location.sha256()

    @cached_property
    def written(self) -> Integers:
        """The label in each row, as it stands."""
        return parse_labels(self.texts.task, self.results["label"], column=f"{self.prefix}_label")

    @cached_property
    def record(self) -> RowRecord | None:
        """None if there is none, or no text to look up in it."""
        return RowRecord.decoded(self.manifest.row_record) if self.manifest and self.texts.has_texts else None

    @cached_property
    def _recorded(self) -> tuple[NDArray[np.bool_], Integers]:
        """Which rows still hold the numbers that the model gave their text, and its label for those."""
        if self.record is None:
            return np.zeros(len(self.written), bool), np.full(len(self.written), MISSING)
        is_known, labels, confidences = self.record.look_up(digests_of(self.texts))
        if "confidence" in self.results:  # else only some columns were sorted, or a text was pasted over
            stored = stored_numbers(self.results["confidence"])
            is_known &= np.isclose(stored, confidences, rtol=0, atol=_ROUNDING / 2 + _FLOAT16, equal_nan=True)
        if self._probabilities is not None:
            is_known &= self._could_be(labels) | (labels == MISSING)
        return is_known, np.where(is_known, labels, MISSING)

    @cached_property
    def is_current(self) -> NDArray[np.bool_]:
        """The rows whose results are known to belong to their text."""
        return np.ones(len(self.written), bool) if self.is_as_written else self._recorded[0]

    @cached_property
    def of_the_model(self) -> Integers:
        """The label that the model wrote into each row, whatever stands there now."""
        if self.is_as_written:
            return self.written
        is_recorded, recorded = self._recorded
        if (probabilities := self._probabilities) is None:
            return np.where(is_recorded, recorded, self.written)
        task = self.texts.task
        best = np.array([task.labels.index(output) for output in task.outputs])[probabilities.argmax(axis=1)]
        if task.none_label is not None:
            best = np.where(self._could_be(best), best, task.labels.index(task.none_label))
        implied = np.where(np.isnan(probabilities).all(axis=1), MISSING, best)
        is_plausible = self._could_be(self.written) | np.isnan(probabilities).any(axis=1) & (
            implied != MISSING
        )
        if self.manifest is None:  # nothing then says that a row without numbers is not the model's
            is_plausible |= implied == MISSING
        return np.where(is_recorded, recorded, np.where(is_plausible, self.written, implied))

    @cached_property
    def of_a_person(self) -> Integers:
        """The labels that someone has typed over the model's, and `MISSING` in the other rows."""
        return np.where(self.written == self.of_the_model, MISSING, self.written)

    @property
    def tells_whose(self) -> bool:
        """Whether a label that a person changed can be told from one whose text has changed."""
        return self.record is not None or self._probabilities is not None

    @cached_property
    def _probabilities(self) -> Floats | None:
        names = self.texts.task.probability_columns
        if not all(name in self.results for name in names):
            return None
        return np.column_stack([stored_numbers(self.results[name]) for name in names])

    def _could_be(self, labels: Integers) -> NDArray[np.bool_]:
        """Whether each row's numbers are what the model writes beside this label, at any threshold."""
        task, probabilities = self.texts.task, self._probabilities
        assert probabilities is not None
        highest = probabilities.max(axis=1)
        output = np.array([task.outputs.index(each) if each in task.outputs else -1 for each in task.labels])
        is_none = output[labels] < 0
        is_best = is_none | (probabilities[np.arange(len(labels)), output[labels]] >= highest - _ROUNDING)
        if task.none_label is not None and "confidence" in self.results:
            expected = np.where(is_none, 1 - highest, highest)
            is_best &= ~(abs(stored_numbers(self.results["confidence"]) - expected) > _ROUNDING)
        return is_best & (labels != MISSING)

    def _manifest_of_the_original(self) -> Manifest | None:
        """A table that was saved under another name or format has left its manifest beside the original."""
        location = self.texts.given.location
        if not (location.is_local and location.is_file()) or self.texts.rows.is_corpus:
            return None
        if "confidence" not in self.results:
            return None
        confidences = stored_numbers(self.results["confidence"])
        distances = []
        for file in location.parent.children():
            with suppress(UserError):  # another file's trouble
                if file.name.endswith(FILE_MANIFEST_SUFFIX) and (manifest := read_manifest(file)):
                    distances.append((self._distance(manifest, confidences), file.name, manifest))
        distance, name, nearest = min(distances, default=(np.inf, "", None))
        if nearest is None or distance > _ROUNDING / 2 + _FLOAT16:
            return None
        note(f"{location.name} holds the labels that {name} describes.")
        self.texts.take_manifest(nearest)
        return nearest

    def _distance(self, manifest: Manifest, confidences: Floats) -> float:
        """How near nine in ten confidences are to those that `manifest` records for the same texts."""
        settings, record = manifest.settings, RowRecord.decoded(manifest.row_record)
        columns = TextColumns(settings.text_column or "", settings.stem_column)
        if record is None or fold(settings.prefix) != fold(self.prefix):
            return np.inf
        if not set(columns.names) <= set(self.texts.names):
            return np.inf
        texts = columns.texts_in(self.texts.rows.select(columns.names))
        gaps = abs(record.look_up(text_digests(texts))[2] - confidences)
        return np.inf if np.isnan(gaps).all() else float(np.nanquantile(gaps, 0.9, method="lower"))


def digests_of(texts: Texts) -> NDArray[np.uint64]:
    return text_digests(text for batch in texts.as_shown() for text in batch)
