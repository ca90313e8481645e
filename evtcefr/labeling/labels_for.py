"""Labels for texts: the stored ones that still belong to their text and model, and new ones for the rest."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evtcefr.cluster import in_ray_job
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.inference.columns import LabelSettings, free_prefix, label_batch, stored_numbers
from evtcefr.labeling.command import label_texts
from evtcefr.labeling.labelled import Labelled, label_names, matching
from evtcefr.labeling.local_model import LocalModel
from evtcefr.labeling.pool import PoolSettings
from evtcefr.labeling.stored import (
    CODER,
    Results,
    Stored,
    final_prefix_of,
    only_set_of_labels,
    results_in,
    sets_of_labels,
)
from evtcefr.metrics.confusion import Integers
from evtcefr.model_store.model_info import describe_model, model_behind
from evtcefr.model_store.ready import latest
from evtcefr.notes import note, warn
from evtcefr.reports.wording import count
from evtcefr.storage.locations import Location
from evtcefr.storage.manifests import FOLDER_MANIFEST, Manifest, manifest_of
from evtcefr.storage.output import Output
from evtcefr.tables.cells import single_values
from evtcefr.tables.columns import fold, usual_column
from evtcefr.tables.inputs import Input
from evtcefr.tables.listing import list_files
from evtcefr.tables.opening import schemas_of
from evtcefr.tables.rows import Rows
from evtcefr.tasks.labels import MISSING, parse_labels
from evtcefr.texts.texts import Texts

# Another machine or precision moves a confidence by less than this.
_SAME_CONFIDENCE = 0.05


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """Which labels a command wants."""

    model: LocalModel | None = None
    """None takes the labels that are stored, and else those of the `ready` model."""
    ready: str | None = None
    column: str | None = None
    """Take the labels in this column, which come from another source, such as a language model."""
    settings: LabelSettings = field(default_factory=LabelSettings)
    precision: str = "auto"
    anew: bool = False
    """Whether to pass over all stored labels."""
    through_ray: bool | None = None
    """By default for a corpus, and in a Ray job, whose driver is on a node that is not meant for models."""
    verbose: bool = False


@dataclass(frozen=True)
class PlaceForLabels:
    """Where new labels are kept."""

    stem: Location
    """The folder for a corpus's labels, or the name of a file of labels without its suffix."""
    output: Output | None
    """What the file is published with. None for a place that the command clears away."""


def labels_for(texts: Texts, wanted: Wanted, place: PlaceForLabels) -> Labelled:
    """A label that a person has changed, or that `audit merge` took from a coder, stays theirs."""
    if wanted.column is not None:
        return _from_elsewhere(texts, wanted.column)
    if wanted.anew:
        assert wanted.model is not None
        return _label_all(texts, wanted.model, wanted, place, [])
    found = [Stored(texts, prefix) for _, prefix in sets_of_labels(texts.names, [texts.task], None)]
    model = wanted.model
    if model is None and wanted.ready and wanted.settings.prefix is None and not found:
        model = LocalModel(describe_model(latest(wanted.ready)), wanted.precision)
        note(f"{texts.name} has no labels yet, so the ready model {model.info.name} gives them.")

    if model is None:
        _, prefix = only_set_of_labels(texts.names, [texts.task], wanted.settings.prefix, texts.name)
        stored = next(each for each in found if each.prefix == prefix)
        behind = model_behind(stored.manifest) if stored.manifest else None
        model = LocalModel(behind, wanted.precision) if behind else None
    elif own := [each for each in found if _is_by(each.manifest, model)]:
        stored = own[0]
    else:
        return _label_all(texts, model, wanted, place, found)

    if stored.manifest is None:
        warn("The input as a whole has no manifest, so the model that labelled it is unknown.")
        return _as_stored(stored, stored.results, None)
    if model is not None and not _has_same_columns(stored, stored.manifest):
        return _label_all(texts, model, _with_settings_of(stored.manifest, wanted), place, found)
    if stored.is_current.all() or not texts.has_texts:
        return _as_stored(stored, stored.results, model)
    if model is None:
        return _without_the_model(stored)
    if texts.rows.is_corpus:
        note(f"{texts.name} has changed since it was labelled, so it is labelled again.")
        return _label_all(texts, model, _with_settings_of(stored.manifest, wanted), place, found)
    return _with_changed_rows_labelled(stored, stored.manifest, model)


