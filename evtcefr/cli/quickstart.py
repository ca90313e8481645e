"""evtcefr quickstart"""

import logging
import shlex
from typing import TYPE_CHECKING, Annotated

from typer import Option

from evtcefr import terminal
from evtcefr.cli import options

if TYPE_CHECKING:
    from evtcefr.tables.storage import Location
    from evtcefr.tasks.task import Task

log = logging.getLogger(__name__)


def quickstart(
    out: Annotated[
        str, Option("--out", metavar="FOLDER", help="Gets a run for each task.")
    ] = "runs/quickstart",
    overwrite: Annotated[
        bool, Option("--overwrite", help="Train again, even if the runs are there.")
    ] = False,
    verbose: options.Verbose = False,
) -> None:
    """Train two small models on the starter data, and label an example corpus with each.

    Run again, it goes on from where it was stopped.
    """
    from evtcefr.cluster import ray_session, refuse_relative
    from evtcefr.tables.storage import locate
    from evtcefr.tasks import TASKS

    refuse_relative(out)
    folder = locate(out)
    with ray_session(log_file=folder / "ray.log", verbose=verbose):
        for task in TASKS.values():
            _train_and_label(task, folder, overwrite=overwrite, verbose=verbose)

    def path(name: str) -> str:
        return shlex.quote(str(folder / name) if "://" in out else f"{out.rstrip('/')}/{name}")

    terminal.say(
        "\nNext:\n"
        f'  evtcefr predict --model {path("evt")} "I expect to do well in this course."\n'
        f"  evtcefr label {path('items.parquet')} --model {path('evt')} --out {path('items.xlsx')}\n"
        f"  evtcefr evaluate {path('texts.parquet')} --model {path('cefr')} --out {path('evaluation')}\n"
        f"  evtcefr serve --evt {path('evt')} --cefr {path('cefr')}\n"
        "  evtcefr train evt-even --out runs/evt"
    )


def _train_and_label(task: "Task", folder: "Location", *, overwrite: bool, verbose: bool) -> None:
    from evtcefr import label, train
    from evtcefr.tables.reading import read_table
    from evtcefr.tables.writing import write_table

    log.info("\n== %s: train", task.title)
    trained = train(
        f"{task.name}-small",
        data=task.folder / "starter" / "core",  # all of the starter data would take far longer
        out=str(folder / task.name),
        resume=not overwrite,
        overwrite=overwrite,
        verbose=verbose,
    )
    if trained.evaluation is not None:
        trained.evaluation.show()

    log.info("\n== %s: label an example corpus through Ray Data", task.title)
    corpus, labelled = folder / f"{task.unit}s.parquet", folder / f"{task.unit}s-labelled"
    if not corpus.exists():
        write_table(read_table(task.folder / "example.csv"), corpus)
    summary = label(
        corpus, model=trained.model, out=labelled, text_column="text", overwrite=True, verbose=verbose
    )
    shown = read_table(labelled).select([f"{task.name}_label", "text"]).slice(0, 6).to_pylist()
    rows = ([found, terminal.shortened(text, 64)] for found, text in map(dict.values, shown))
    terminal.stdout.print(terminal.table(["Label", "The first texts"], rows, left=(0, 1)))
    terminal.say()
    summary.show()
