"""``evtcefr calibrate``: a copy of a model that gives chances, and a set of labels for each text."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from evtcefr.analysis.audit.sheet import refuse_doubtful_sheet
from evtcefr.analysis.calibrate.fitting import (
    fewest_groups,
    fewest_texts,
    fit_calibration,
    log_loss,
    targets_of,
)
from evtcefr.analysis.calibrate.page import calibration_page, write_calibration_card
from evtcefr.analysis.calibrate.result import Calibrated, Sets
from evtcefr.analysis.findings import Findings, Format
from evtcefr.analysis.new_model import new_model_folder
from evtcefr.analysis.result import Basis
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.labeling.local_model import LocalModel
from evtcefr.metrics.bootstrap import Bootstrap
from evtcefr.metrics.confusion import Integers
from evtcefr.metrics.groups import group_codes
from evtcefr.metrics.sample import Sample
from evtcefr.metrics.scores import calibration as reliability
from evtcefr.model_store.calibration import Calibration, Probabilities, logits_of
from evtcefr.model_store.model_info import ModelInfo, describe_model
from evtcefr.model_store.seen import Seen, read_seen
from evtcefr.notes import notes_so_far, taking_notes, warn
from evtcefr.reading import Precision, options_for
from evtcefr.reports.wording import count
from evtcefr.storage.locations import Location, PathLike
from evtcefr.tables.frames import Readable
from evtcefr.tasks.labels import MISSING
from evtcefr.texts.texts import Texts

log = logging.getLogger(__name__)

_STEADY_TEXTS = 200


@taking_notes()
def calibrate(
    source: Readable,
    *,
    model: PathLike | Location,
    out: PathLike | Location,
    coverage: float = 0.9,
    precision: Precision = "auto",
    format: Format = "csv",
    overwrite: bool = False,
    **reading: Any,
) -> Findings:
    """Make a copy of a model whose probabilities are chances, and which gives each text a set of labels.

    >>> evtcefr.calibrate("coded.csv", model="evt", out="calibrated", coverage=0.95)

    Args:
        source: A random sample of your texts, labelled, that the model has not seen.
        model: The model to copy.
        out: A new folder, for the model and its report.
        coverage: How often a set is to hold the right label.
        precision: As for `label`.
        format: Whether the table is written as csv or xlsx.
        overwrite: Replace the model and the report that are in `out`.
        **reading: The options of `evaluate` for reading the input.

    Returns:
        Findings with the table "sets".

    Raises:
        UserError: If there are too few usable texts for `coverage`, or `out` is not empty.
    """
    if not 0.5 <= coverage < 1:
        raise UserError(
            f"{option('coverage')} is a share from 0.5 to below 1, such as 0.9, and cannot be {coverage}."
        )
    options, _ = options_for("calibrate", reading)
    original = LocalModel(describe_model(model), precision)
    info = original.info
    task = info.task
    rated = Texts(source, options, task)
    name = rated.name
    holding = new_model_folder(out, "calibrate", ("sets",), format, rated.given, info, overwrite=overwrite)
    with holding as (folder, new_model):
        refuse_doubtful_sheet(rated.rows, name)
        texts = rated.as_read()
        reference = rated.labels_in(rated.label_column())
        usable = _usable_rows(rated, reference, read_seen(info))
        _check_enough(len(usable), coverage, name)

        log.info("Scoring %s.", count(len(usable), task.unit))
        scores = original.predictor.score(texts[row] for row in usable)
        if unclassified := int((~scores.classified).sum()):
            warn(f"Left out: {count(unclassified, task.unit)} that the model cannot classify.")
        probabilities, reference = (
            scores.probabilities[scores.classified],
            reference[usable][scores.classified],
        )
        _check_enough(len(reference), coverage, name)
        groups = _groups(rated, usable[scores.classified], coverage)
        independent = len(reference) if groups is None else len(np.unique(groups))
        if independent < _STEADY_TEXTS:
            spread = 2 * np.sqrt(coverage * (1 - coverage) / independent)
            few = count(independent, task.unit if groups is None else "group")
            warn(
                f"With only {few}, this model's coverage may be some {100 * spread:.0f} points from the "
                f"stated one. {_STEADY_TEXTS} or more would steady it."
            )
        fitted = fit_calibration(task, probabilities, reference, coverage, groups)

        _save(info, fitted, Seen.of((texts[row] for row in usable), {}), new_model)
        basis = Basis(task.name, name, len(texts), describe_model(new_model).summary())
        result, sets = _assess(basis, info, fitted, probabilities, reference)
        write_calibration_card(new_model, result, info)
        findings = folder.write(calibration_page(task, result, sets), result, {"sets": sets})
        return replace(findings, files=[*findings.files, folder.location])


def _usable_rows(rated: Texts, labels: Integers, seen: Seen | None) -> Integers:
    """A model is too sure of what it was trained on, which would make the sets too small."""
    usable = labels != MISSING
    unit = rated.task.unit
    if uncoded := int((~usable).sum()):
        warn(f"Left out: {count(uncoded, unit)} without a label.")
    if seen is None:
        warn(f"This model has no record of its training data. Make sure that these {unit}s were not in it.")
    elif (trained := usable & rated.were_seen(seen)).any():
        warn(f"Left out: {count(int(trained.sum()), unit)} that the model was trained on.")
        usable &= ~trained
    return np.flatnonzero(usable)


def _groups(rated: Texts, rows: Integers, coverage: float) -> Integers | None:
    if rated.group_column is None:
        return None
    groups = group_codes(rated.cells(rated.group_column))[rows]
    if (found := len(np.unique(groups))) < (needed := fewest_groups(coverage)):
        raise UserError(
            f'A coverage of {coverage} on a new "{rated.group_column}" needs {rated.task.unit}s of at least '
            f"{needed}, and {rated.name} has those of {found}. Add more. For a model that will see only "
            f"these, add {option('no_groups', True)}."
        )
    return groups


def _check_enough(texts: int, coverage: float, source: str) -> None:
    if texts < (needed := fewest_texts(coverage)):
        fault = (
            f"A coverage of {coverage} needs at least {needed:,} labelled texts, and {source} has {texts:,}"
        )
        raise UserError(" ".join([f"{fault} to use.", *notes_so_far().warnings, "Add more."]))


def _assess(
    basis: Basis, info: ModelInfo, fitted: Calibration, probabilities: Probabilities, reference: Integers
) -> tuple[Calibrated, pa.Table]:
    """What the calibration does to the texts that it was fitted on: in all, and by their reference label."""
    task = info.task
    labels = task.decide(probabilities, info.threshold)[0]
    members = fitted.sets(task, probabilities, labels)
    holds, sizes = members[np.arange(len(labels)), reference], members.sum(axis=1)
    sample, targets = Sample(task, reference, labels, bootstrap=Bootstrap(2000)), targets_of(task, reference)
    stages = {"before": probabilities.astype(np.float64), "after": fitted.scaled(task, probabilities)}

    def described(rows: np.ndarray) -> Sets:
        def mean(values: np.ndarray) -> float | None:
            return float(values[rows].mean()) if rows.any() else None

        return Sets(int(rows.sum()), mean(labels == reference), mean(holds), mean(sizes > 1), mean(sizes))

    result = Calibrated(
        basis,
        fitted,
        all=described(np.ones(len(labels), dtype=bool)),
        single=described(sizes == 1),
        log_loss={stage: log_loss(task, logits_of(task, each), targets) for stage, each in stages.items()},
        reliability={stage: reliability(sample, each) for stage, each in stages.items()},
    )
    rows = [
        {"label": label, **vars(described(reference == index))} for index, label in enumerate(task.labels)
    ]
    return result, pa.Table.from_pylist(rows)


def _save(info: ModelInfo, fitted: Calibration, fitted_on: Seen, folder: Location) -> None:
    from evtcefr.model_store.model_folder import load_model, save_model

    network, tokenizer = load_model(info)
    if (seen := read_seen(info)) is not None:
        seen.write(folder)
    fitted_on.write(folder, "calibration")
    save_model(
        folder,
        task=info.task,
        network=network,
        tokenizer=tokenizer,
        max_tokens=info.max_tokens,
        provenance=info.provenance,
        threshold=info.threshold,
        calibration=fitted,
    )