def as_if_worded(labelled: Labelled, rows: Integers, wordings: list[str]) -> Labelled:
    """With the results that its model gives these `wordings`, in place of those of the `rows`' own texts."""
    assert labelled.local_model is not None
    task, long = labelled.task, _settings_of(labelled.manifest).long if labelled.manifest else None
    table = pa.table({"text": pa.array(wordings, pa.large_string())})
    table = label_batch(labelled.local_model.predictor, table, LabelSettings("text", long=long))
    fresh, is_fresh = (
        results_in(Rows.of(table), task, task.name),
        np.isin(np.arange(len(labelled.coded)), rows),
    )
    results = {
        name: _replaced(column, is_fresh, fresh[name])
        for name, column in labelled.results.items()
        if name in fresh
    }
    return replace(labelled, results=results)


def _from_elsewhere(texts: Texts, column: str) -> Labelled:
    prefix, cells = column.removesuffix("_label"), single_values(texts.cells(column), column)
    coded = _labels_of_people(texts, prefix, [])
    return Labelled(texts, prefix, {"label": cells}, coded, None, None, column)


def _is_by(manifest: Manifest | None, model: LocalModel) -> bool:
    return bool(manifest and manifest.model and manifest.model.fingerprint == model.info.fingerprint)


def _has_same_columns(stored: Stored, manifest: Manifest) -> bool:
    """Whether the stored labels are of the columns that are read now."""
    settings = manifest.settings
    if settings.text_column is None or not stored.texts.has_texts:
        return True
    given, columns = stored.texts.given, stored.texts.columns
    is_same_text = given.text_column is None or fold(columns.text) == fold(settings.text_column)
    is_stem_named = given.stem_column is not None or given.no_stem
    is_same_stem = not is_stem_named or fold(columns.stem or "") == fold(settings.stem_column or "")
    return is_same_text and is_same_stem


def _with_settings_of(manifest: Manifest, wanted: Wanted) -> Wanted:
    return replace(wanted, settings=_settings_of(manifest))


def _settings_of(manifest: Manifest) -> LabelSettings:
    stored = manifest.settings
    return LabelSettings(threshold=stored.threshold, long=stored.long, prefix=stored.prefix)  # type: ignore[arg-type]


def _as_stored(stored: Stored, results: Results, model: LocalModel | None) -> Labelled:
    """`results` may be newer than the stored ones. A label that a person has typed is not among them."""
    texts = stored.texts
    if results is stored.results:
        is_deleted = stored.written == MISSING
        labels = np.where(is_deleted, MISSING, stored.of_the_model)
        results = results | {"label": pa.chunked_array([label_names(texts.task, labels)])}
    others = [
        Stored(texts, prefix)
        for _, prefix in sets_of_labels(texts.names, [texts.task], None)
        if prefix != stored.prefix
    ]
    coded = _labels_of_people(texts, stored.prefix, [*others, stored])
    return Labelled(texts, stored.prefix, results, coded, stored.manifest, model)


def _without_the_model(stored: Stored) -> Labelled:
    name = stored.texts.name
    if stored.record is None:
        warn(f"{name} may have been edited since it was labelled. Its model was not found, to check that.")
        return _as_stored(stored, stored.results, None)
    changed = np.flatnonzero(~stored.is_current & (stored.of_a_person == MISSING))
    if len(changed):
        raise UserError(
            f"In {name}, {count(len(changed), 'text')} changed after labeling, the first in "
            f"{stored.texts.places.in_words(changed[:1])[0]}. The model that gave the labels was not found. "
            f"Name it with {option('model')}, to label them again."
        )
    return _as_stored(stored, stored.results, None)


def _with_changed_rows_labelled(stored: Stored, manifest: Manifest, model: LocalModel) -> Labelled:
    texts, task = stored.texts, stored.texts.task
    rows = np.flatnonzero(~stored.is_current)
    settings = replace(_settings_of(manifest), text_column=texts.columns.text, stem_column=texts.columns.stem)
    (table,) = model.label([texts.rows.take(rows, texts.columns.names)], settings)
    fresh = results_in(Rows.of(table), task, settings.prefix or task.name)
    labels = parse_labels(task, fresh["label"], column="label")

    is_changed = np.ones(len(rows), bool) if stored.record else labels != stored.of_the_model[rows]
    if stored.record is None and "confidence" in stored.results:
        moved = stored_numbers(fresh["confidence"]) - stored_numbers(stored.results["confidence"])[rows]
        is_changed |= abs(moved) > _SAME_CONFIDENCE
    if is_changed.any() and not stored.tells_whose:
        raise UserError(
            f"In {texts.name}, {count(int(is_changed.sum()), 'label')} no longer fit the model, the first in "
            f"{texts.places.in_words(rows[is_changed][:1])[0]}, and nothing shows whether the text or the "
            f'label was edited. To label all rows again, delete the column "{stored.prefix}_label". To use '
            "the labels as they stand, delete the manifest beside the file."
        )
    if is_changed.any():
        warn(f"{count(int(is_changed.sum()), 'text')} changed after labeling, and got new labels.")

    kept = _as_stored(stored, stored.results, model).results
    names = [name for name in fresh if name in kept]
    results = {name: _replaced(kept[name], ~stored.is_current, fresh[name]) for name in names}
    return _as_stored(stored, results, model)


