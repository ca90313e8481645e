"""The public function behind ``evtcefr evaluate``."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from evtcefr.cluster import in_ray_job, refuse_relative
from evtcefr.errors import UserError
from evtcefr.evaluation.comparison import Plan
from evtcefr.evaluation.origin import Origin
from evtcefr.evaluation.outputs import WORK_FOLDER, assess, check_destination
from evtcefr.evaluation.ratings import read_given
from evtcefr.evaluation.result import Assessment
from evtcefr.inference.columns import added_fields
from evtcefr.inference.precision import Precision
from evtcefr.labeling import label
from evtcefr.metrics.bootstrap import Bootstrap
from evtcefr.model_store.model_info import ModelInfo, describe_model
from evtcefr.model_store.seen import read_seen
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.tables import columns
from evtcefr.tables.rows import CORPUS_ROWS, Rows
from evtcefr.tasks import TASKS, task_named
from evtcefr.tasks.task import Long, Task


def evaluate(
    source: PathLike | Location,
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
    sheet: str | None = None,
    threshold: float | None = None,
    long: Long | None = None,
    precision: Precision = "auto",
    prefix: str | None = None,
    resamples: int = Bootstrap.resamples,
    seed: int = Bootstrap.seed,
    ray: bool | None = None,
    verbose: bool = False,
) -> Assessment:
    """Compare the reference labels of `source` with a `model`'s, or with `predicted_column` of a `task`.

    Writes metrics.json, report.html and the predictions into the folder `out`. The arguments are the
    options of ``evtcefr evaluate``. With `ray` left at None, Ray Data labels a corpus, and any input of a
    Ray job.
    """
    refuse_relative(out)
    bootstrap, source, out = Bootstrap(resamples, seed), locate(source), locate(out)
    for_a_model = {"threshold": threshold, "long": long, "prefix": prefix, "ray": ray or None}
    _check_mode(
        model, predicted_column, for_a_model | {"precision": None if precision == "auto" else precision}
    )
    check_destination(source, out)
    info = None if model is None else describe_model(model)
    chosen_task = _task(task, info)

    rows = Rows.at(source, sheet)
    names = rows.schema.names

    def named(requested: str, flag: str) -> str:
        return columns.named_column(names, requested, flag=flag, source=source.name)

    def each_named(requested: str | Sequence[str], flag: str) -> tuple[str, ...]:
        wanted = [requested] if isinstance(requested, str) else requested
        return tuple(dict.fromkeys(named(name, flag) for name in wanted))

    if predicted_column is None:
        predicted = _new_label_column(names, chosen_task, prefix, source)
    else:
        predicted = named(predicted_column, "--predicted-column")
    plan = Plan(
        chosen_task,
        source=source.name,
        label_column=columns.label_column(
            names if label_column else [name for name in names if name != predicted] or names,
            label_column,
            source=source.name,
            preferred=("label", chosen_task.name, chosen_task.label_noun),
        ),
        predicted_column=predicted,
        text_column=_text_column(rows, text_column, source, needed=info is not None),
        stem_column=None if stem_column is None else named(stem_column, "--stem-column"),
        group_column=None if group_column is None else named(group_column, "--group-column"),
        by=each_named(by, "--by"),
        rater_columns=each_named(rater_columns, "--rater-column"),
        level_base=level_base,
        balanced=balanced,
        bootstrap=bootstrap,
    )
    rows.check_plain([plan.text_column, plan.stem_column])
    if info is None:
        return assess(rows, plan, Origin.read(source, predicted), out)

    # Whatever can be refused is refused before the model runs.
    (given, _), work = read_given(rows, plan), out / WORK_FOLDER
    seen, calibrated_on = read_seen(info), read_seen(info, "calibration")
    # A job's driver is on the head node, which is not meant to run models.
    through_ray = (in_ray_job() or len(given) > CORPUS_ROWS) if ray is None else ray
    labelled = label(
        source,
        model=info.source,
        out=work / ("parts" if through_ray else "rows.parquet"),
        text_column=plan.text_column,
        stem_column=plan.stem_column,
        sheet=sheet,
        threshold=threshold,
        precision=precision,
        long=long,
        prefix=prefix,
        overwrite=True,
        verbose=verbose,
    ).out
    origin = replace(Origin.read(labelled, predicted), seen=seen, calibrated_on=calibrated_on)
    assessment = assess(Rows.at(labelled), plan, origin, out)
    # Only now, so that an interrupted evaluation of a corpus goes on from its finished parts.
    work.remove()
    return assessment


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


def _text_column(rows: Rows, requested: str | None, source: Location, *, needed: bool) -> str | None:
    """Two columns of labels can be compared without their texts."""
    with suppress(*(() if needed or requested else (UserError,))):
        return columns.text_column(rows.schema.names, requested, source=source.name)
    return None
