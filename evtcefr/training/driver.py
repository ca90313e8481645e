"""A run from beginning to end, as the driver sees it. The driver needs no GPU and runs no model."""

import importlib.util
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.cluster import ray_session, refuse_relative
from evtcefr.errors import UserError
from evtcefr.front_end import option, setting
from evtcefr.model_store.model_info import ModelInfo, describe_model, trained_model
from evtcefr.model_store.seen import read_seen
from evtcefr.model_store.settings import SETTINGS_FILE
from evtcefr.notes import taking_notes, warn
from evtcefr.reading import options_for
from evtcefr.reports.wording import count
from evtcefr.storage.locations import PathLike, locate
from evtcefr.storage.output import Output
from evtcefr.tables.frames import Readable
from evtcefr.tables.writing import write_table
from evtcefr.tasks.labels import MISSING
from evtcefr.tasks.task import WORDING_VERSION
from evtcefr.texts.texts import Texts
from evtcefr.training.codebook.coded import with_its_codebook
from evtcefr.training.data.corpora import joined
from evtcefr.training.data.examples import Examples, choose_examples
from evtcefr.training.data.labelled_table import read_labelled, starter_data
from evtcefr.training.data.splits import SPLITS, TEST, TRAIN, VALIDATION
from evtcefr.training.events import epoch_figures
from evtcefr.training.job import Job
from evtcefr.training.recipe import Recipe, RidgeRecipe, load_recipe, without_retired_settings
from evtcefr.training.ridge.corpus import read_corpora
from evtcefr.training.run_folder import RunData, RunFolder, RunRecord

if TYPE_CHECKING:
    from evtcefr.analysis.evaluate.result import Assessment

log = logging.getLogger(__name__)

_TRIAL_ROWS = 256


@dataclass(frozen=True)
class TrainedModel:
    """The result of `train`.

    Attributes:
        model: The model folder, for `load`.
        evaluation: That of the held-out rows. None if a resumed run had finished already, or if the data
            has a rubric's scores and no levels.
    """

    model: str
    evaluation: "Assessment | None"