def _replaced(column: pa.ChunkedArray, where: np.ndarray, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(cells.type):
        column = pa.chunked_array(
            [pa.array(stored_numbers(column, least=-np.inf, most=np.inf), from_pandas=True)]
        )
    whole = column.cast(cells.type).combine_chunks()
    return pa.chunked_array([pc.replace_with_mask(whole, pa.array(where), cells.combine_chunks())])


def _label_all(
    texts: Texts, model: LocalModel, wanted: Wanted, place: PlaceForLabels, earlier: list[Stored]
) -> Labelled:
    """A file of labels is published with the findings. A corpus's folder is filled now, to be resumed."""
    task, output = texts.task, place.output
    prefix = free_prefix(task, texts.names, wanted.settings.prefix)
    coded = (
        _labels_of_people(texts, prefix, earlier) if not wanted.anew else np.full(texts.rows.count, MISSING)
    )
    as_folder = (in_ray_job() or texts.rows.is_corpus) if wanted.through_ray is None else wanted.through_ray
    out = place.stem if as_folder else place.stem.at(f"{place.stem.path}.parquet")
    before = manifest_of(out) if as_folder else None
    summary = label_texts(
        texts,
        model,
        out,
        replace(wanted.settings, prefix=prefix),
        PoolSettings() if as_folder else None,
        overwrite=output is None or output.overwrite or bool(before and before.kept_by_an_analysis),
        verbose=wanted.verbose,
        as_part_of=output,
    )
    was_made_by_label = (
        before and before.finished and before.run == summary.record.run and not before.kept_by_an_analysis
    )
    if as_folder and summary.labelled_now and not was_made_by_label:
        file = out / FOLDER_MANIFEST
        file.write_bytes(replace(summary.record, kept_by_an_analysis=True).encoded(file))
    written = Input(out) if as_folder or output is None else Input(output.draft(out), input_format="parquet")
    rows = _in_input_order(written, summary.record)
    return Labelled(texts, prefix, results_in(rows, task, prefix), coded, summary.record, model)


def _in_input_order(written: Input, manifest: Manifest) -> Rows:
    """The names of a partitioned folder's parts give their order only within each partition."""
    files = list_files(written)
    if manifest.parts is not None:
        named = {file.name: file for file in files}
        files = [named[part.path] for part in manifest.parts]
    return Rows.of_files(files, schemas_of(files))


def _labels_of_people(texts: Texts, prefix: str, stored: list[Stored]) -> Integers:
    """For each row: a label typed over a model's, or else the final label if that is not the model's."""
    coded = np.full(texts.rows.count, MISSING)
    final_prefix = final_prefix_of(texts.names, texts.task, prefix)
    final, source = (
        usual_column(texts.names, [f"{final_prefix}_final_{end}"]) for end in ("label", "source")
    )
    if source is not None:
        if final is None:
            raise UserError(f'{texts.name} has lost its column "{final_prefix}_final_label". Merge it again.')
        labels = parse_labels(texts.task, texts.cells(final), column=final)
        is_theirs = matching(texts.cells(source), rf"^\s*{CODER}\s*$")
        for each in stored:
            if fold(each.prefix) == fold(final_prefix):
                was_coded = is_theirs
                is_theirs = is_theirs | (labels != each.of_the_model)
                if each.record is not None and (outdated := was_coded & ~each.is_current).any():
                    warn(
                        f"A coder's label no longer counts for {count(int(outdated.sum()), 'text')} that "
                        "changed since."
                    )
                    is_theirs &= ~outdated
        coded = np.where(is_theirs, labels, MISSING)
    for each in stored:
        if changed := int((each.of_a_person != MISSING).sum()):
            note(f'In column "{each.prefix}_label", a person has changed {count(changed, "label")}.')
        coded = np.where(each.of_a_person == MISSING, coded, each.of_a_person)
    return coded
