"""The public function behind ``evtcefr evaluate``."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from evtcefr.analysis.evaluate.comparison import Comparison
from evtcefr.analysis.evaluate.origin import Origin
from evtcefr.analysis.evaluate.outputs import WORK_FOLDER, assess, holding
from evtcefr.analysis.evaluate.ratings import read_given
from evtcefr.analysis.evaluate.result import Assessment
from evtcefr.analysis.evaluate.rubric import holds_scores, read_scores
from evtcefr.analysis.source import codebooks_of
from evtcefr.cluster import refuse_relative
from evtcefr.errors import UserError
from evtcefr.front_end import either, option
from evtcefr.inference.columns import LabelSettings, added_fields
from evtcefr.labeling.labels_for import PlaceForLabels, Wanted, labels_for
from evtcefr.labeling.local_model import LocalModel
from evtcefr.metrics.bootstrap import Bootstrap
from evtcefr.model_store.model_info import ModelInfo, describe_model
from evtcefr.notes import taking_notes, warn
from evtcefr.reading import Precision, options_for
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.tables.frames import Readable, locate_source
from evtcefr.tables.inputs import Input
from evtcefr.tables.listing import input_files
from evtcefr.tasks import TASKS, task_named
from evtcefr.tasks.labels import MISSING
from evtcefr.tasks.task import Long, Task
from evtcefr.texts.texts import Texts


@taking_notes()
def evaluate(
    source: Readable,
    *,
    out: PathLike | Location,
    model: PathLike | Location | None = None,
    task: str | None = None,
    predicted_column: str | None = None,
    by: str | Sequence[str] = (),
    rater_columns: str | Sequence[str] = (),
    balanced: bool = False,
    scores: bool = False,
    threshold: float | None = None,
    long: Long | None = None,
    precision: Precision = "auto",
    prefix: str | None = None,
    resamples: int = Bootstrap.resamples,
    seed: int = Bootstrap.seed,
    ray: bool | None = None,
    overwrite: bool = False,
    verbose: bool = False,
    **reading: Any,
) -> Assessment:
    """Measure how well a model, or a second column of labels, agrees with the reference labels of `source`.

    >>> evtcefr.evaluate("coded.csv", model="evt", out="evaluation").metrics["kappa"].value

    Args:
        source: A file, folder or glob of rows that have a reference label.
        out: The folder for metrics.json, report.html and the predictions.
        model: The model to evaluate. Give this, or else `task` and `predicted_column`.
        task, predicted_column: "evt", "cefr" or the name of the codebook whose model labelled `source`; and
            the column of labels to set against the reference.
        by: Columns whose subgroups are evaluated too.
        rater_columns: Columns of raters' labels, each compared with the others and with the predictions.
        balanced: Evaluate as many rows of each label as the rarest has.
        scores: Read the reference as a rubric's numbers. Any but whole numbers from 0 to 6 are read so
            anyway.
        resamples, seed: Those of the bootstrap. The seed also chooses the `balanced` rows.
        ray: Whether Ray Data does the labeling. By default it does for a corpus, and in a Ray job.
        overwrite: Replace files in `out` that you have changed, or that this function did not write.
        threshold, long, precision, prefix, verbose: As for `label`.
        **reading: Those of `label`, and: `label_column`, where the reference labels are; `level_base`, the
            number that means A1; and `group_column`, the instrument, learner or prompt, whose groups the
            intervals resample whole.

    Returns:
        Every figure with its 95% interval, and where the outputs are.

    Raises:
        UserError: If a column or label is unknown, or `out` holds files that are not an evaluation's.
    """
    refuse_relative(out)
    options, _ = options_for("evaluate", reading)
    bootstrap = Bootstrap(resamples, seed)
    out = locate(out)
    for_a_model = {"threshold": threshold, "long": long, "prefix": prefix, "ray": ray or None}
    _check_mode(
        model, predicted_column, for_a_model | {"precision": None if precision == "auto" else precision}
    )
    local = None if model is None else LocalModel(describe_model(model), precision)
    given = Input(locate_source(source), **vars(options))
    texts = Texts(
        given.location, options, _task_of_model(local.info, task) if local else _task_of_columns(given, task)
    )
    chosen = texts.task
    if scores and not chosen.ordinal:
        raise UserError(
            f"{option('scores', True)} is for a rubric's numbers, and {chosen.title} have no order. "
            "Leave it out."
        )

    with holding(out, input_files(out, texts.given), overwrite=overwrite) as output:
        predicted = texts.column("predicted_column", predicted_column) or _new_label_column(texts, prefix)
        reference = texts.label_column(apart_from=predicted)
        may_be_scores = chosen.ordinal and options.level_base is None
        comparison = Comparison(
            texts,
            label_column=reference,
            predicted_column=predicted,
            by=tuple(texts.each_column("by", by)),
            rater_columns=tuple(texts.each_column("rater_columns", rater_columns)),
            balanced=balanced,
            bootstrap=bootstrap,
            is_scored=scores or (may_be_scores and holds_scores(chosen, texts.cells(reference))),
        )
        if local is not None:
            settings = LabelSettings(threshold=threshold, long=long, prefix=prefix)
            wanted = Wanted(model=local, settings=settings, anew=True, through_ray=ray, verbose=verbose)
        elif texts.manifest is not None and predicted == f"{texts.manifest.settings.prefix}_label":
            wanted = Wanted(settings=LabelSettings(prefix=texts.manifest.settings.prefix), verbose=verbose)
        else:
            return assess(texts.rows, comparison, Origin(), out, output)

        # Whatever can be refused is refused before the model runs.
        (read_scores if comparison.is_scored else read_given)(texts.rows, comparison)
        work = out / WORK_FOLDER
        with _cleared_away(work):
            labelled = labels_for(texts, wanted, PlaceForLabels(work / "parts", None))
            if (labelled.coded != MISSING).any():
                warn(
                    "These figures are of the model's own labels, and not of those that people gave in "
                    "their place."
                )
            comparison = replace(comparison, predicted_column=f"{labelled.prefix}_label")
            info = labelled.local_model.info if labelled.local_model else None
            return assess(labelled.whole(), comparison, Origin.of(labelled.manifest, info), out, output)


@contextmanager
def _cleared_away(work: Location) -> Iterator[None]:
    """An interrupted evaluation of a corpus goes on from its finished parts, so those are kept."""
    try:
        yield
    except BaseException:
        if not (work / "parts").is_folder():
            work.remove()
        raise
    work.remove()


def _check_mode(model: object, predicted_column: str | None, for_a_model: dict[str, object]) -> None:
    if (model is None) == (predicted_column is None):
        raise UserError(
            f"Give either {option('model')}, to evaluate a model, or {option('task')} with "
            f"{option('predicted_column')}, to compare two columns of "
            f"labels{'' if model is None else ', but not both'}."
        )
    for name, value in for_a_model.items():
        if model is None and value is not None:
            raise UserError(
                f"{option(name)} sets how a model runs, and {option('predicted_column')} runs none. Leave "
                "it out."
            )


def _task_of_columns(given: Input, name: str | None) -> Task:
    """A user's codebook is known from the manifest of the labels that its model gave."""
    if name is not None and name.lower() in TASKS:
        return task_named(name)
    codebooks = {task.name: task for task in codebooks_of(given)}
    if name is None:
        raise UserError(f"Say which labels the columns hold, with {either('task', [*codebooks, *TASKS])}.")
    return codebooks.get(name.lower()) or task_named(name)


def _task_of_model(info: ModelInfo, name: str | None) -> Task:
    if name is not None and name.lower() != info.task.name:
        raise UserError(
            f"{info.name} is a model for the task {info.task.name}, not {name}. Leave {option('task')} out."
        )
    return info.task


def _new_label_column(texts: Texts, prefix: str | None) -> str:
    task = texts.task
    added = [field.name for field in added_fields(task, prefix)]
    if taken := [name for name in added if name in texts.names]:
        raise UserError(
            f'{texts.name} already has a column "{taken[0]}". Give the new columns other names with '
            f"{option('prefix')}, or evaluate those labels with {option('task', task.name)} "
            f"{option('predicted_column', added[0])}."
        )
    return added[0]
