"""evtcefr label"""

from typing import Annotated, Any

from typer import Argument, Option

import evtcefr
from evtcefr.cli import options


def label(
    source: Annotated[
        str, Argument(metavar="INPUT", help="A file, a folder or a glob in quotes; local, s3:// or hf://.")
    ],
    model: options.Model,
    out: Annotated[
        str,
        Option(
            "--out",
            metavar="OUTPUT",
            help="A .csv, .tsv, .xlsx, .jsonl or .parquet file; or a folder, which Ray Data fills with "
            "Parquet parts, and which the same command finishes or brings up to date.",
        ),
    ],
    threshold: options.Threshold = None,
    precision: options.Precision = "auto",
    long: options.Long = None,
    prefix: Annotated[
        str | None, Option(metavar="NAME", help="Begin the added columns with NAME_, not evt_ or cefr_.")
    ] = None,
    keep_columns: Annotated[
        list[str] | None,
        Option(
            "--keep-column",
            metavar="COLUMN",
            help="Beside the texts, read and write only this column. May be repeated.",
        ),
    ] = None,
    where: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN=VALUE",
            help="Take only such rows. Repeat it for more columns, or for other values of one.",
        ),
    ] = None,
    min_actors: Annotated[
        int | None, Option(metavar="N", help="The pool's minimum. Default: its maximum, as far as that fits.")
    ] = None,
    max_actors: Annotated[
        int | None, Option(metavar="N", help="The pool's maximum. Default: as many as the cluster holds.")
    ] = None,
    gpus_per_actor: Annotated[
        float | None,
        Option(metavar="SHARE", help="An actor's share of a GPU. Default: 1 where there are GPUs."),
    ] = None,
    cpus_per_actor: Annotated[
        int | None, Option(metavar="N", help="An actor's cores. Default: what fills the cluster.")
    ] = None,
    overwrite: Annotated[
        bool,
        Option(
            "--overwrite",
            help="Replace a file that this command did not write, or a folder's "
            "parts from another model, setting or input.",
        ),
    ] = False,
    verbose: options.Verbose = False,
    **reading: Any,
) -> None:
    """Add a model's labels to every row of a table or a corpus."""
    evtcefr.label(
        source,
        model=model,
        out=out,
        threshold=threshold,
        precision=precision,
        long=long,
        prefix=prefix,
        keep_columns=keep_columns or (),
        where=where or (),
        min_actors=min_actors,
        max_actors=max_actors,
        gpus_per_actor=gpus_per_actor,
        cpus_per_actor=cpus_per_actor,
        overwrite=overwrite,
        verbose=verbose,
        **reading,
    ).show()
