"""evtcefr rate"""

from typing import Annotated, Any

from typer import Argument, Option

import evtcefr
from evtcefr.cli import options


def rate(
    source: Annotated[
        str, Argument(metavar="ESSAYS", help="A table of essays, or a folder or ZIP file of documents.")
    ],
    out: options.ReportFolder,
    name_column: Annotated[
        str | None,
        Option(
            "--name-column",
            metavar="COLUMN",
            help="Who wrote each text. Default: the student's name or id, or the file.",
        ),
    ] = None,
    prompt: Annotated[
        str | None,
        Option(
            "--prompt",
            metavar="TEXT",
            help="The task. Its sentences are not rated, and other subjects are flagged.",
        ),
    ] = None,
    prompt_column: Annotated[
        str | None,
        Option("--prompt-column", metavar="COLUMN", help="Each essay's task. Default: the obvious one."),
    ] = None,
    format: options.Format = "csv",
    overwrite: options.Overwrite = False,
    **reading: Any,
) -> None:
    """Rate a class's essays, with a page to print for each student."""
    evtcefr.rate(
        source,
        out=out,
        name_column=name_column,
        prompt=prompt,
        prompt_column=prompt_column,
        format=format,
        overwrite=overwrite,
        **reading,
    ).show()
