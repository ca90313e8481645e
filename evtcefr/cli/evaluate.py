"""evtcefr evaluate"""

from typing import Annotated, Any

from typer import Argument, Option

import evtcefr
from evtcefr.cli import options


def evaluate(
    source: Annotated[str, Argument(metavar="INPUT", help="Labelled rows: a file, a folder or a glob.")],
    out: Annotated[
        str, Option("--out", metavar="DIR", help="Where metrics.json, report.html and the predictions go.")
    ],
    model: Annotated[
        str | None,
        Option("--model", metavar="M", help="A run folder, a model folder, their URI, or a Hub id."),
    ] = None,
    task: Annotated[
        str | None,
        Option("--task", metavar="evt|cefr", help="Without a model: which labels the columns hold."),
    ] = None,
    predicted_column: Annotated[
        str | None,
        Option("--predicted-column", metavar="COLUMN", help="Without a model: a coder's or a tool's labels."),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option("--by", metavar="COLUMN", help="Also evaluate each subgroup. Can be repeated."),
    ] = None,
    rater_columns: Annotated[
        list[str] | None,
        Option("--rater-column", metavar="COLUMN", help="One rater's labels. Repeat it for each rater."),
    ] = None,
    balanced: Annotated[
        bool, Option("--balanced", help="Evaluate as many rows of each label as the rarest has.")
    ] = False,
    scores: Annotated[
        bool,
        Option(
            "--scores", help="The reference is a rubric's numbers, even though they are whole and under 7."
        ),
    ] = False,
    threshold: options.Threshold = None,
    long: options.Long = None,
    precision: options.Precision = "auto",
    prefix: Annotated[
        str | None, Option("--prefix", metavar="NAME", help="Begin the added columns' names with this.")
    ] = None,
    resamples: Annotated[
        int,
        Option("--resamples", metavar="N", help="Bootstrap resamples."),
    ] = 10_000,
    seed: Annotated[int, Option("--seed", metavar="N", help="For the bootstrap and --balanced.")] = 42,
    ray: Annotated[
        bool | None,
        Option("--ray/--no-ray", help="Label through Ray Data. Default: a large input, or in a Ray job."),
    ] = None,
    overwrite: options.Overwrite = False,
    verbose: options.Verbose = False,
    **reading: Any,
) -> None:
    """Measure how well a model, or a second column of labels, agrees with reference labels."""
    evtcefr.evaluate(
        source,
        out=out,
        model=model,
        task=task,
        predicted_column=predicted_column,
        by=by or (),
        rater_columns=rater_columns or (),
        balanced=balanced,
        scores=scores,
        threshold=threshold,
        long=long,
        precision=precision,
        prefix=prefix,
        resamples=resamples,
        seed=seed,
        ray=ray,
        overwrite=overwrite,
        verbose=verbose,
        **reading,
    ).show()
