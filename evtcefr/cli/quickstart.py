"""evtcefr quickstart"""

import logging
import shlex
from typing import TYPE_CHECKING, Annotated

from typer import Option

from evtcefr import terminal
from evtcefr.cli import options

if TYPE_CHECKING:
    from evtcefr.storage.locations import Location
    from evtcefr.tasks.task import Task

log = logging.getLogger(__name__)

_ROWS_SHOWN = 4


def quickstart(
    out: Annotated[
        str, Option("--out", metavar="FOLDER", help="Gets the labels, a report, and a run for each task.")
    ] = "runs/quickstart",
    overwrite: Annotated[
        bool, Option("--overwrite", help="Train again, even if the runs are there.")
    ] = False,
    verbose: options.Verbose = False,
) -> None:
    """Label examples with the ready models, write a report, and make a short training run for each task.

    Run again, it goes on from where it was stopped.
    """
    from evtcefr import coverage
    from evtcefr.cluster import ray_session, refuse_relative
    from evtcefr.model_store.model_info import describe_model
    from evtcefr.model_store.ready import latest
    from evtcefr.storage.locations import locate
    from evtcefr.tasks import CEFR, EVT

    def path(name: str) -> str:
        return shlex.quote(str(folder / name) if "://" in out else f"{out.rstrip('/')}/{name}")

    refuse_relative(out)
    folder = locate(out)
    for task in (EVT, CEFR):
        describe_model(latest(task.name)).fetch_encoder()
    with (
        terminal.only_notes_of(log, unless=verbose),
        ray_session(log_file=folder / "ray.log", verbose=verbose),
    ):
        for task in (EVT, CEFR):
            _label(task, folder, verbose=verbose)
        coverage(folder / "items-labelled", out=folder / "report", intended_column="label")
        terminal.say(f"\nA report on the items: {path('report/report.html')}")
        for task in (EVT, CEFR):
            _train(task, folder, overwrite=overwrite, verbose=verbose)
    terminal.say(
        "\nNext:\n"
        '  evtcefr predict --model evt "I expect to do well in this course."\n'
        f"  evtcefr label {path('texts.parquet')} --model cefr --out {path('rated.xlsx')}\n"
        "  evtcefr models"
    )


def _label(task: "Task", folder: "Location", *, verbose: bool) -> None:
    from evtcefr import label
    from evtcefr.model_store.ready import latest
    from evtcefr.tables.opening import read_table
    from evtcefr.tables.writing import write_table

    model = latest(task.name)
    log.info("Labeling example %ss with the ready model %s, through Ray Data", task.unit, model)
    corpus, labelled = folder / f"{task.unit}s.parquet", folder / f"{task.unit}s-labelled"
    if not corpus.exists():
        write_table(read_table(task.folder / "example.csv"), corpus)
    label(corpus, model=model, out=labelled, text_column="text", overwrite=True, verbose=verbose)

    table = read_table(labelled)
    for row in table.slice(0, _ROWS_SHOWN).to_pylist():
        found, text = row[f"{task.name}_label"], row["text"]
        terminal.say(f"  {found:<17} {terminal.shortened(' '.join(text.split()), 58)}")


def _train(task: "Task", folder: "Location", *, overwrite: bool, verbose: bool) -> None:
    from evtcefr import train
    from evtcefr.training.recipe import load_recipe

    recipe = f"{task.name}-quick"
    log.info("Training %s a little further, through Ray Train", load_recipe(recipe).encoder)
    train(
        recipe,
        data=task.folder / "starter" / "core",
        out=str(folder / task.name),
        resume=not overwrite,
        overwrite=overwrite,
        verbose=verbose,
    )