@taking_notes()
def train(
    recipe: PathLike,
    *,
    out: PathLike,
    data: Readable | Sequence[Readable] | None = (),
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    resume: bool = False,
    overwrite: bool = False,
    max_steps: int | None = None,
    keep_checkpoints: bool = False,
    split_column: str | None = None,
    rater_columns: str | Sequence[str] = (),
    folds: int | None = None,
    features: PathLike | None = None,
    on_epoch: Callable[[dict[str, float]], object] | None = None,
    verbose: bool = False,
    **reading: Any,
) -> TrainedModel:
    """Train a model on Ray Train, and evaluate it on held-out rows.

    >>> evtcefr.train("evt-lora", data="coded.csv", settings={"encoder": "evt"}, out="runs/mine").model

    Args:
        recipe: A bundled recipe's name, or a YAML file.
        out: The run's folder, local or on s3://.
        data: Labelled texts, or a list of several corpora. By default the bundled starter data.
        settings: Changes to the recipe, such as ``{"epochs": 3, "loss.margin": 0}``.
        workers: How many to train on. By default as many free GPUs as a batch keeps busy, or else one worker.
        device: "auto" takes GPUs if the cluster has or can add any.
        resume: Go on from the run's last checkpoint, if it has one.
        overwrite: Replace the run that is in `out`.
        max_steps: Make a trial, which stops after this step and can be resumed.
        keep_checkpoints: Keep the last checkpoint and the best epochs when the run has finished.
        split_column: A column that says train, validation or test. By default one named split.
        rater_columns: For CEFR, several raters' columns, whose mean is learnt.
        folds: For a ridge recipe, cross-validate in this many folds of whole groups. By default in five or,
            where several corpora have levels, by leaving out each corpus.
        features: For a ridge recipe, the folder that keeps the encoder's features. By default in the run.
        on_epoch: Is given each epoch's figures, once and in order: ``epoch``, ``step``, the training ``loss``
            and the validation metrics, such as ``kappa``. ``ray.tune.report`` fits as it is.
        verbose: Show Ray's and DeepSpeed's messages.
        **reading: As for `evaluate`. Each learner, prompt or instrument of `group_column` stays in one split.

    Returns:
        The model folder, and its evaluation.

    Raises:
        UserError: If the recipe or the data will not do, or `out` holds another run.
        RunError: If training fails. The last checkpoint is kept.
    """
    refuse_relative(out)
    if importlib.util.find_spec("deepspeed") is None:
        raise UserError(
            "Training needs DeepSpeed, which is installed on Linux only. Use Linux, WSL or a cluster."
        )
    if device not in ("auto", "cpu", "cuda"):
        raise UserError(
            f'Training takes the device auto, cpu or cuda, and not "{device}". Choose how many GPUs with '
            f"{option('workers')}, and which ones with the environment variable CUDA_VISIBLE_DEVICES."
        )
    for name, value in (("workers", workers), ("max_steps", max_steps)):
        if value is not None and value < 1:
            raise UserError(f"{option(name)} must be at least 1.")
    run, resolved = RunFolder(locate(out)), load_recipe(recipe, settings)
    options, _ = options_for("train", reading)
    resolved = with_its_codebook(resolved, data, options)
    task = resolved.its_task()
    _check_suits(resolved, folds=folds, features=features, max_steps=max_steps)
    if on_epoch is not None and isinstance(resolved, RidgeRecipe):
        raise UserError(
            f"A ridge recipe has no epochs. Leave out {option('on_epoch')}, and read the result's evaluation."
        )
    if data is None or (isinstance(data, tuple) and not data):
        data = starter_data(task)
    given = data if isinstance(data, list | tuple) else [data]
    if not given:
        raise UserError(f"{option('data')} names no corpus.")
    sources = [Texts(cast(Readable, each), options, task) for each in given]
    raters = [rater_columns] if isinstance(rater_columns, str) else list(rater_columns)
    inputs = [file.location for texts in sources for file in texts.files]
    if overwrite and isinstance(resolved, Recipe) and resolved.teacher:
        inputs.append(describe_model(resolved.teacher).folder)
    if overwrite and (parent := trained_model(resolved.encoder)) is not None:
        inputs.append(parent.folder)
    with run.output(inputs).held() as output:
        run.check_free(resume=resume, overwrite=overwrite)
        earlier = run.record() if resume else None
        if isinstance(resolved, RidgeRecipe):
            corpora = read_corpora(sources, resolved, split_column=split_column, rater_columns=raters)
            _describe(corpora.examples)
            if earlier is not None and _has_finished(run, earlier, resolved, corpora.fingerprint):
                return TrainedModel(str(run.model), None)
            from evtcefr.training.ridge.run import Resources, RidgeRun

            resources = Resources(
                run.features if features is None else locate(features), workers, device, verbose
            )
            return TrainedModel(str(run.model), RidgeRun(resolved, corpora, run, folds)(resources, output))

        # A run goes on with its texts as it first read them.
        wording = WORDING_VERSION if earlier is None else earlier.data.wording
        if wording < 3:
            sources = [texts.as_release_0_1_read_them(with_stems=False) for texts in sources]
        table = joined(
            [
                read_labelled(
                    texts,
                    wording=task.wording_of_version_1 if wording == 1 else task.wording,
                    split_column=split_column,
                    needs_labels=not resolved.teacher,
                    rater_columns=raters,
                    soft_labels=resolved.soft_labels,
                )
                for texts in sources
            ]
        )
        examples = choose_examples(table, resolved)
        _describe(examples)

        if earlier is not None and _has_finished(run, earlier, resolved, examples.fingerprint):
            if on_epoch is not None:
                for epoch in earlier.epochs or ():
                    on_epoch(epoch_figures(epoch))
            return TrainedModel(str(run.model), None)
        job = Job(resolved, run, max_steps)
        is_prepared = earlier is not None and (run.initial_model / SETTINGS_FILE).exists()
        data_record = RunData(table.name, examples.fingerprint, examples.counts(), wording)
        return _run(
            job,
            examples,
            data_record,
            is_prepared,
            workers,
            device,
            keep_checkpoints,
            on_epoch,
            verbose,
            output,
        )


