"""The public function behind ``evtcefr evaluate``."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Unpack

from evtcefr.analysis.evaluate.comparison import Comparison
from evtcefr.analysis.evaluate.origin import Origin
from evtcefr.analysis.evaluate.outputs import WORK_FOLDER, assess, holding
from evtcefr.analysis.evaluate.ratings import read_given
from evtcefr.analysis.evaluate.result import Assessment
from evtcefr.analysis.evaluate.rubric import holds_scores, read_scores
from evtcefr.cluster import in_ray_job, refuse_relative
from evtcefr.errors import UserError
from evtcefr.inference.columns import LabelSettings, added_fields
from evtcefr.inference.precision import Precision
from evtcefr.labeling.command import label_input
from evtcefr.labeling.pool import PoolSettings
from evtcefr.metrics.bootstrap import Bootstrap
from evtcefr.model_store.model_info import ModelInfo, describe_model
from evtcefr.model_store.seen import read_seen
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.tables import columns
from evtcefr.tables.frames import Readable, locate_source
from evtcefr.tables.inputs import Input, Layout
from evtcefr.tables.listing import input_files
from evtcefr.tables.rows import CORPUS_ROWS, Rows
from evtcefr.tables.text_column import find_text_column
from evtcefr.tasks import TASKS, task_named
from evtcefr.tasks.labels import find_label_column
from evtcefr.tasks.task import Long, Task


def evaluate(
    source: Readable,
    *,
    out: PathLike | Location,
    model: PathLike | Location | None = None,
    task: str | None = None,
    predicted_column: str | None = None,
    label_column: str | None = None,
    text_column: str | None = None,
    stem_column: str | None = None,
    group_column: str | None = None,
    by: str | Sequence[str] = (),
    rater_columns: str | Sequence[str] = (),
    balanced: bool = False,
    level_base: int | None = None,
    scores: bool = False,
    sheet: str | None = None,
    threshold: float | None = None,
    long: Long | None = None,
    precision: Precision = "auto",
    prefix: str | None = None,
    resamples: int = Bootstrap.resamples,
    seed: int = Bootstrap.seed,
    ray: bool | None = None,
    overwrite: bool = False,
    verbose: bool = False,
    **layout: Unpack[Layout],
) -> Assessment:
    """Measure how well a model, or a second column of labels, agrees with the reference labels of `source`.

    >>> evtcefr.evaluate("coded.csv", model="evt", out="evaluation").metrics["kappa"].value

    Args:
        source: A file, folder or glob of rows that have a reference label.
        out: The folder for metrics.json, report.html and the predictions.
        model: The model to evaluate. Give this, or else `task` and `predicted_column`.
        task, predicted_column: "evt" or "cefr", and the column of labels to set against the reference.
        label_column, text_column: Where the reference labels and the texts are, if that is not obvious.
        group_column: The instrument, learner or prompt. Intervals then resample whole groups.
        by: Columns whose subgroups are evaluated too.
        rater_columns: Columns of raters' labels, each compared with the others and with the predictions.
        balanced: Evaluate as many rows of each label as the rarest has.
        level_base: For levels given as numbers, the number that means A1.
        scores: Read the reference as a rubric's numbers. Any but whole numbers from 0 to 6 are read so
            anyway.
        resamples, seed: Those of the bootstrap. The seed also chooses the `balanced` rows.
        ray: Whether Ray Data does the labeling. By default it does for a corpus, and in a Ray job.
        overwrite: Replace files in `out` that you have changed, or that this function did not write.
        stem_column, sheet, threshold, long, precision, prefix, verbose: As for `label`.
        **layout: `header_row`, `encoding` and `input_format`, as for `label`.

    Returns:
        Every figure with its 95% interval, and where the outputs are.

    Raises:
        UserError: If a column or label is unknown, or `out` holds files that are not an evaluation's.
    """
    refuse_relative(out)
    bootstrap, source, out = Bootstrap(resamples, seed), locate_source(source), locate(out)
    for_a_model = {"threshold": threshold, "long": long, "prefix": prefix, "ray": ray or None}
    _check_mode(
        model, predicted_column, for_a_model | {"precision": None if precision == "auto" else precision}
    )
    info = None if model is None else describe_model(model)
    chosen_task = _task(task, info)
    asked = Input(
        source,
        sheet,
        text_column,
        stem_column,
        label_column,
        group_column,
        level_base,
        unit=chosen_task.unit,
        **layout,
    )

    with holding(out, input_files(out, asked), overwrite=overwrite) as output:
        rows = Rows.at(asked)
        names = rows.schema.names

        def each_named(requested: str | Sequence[str], flag: str) -> tuple[str, ...]:
            wanted = [requested] if isinstance(requested, str) else requested
            return tuple(
                {columns.named_column(names, name, flag=flag, source=source.name): 0 for name in wanted}
            )

        if predicted_column is None:
            predicted = _new_label_column(names, chosen_task, prefix, source)
        else:
            (predicted,) = each_named(predicted_column, "--predicted-column")
        reference = find_label_column(chosen_task, rows.sample, asked, apart_from=predicted)
        if scores and not chosen_task.ordinal:
            raise UserError(
                f"--scores is for a rubric's numbers, and {chosen_task.title} have no order. Leave it out."
            )
        may_be_scores = chosen_task.ordinal and level_base is None
        comparison = Comparison(
            chosen_task,
            source=source.name,
            label_column=reference,
            predicted_column=predicted,
            text_column=_text_column(rows, asked, needed=info is not None),
            stem_column=columns.optional_column(names, stem_column, flag="--stem-column", source=source.name),
            group_column=columns.optional_column(
                names, group_column, flag="--group-column", source=source.name
            ),
            by=each_named(by, "--by"),
            rater_columns=each_named(rater_columns, "--rater-column"),
            level_base=level_base,
            balanced=balanced,
            bootstrap=bootstrap,
            is_scored=scores
            or (may_be_scores and holds_scores(chosen_task, rows.select([reference])[reference])),
            given=asked,
        )
        rows.check_plain([comparison.text_column, comparison.stem_column])
        if info is None:
            return assess(rows, comparison, Origin.read(source, predicted), out, output)

        # Whatever can be refused is refused before the model runs.
        given, work = (
            (read_scores if comparison.is_scored else read_given)(rows, comparison)[0],
            out / WORK_FOLDER,
        )
        # A job's driver is on the head node, which is not meant to run models.
        through_ray = (in_ray_job() or len(given) > CORPUS_ROWS) if ray is None else ray
        with _cleared_away(work, unless_interrupted=through_ray):
            labelled = label_input(
                replace(asked, text_column=comparison.text_column),
                info,
                work / ("parts" if through_ray else "rows.parquet"),
                LabelSettings(threshold=threshold, long=long, prefix=prefix),
                precision,
                PoolSettings() if through_ray else None,
                overwrite=True,
                verbose=verbose,
            ).out
            seen, calibrated_on = read_seen(info), read_seen(info, "calibration")
            origin = replace(Origin.read(labelled, predicted), seen=seen, calibrated_on=calibrated_on)
            return assess(Rows.at(Input(labelled)), comparison, origin, out, output)


@contextmanager
def _cleared_away(work: Location, *, unless_interrupted: bool) -> Iterator[None]:
    """An interrupted evaluation of a corpus goes on from its finished parts, so those are kept."""
    try:
        yield
        unless_interrupted = False
    finally:
        if not unless_interrupted:
            work.remove()


def _check_mode(model: object, predicted_column: str | None, for_a_model: dict[str, object]) -> None:
    if (model is None) == (predicted_column is None):
        raise UserError(
            "Give either --model, to evaluate a model, or --task with --predicted-column, to compare two "
            f"columns of labels{'' if model is None else ', but not both'}."
        )
    for name, value in for_a_model.items():
        if model is None and value is not None:
            raise UserError(
                f"--{name} sets how a model runs, and --predicted-column runs none. Leave it out."
            )


def _task(name: str | None, info: ModelInfo | None) -> Task:
    if info is None:
        if name is None:
            raise UserError(f"Say which labels the columns hold, with --task {' or --task '.join(TASKS)}.")
        return task_named(name)
    if name is not None and task_named(name) is not info.task:
        raise UserError(
            f"{info.name} is a model for the task {info.task.name}, not {name}. Leave --task out."
        )
    return info.task


def _new_label_column(names: Sequence[str], task: Task, prefix: str | None, source: Location) -> str:
    added = [field.name for field in added_fields(task, prefix)]
    if taken := [name for name in added if name in names]:
        raise UserError(
            f'{source.name} already has a column "{taken[0]}". Give the new columns other names with '
            f"--prefix, or evaluate those labels with --task {task.name} --predicted-column {added[0]}."
        )
    return added[0]


def _text_column(rows: Rows, asked: Input, *, needed: bool) -> str | None:
    """Two columns of labels can be compared without their texts."""
    with suppress(*(() if needed or asked.text_column else (UserError,))):
        return find_text_column(rows.sample, asked)
    return None
