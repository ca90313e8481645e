"""``evtcefr adapt``: a copy of a CEFR model that rates on the scale of the user's own raters."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.analysis.adapt.page import adaptation_page, write_adaptation_card
from evtcefr.analysis.adapt.result import Adaptation
from evtcefr.analysis.audit.sheet import refuse_doubtful_sheet
from evtcefr.analysis.findings import Findings, Format
from evtcefr.analysis.new_model import new_model_folder
from evtcefr.analysis.result import Basis
from evtcefr.errors import UserError
from evtcefr.inference.columns import stored_numbers
from evtcefr.labeling.labelled import label_names
from evtcefr.labeling.local_model import LocalModel
from evtcefr.labeling.stored import Stored, sets_of_labels
from evtcefr.metrics import statistics
from evtcefr.metrics.bootstrap import Bootstrap, Estimate, View, estimate
from evtcefr.metrics.confusion import Floats, Integers
from evtcefr.metrics.groups import group_codes
from evtcefr.metrics.sample import Sample
from evtcefr.model_store.model_info import ModelInfo, describe_model
from evtcefr.model_store.ready import latest
from evtcefr.model_store.seen import Seen, hashes, read_seen
from evtcefr.notes import note, notes_so_far, taking_notes, warn
from evtcefr.reading import Precision, options_for
from evtcefr.reports.wording import count, number
from evtcefr.storage.locations import Location, PathLike
from evtcefr.tables.frames import Readable
from evtcefr.tasks import CEFR
from evtcefr.tasks.labels import MISSING
from evtcefr.tasks.scale import MAX_ROWS, Scale, fit_scale, moved, slopes_of, tilt
from evtcefr.terminal import ProgressBar
from evtcefr.texts.texts import Texts

FEWEST_RATINGS = 30

_SEED = 42
_FEWEST_GROUPS = 3
# Correcting the score needs the texts' features, and fewer ratings than this seldom bear a correction out.
_WORTH_READING_AGAIN = 100
_TEXTS_AT_ONCE = 32
_LEAST_PROBABILITY = float(np.finfo(np.float32).tiny)
_STATISTICS = (statistics.qwk, statistics.accuracy, statistics.adjacent_accuracy, statistics.smd)


@taking_notes()
def adapt(
    source: Readable,
    *,
    out: PathLike | Location,
    model: PathLike | Location | None = None,
    precision: Precision = "auto",
    format: Format = "csv",
    overwrite: bool = False,
    **reading: Any,
) -> Findings:
    """Put a CEFR model on your raters' scale, and say by cross-validation how well it then agrees with them.

    >>> evtcefr.adapt("rated.xlsx", out="mine").figures["agreement"]["after"]["qwk"]["value"]

    Args:
        source: A table of at least 30 texts, each with its level. They should be typical of the texts that
            the new model will rate, since it takes its mean and spread from them.
        out: A new folder, for the model and its report.
        model: The model to start from. By default the ready model ``cefr``.
        precision: The encoder's number type while it reads the texts.
        format: Whether the tables are written as csv or xlsx.
        overwrite: Replace the model and the report that are in `out`.
        **reading: The options of `evaluate` for reading the input, but for stems. Cross-validation and
            intervals keep the texts of each `group_column` together.

    Returns:
        Findings whose ``figures["agreement"]`` has the statistics "before", "after" and of "length" alone.

    Raises:
        UserError: If there are too few usable ratings, the adapted model would agree less well than the
            original, `model` is not a CEFR model, or `out` is not empty.
    """
    options, _ = options_for("adapt", reading)
    original = LocalModel(describe_model(latest(CEFR.name) if model is None else model), precision)
    info = original.info
    if info.task is not CEFR:
        raise UserError(
            f"{info.name} gives {info.task.title}, which have no scale to move. To fit it to your own "
            "labels, use `evtcefr calibrate`, or `evtcefr train evt-lora --set encoder=evt`."
        )
    rated = Texts(source, options, CEFR)
    holding = new_model_folder(
        out, "adapt", ("agreement", "levels"), format, rated.given, info, overwrite=overwrite
    )
    with holding as (folder, new_model):
        refuse_doubtful_sheet(rated.rows, rated.name)
        result, tables = _adapt(rated, original, new_model)
        write_adaptation_card(new_model, result)
        findings = folder.write(adaptation_page(result, tables), result, tables)
        return replace(findings, files=[*findings.files, folder.location])


def _adapt(rated: Texts, original: LocalModel, new_model: Location) -> tuple[Adaptation, dict[str, pa.Table]]:
    info = original.info
    all_texts = [text or "" for text in rated.as_read()]
    all_levels = rated.labels_in(rated.label_column())
    seen = read_seen(info)
    rows = _usable_rows(
        all_texts, all_levels, np.zeros(len(all_texts), bool) if seen is None else rated.were_seen(seen)
    )
    groups = _groups(rated, all_texts)
    _check_enough(all_levels[rows], groups[rows], rated.name)

    from evtcefr.model_store.model_folder import load_model, save_model

    network, tokenizer = load_model(info)
    layer = network.output_layer(len(CEFR.labels))
    weight, bias = (each.detach().double().numpy() for each in (layer.weight, layer.bias))
    own_slopes = slopes_of(layer)
    logits = _stored_logits(rated, info, rows) if len(rows) < _WORTH_READING_AGAIN else None
    if logits is None:
        features, slopes = _features(original, [all_texts[row] for row in rows]), own_slopes
        logits = features @ weight.T + bias
    else:  # the model's own score is all that moving it needs
        note(f"{rated.name} holds this model's labels, so only their level and spread are fitted.")
        features, slopes = tilt(logits - bias)[:, None], np.ones(1)
    is_read = ~np.isnan(features[:, 0])
    if not is_read.all():
        warn(f"Left out: {count(int((~is_read).sum()), 'text')} that the model cannot rate.")
    rows, features, logits = rows[is_read], features[is_read], logits[is_read]
    texts, levels, groups = [all_texts[row] for row in rows], all_levels[rows], groups[rows]
    _check_enough(levels, groups, rated.name)

    fit = partial(fit_scale if slopes is own_slopes else moved, slopes=slopes)
    given = {"before": logits.argmax(axis=1), **_cross_validated(features, texts, levels, groups, fit)}
    agreement = {name: _agreement(levels, each, groups) for name, each in given.items()}
    _refuse_if_no_better(info, agreement)
    scale = fit(features, levels)
    if slopes is not own_slopes:
        scale = replace(scale, slopes=scale.slopes * own_slopes)
    scale.write_into(layer)

    fitted = "output layer" if scale.is_refitted else "level and spread"
    provenance = info.provenance
    recipe = {
        **provenance.recipe,
        "adapted": {"from": info.fingerprint, "ratings": len(rows), "fitted": fitted},
    }
    Seen.of(texts, {}).including(seen).write(new_model)
    save_model(
        new_model,
        task=CEFR,
        network=network,
        tokenizer=tokenizer,
        max_tokens=info.max_tokens,
        provenance=replace(provenance, recipe=recipe, starter_data_only=False, model_written_only=False),
    )

    if read_seen(info, "calibration") is not None:  # a recipe's own gives way to that of these ratings
        warn("The calibration was for the old scale, and is gone. Calibrate the new model on other texts.")
    basis = Basis(CEFR.name, rated.name, len(all_levels), describe_model(new_model).summary())
    result = Adaptation(basis, len(rows), fitted, rated.group_column, agreement, info.summary())
    tables = {
        "agreement": pa.Table.from_pylist(
            [
                {"levels": name, "statistic": statistic}
                | {key: getattr(found, key) for key in ("value", "low", "high")}
                for name, each in agreement.items()
                for statistic, found in each.items()
            ]
        ),
        "levels": pa.table(
            {"row": rows + 1}
            | {name: label_names(CEFR, each) for name, each in ({"rating": levels} | given).items()}
        ),
    }
    return result, tables


def _usable_rows(texts: list[str], levels: Integers, was_trained_on: NDArray[np.bool_]) -> Integers:
    has_both = (levels != MISSING) & (hashes(texts) != 0)
    rows = np.flatnonzero(has_both & ~was_trained_on)
    if learnt := int((has_both & was_trained_on).sum()):
        warn(f"Left out: {count(learnt, 'text')} that the model was trained on.")
    if not has_both.all():
        warn(f"Left out: {count(int((~has_both).sum()), 'row')} without a text or a level.")
    if len(rows) > MAX_ROWS:
        warn(f"A random {MAX_ROWS:,} of the {len(rows):,} ratings were used.")
        rows = np.sort(np.random.default_rng(_SEED).choice(rows, MAX_ROWS, replace=False))
    flags = CEFR.flags([texts[row] for row in rows])
    is_foreign = np.array(["not_english" in each for each in flags], dtype=bool)
    if is_foreign.any():
        warn(f"Left out: {count(int(is_foreign.sum()), 'text')} that did not look like English.")
    return rows[~is_foreign]


def _groups(rated: Texts, texts: list[str]) -> Integers:
    """A number for each set of rows that must stay together: a group, or the ratings of one text."""
    if rated.group_column:
        return group_codes(rated.cells(rated.group_column))
    return np.unique(hashes(texts), return_inverse=True)[1]


def _check_enough(levels: Integers, groups: Integers, source: str) -> None:
    if len(levels) < FEWEST_RATINGS:
        fault = f"at least {FEWEST_RATINGS} rated texts, and {source} has {len(levels)} to use"
    elif len(set(levels)) < 2:
        fault = f"texts of several levels, and all in {source} are {CEFR.labels[levels[0]]}"
    elif len(set(groups)) < _FEWEST_GROUPS:
        fault = f"at least {_FEWEST_GROUPS} different texts or groups, and {source} has {len(set(groups))}"
    else:
        return
    raise UserError(" ".join([f"Adapting needs {fault}.", *notes_so_far().warnings, "Add more."]))


def _stored_logits(rated: Texts, info: ModelInfo, rows: Integers) -> Floats | None:
    """Those of `rows`, if the table holds this model's probabilities for these texts, with all digits."""
    for _, prefix in sets_of_labels(rated.names, [CEFR], None):
        stored = Stored(rated, prefix)
        manifest = stored.manifest
        columns = [stored.results.get(f"p_{level.lower()}") for level in CEFR.labels]
        if (
            not (manifest and manifest.model and manifest.model.fingerprint == info.fingerprint)
            or None in columns
        ):
            continue
        is_read_alike = (
            manifest.settings.text_column == rated.columns.text and manifest.settings.long != "truncate"
        )
        probabilities = np.column_stack([stored_numbers(column) for column in columns])[rows]
        if is_read_alike and stored.is_current[rows].all() and (probabilities > _LEAST_PROBABILITY).all():
            return np.log(probabilities) / (info.calibration.slope if info.calibration else 1)
    return None