def _check_suits(
    recipe: Recipe | RidgeRecipe, *, folds: int | None, features: PathLike | None, max_steps: int | None
) -> None:
    if isinstance(recipe, RidgeRecipe) and max_steps is not None:
        raise UserError(f"A ridge recipe takes no steps. Leave out {option('max_steps')}.")
    for name, value in (("folds", folds), ("features", features)):
        if isinstance(recipe, Recipe) and value is not None:
            raise UserError(
                f"{option(name)} is for a ridge recipe, such as cefr-ratings. This one fine-tunes the "
                "encoder, and is evaluated on one held-out split."
            )
    if folds is not None and folds < 2:
        raise UserError(f"{option('folds')} must be at least 2.")
    if features is not None:
        refuse_relative(features)


def _has_finished(run: RunFolder, earlier: RunRecord, recipe: Recipe | RidgeRecipe, fingerprint: str) -> bool:
    """Whether a run that is resumed has nothing left to do. It must be the same run."""
    run.check_same(replace(earlier, recipe=without_retired_settings(earlier.recipe)), recipe, fingerprint)
    if earlier.status == "finished":
        log.info("This run has finished already.")
    return earlier.status == "finished"


def _run(
    job: Job,
    examples: Examples,
    data_record: RunData,
    is_prepared: bool,
    workers: int | None,
    device: str,
    keep: bool,
    on_epoch: Callable[[dict[str, float]], object] | None,
    verbose: bool,
    output: Output,
) -> TrainedModel:
    # These bring in torch and Ray, which a mistake in the arguments should not have to wait for.
    from evtcefr.training.launch.sizing import scaling
    from evtcefr.training.launch.trainer import run_workers
    from evtcefr.training.loop.schedule import Schedule
    from evtcefr.training.model_card import write_training_card
    from evtcefr.training.monitor import Monitor
    from evtcefr.training.preparation import StartingPoint

    recipe, run, began = job.recipe, job.run, time.monotonic()
    start = None if is_prepared else StartingPoint(recipe, examples)
    schedule = Schedule(recipe, len(examples.texts_and_labels(TRAIN)))
    steps = min(schedule.total_steps, job.max_steps or schedule.total_steps)
    held_out, rows = _held_out(examples, is_trial=steps < schedule.total_steps)
    if schedule.is_head_only(steps - 1):
        warn(
            "These steps train the head alone. To train the encoder too, add "
            f"{setting('head_only_epochs', 0)}."
        )
    record = RunRecord(status="started", recipe=recipe.as_dict(), data=data_record)

    with ray_session(log_file=run.root / "ray.log", paths=[run.root], verbose=verbose) as cluster:
        use_gpus = cluster.gpus > 0 if device == "auto" else device != "cpu"
        config = scaling(cluster, workers, use_gpus=use_gpus, step_tokens=_step_tokens(examples, recipe))
        size = cast(dict[str, float], config.resources_per_worker)
        with cluster.starting(cast(int, config.num_workers), cpus=size["CPU"], gpus=size["GPU"]):
            cluster.check_storage(run.root, gpus=size["GPU"])
        output.claim.check()
        if start is not None:
            run.clear()
        run.write_record(record)
        (run.root / "recipe.yaml").write_bytes(recipe.as_yaml().encode())
        write_table(examples.split_table(), run.root / "splits.csv")
        run.held_out_texts.write_json([examples.data.texts[row] for row in rows])
        if start is not None:
            start.write(run)
            del start
        monitor = Monitor(
            run.root / "tensorboard",
            total_steps=steps,
            head_only_epochs=recipe.head_only_epochs,
            on_epoch=on_epoch,
        )
        with monitor:
            finished = run_workers(job, config, monitor)

    output.claim.check()
    seen = examples.seen().including(read_seen(describe_model(run.initial_model)))
    seen.write(run.model)
    seen.write_groups(run.root)
    info, state = describe_model(run.model), finished.state
    evaluation = _assess(examples, rows, held_out, info, finished.probabilities, run)
    write_training_card(info, recipe, examples, state, evaluation.markdown())
    assert monitor.started is not None
    is_trial = info.provenance.trial
    run.write_record(
        replace(
            record,
            status="trial" if is_trial else "finished",
            steps=state.step,
            epochs=state.history,
            averaged_epochs=[] if is_trial else state.best_epochs(recipe),
            precision=monitor.started.precision,
            workers=monitor.started.workers,
            restarts=monitor.restarts,
            seconds=round(time.monotonic() - began),
        )
    )
    if not is_trial:
        run.work.remove()
        if not keep:
            run.checkpoints.remove()
    return TrainedModel(str(run.model), evaluation)


