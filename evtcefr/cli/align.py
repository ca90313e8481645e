"""evtcefr align"""

from typing import Annotated, Any

from typer import Option

import evtcefr
from evtcefr.cli import options


def align(
    source: options.LabelledInput,
    target: Annotated[str, Option("--target", metavar="LEVEL", help="Such as B1, or a range such as A2-B1.")],
    out: options.ReportFolder,
    name_column: Annotated[
        str | None,
        Option(
            "--name-column", metavar="COLUMN", help="What to call each text. Default: its title, file or id."
        ),
    ] = None,
    paragraphs_of: Annotated[
        int,
        Option("--paragraphs-of", metavar="N", help="Rate the paragraphs of the N hardest texts."),
    ] = 200,
    format: options.Format = "csv",
    overwrite: options.Overwrite = False,
    **reading: Any,
) -> None:
    """Find the texts below, at and above a CEFR level, and their hardest paragraphs."""
    evtcefr.align(
        source,
        target=target,
        out=out,
        name_column=name_column,
        paragraphs_of=paragraphs_of,
        format=format,
        overwrite=overwrite,
        **reading,
    ).show()