def _features(model: LocalModel, texts: list[str]) -> Floats:
    parts = []
    with ProgressBar("Reading", unit="texts", total=len(texts)) as bar:
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            parts.append(model.predictor.features(texts[start : start + _TEXTS_AT_ONCE]))
            bar.advance(len(parts[-1]))
    return np.concatenate(parts).astype(np.float64)


def _cross_validated(
    features: Floats,
    texts: list[str],
    levels: Integers,
    groups: Integers,
    fit: Callable[[Floats, Integers], Scale],
) -> dict[str, Integers]:
    """Each text's level from the adapted model and from its length, both fitted without its fold.

    What to fit is chosen anew in each fold, so the choice does not flatter the result.
    """
    from sklearn.model_selection import GroupKFold

    length = np.log([[len(text.split())] for text in texts])
    scores = {"after": np.empty(len(levels)), "length": np.empty(len(levels))}
    folds = GroupKFold(
        min(10 if len(levels) < 500 else 5, len(set(groups))), shuffle=True, random_state=_SEED
    )
    for kept, held in folds.split(features, groups=groups):
        scores["after"][held] = fit(features[kept], levels[kept]).scores(features[held])
        scores["length"][held] = moved(length[kept], levels[kept], np.ones(1)).scores(length[held])
    return {
        name: each.round().clip(0, len(CEFR.labels) - 1).astype(np.int64) for name, each in scores.items()
    }


def _agreement(levels: Integers, given: Integers, groups: Integers) -> dict[str, Estimate]:
    sample = Sample(CEFR, levels, given, groups, Bootstrap(2000))
    return estimate(sample.tally(), {"": View(_STATISTICS)}, sample.bootstrap)[""][0].metrics


def _refuse_if_no_better(info: ModelInfo, agreement: dict[str, dict[str, Estimate]]) -> None:
    before, after, length = (agreement[name]["qwk"].value or 0.0 for name in ("before", "after", "length"))
    if after < before:
        raise UserError(
            f"{info.name} agrees better with these ratings as it is (QWK {number(before)}) than adapted "
            f"({number(after)}, cross-validated), so no model was saved. Keep using it, or add more ratings."
        )
    if after <= length:
        warn(
            f"The adapted model does not beat length alone (QWK {number(after)} against {number(length)}), "
            "so these ratings give no reason to use it. Check them, or add more."
        )