def _step_tokens(examples: Examples, recipe: Recipe) -> float:
    """About how many tokens a batch has, at four characters to a token."""
    tokens = [min(len(examples.data.texts[row]) / 4 + 2, recipe.max_tokens) for row in examples.rows(TRAIN)]
    return float(np.mean(tokens)) * min(recipe.batch_size, len(tokens))


def _describe(examples: Examples) -> None:
    sizes = ", ".join(f"{sum(counts.values()):,} {split}" for split, counts in examples.counts().items())
    log.info("Rows from %s: %s.", examples.data.name, sizes)
    if examples.decoys:
        log.info("Training adds %s decoys, made from training rows.", f"{len(examples.decoys):,}")
    for reason, rows in examples.left_out().most_common():
        warn(f"Left out {count(rows, 'row')}: {reason}. See splits.csv.")


def _held_out(examples: Examples, *, is_trial: bool) -> tuple[int, NDArray[np.int64]]:
    """The split and rows to end on. A trial is to be quick, and must not use up the test split."""
    if is_trial:
        rows = examples.rows(VALIDATION)
        return VALIDATION, rows[:: -(-len(rows) // _TRIAL_ROWS)]
    split = TEST if TEST in examples.splits else VALIDATION
    return split, examples.rows(split)


def _assess(
    examples: Examples,
    rows: NDArray[np.int64],
    split: int,
    info: ModelInfo,
    probabilities: NDArray[np.float32],
    run: RunFolder,
) -> "Assessment":
    from evtcefr.analysis.evaluate.held_out import assess_held_out

    data, labels, label_column = examples.data, examples.data.labels[rows], examples.data.label_column
    if (labels == MISSING).all():
        before = sum(len(examples.texts_and_labels(earlier)) for earlier in range(split))
        teachers = run.read_teachers_scores()[before + np.searchsorted(examples.rows(split), rows)]
        labels, label_column = data.task.decide(teachers)[0], "the teacher's label"
        warn("The data has no labels, so these figures show agreement with the teacher, not with people.")
    columns = {
        **{name: data.table[name].take(rows) for name in data.cluster_columns},
        "data_row": rows + 1,
        "text": [data.texts[row] for row in rows],
        "label": [data.task.labels[label] for label in labels],
    }
    return assess_held_out(
        pa.table(columns),
        info=info,
        probabilities=probabilities,
        text_column="text",
        label_column="label",
        group_column=data.group_column,
        users_label_column=label_column,
        split_name=SPLITS[split],
        seen=read_seen(info),
        out=run.root / "evaluation",
    )
