"""evtcefr adapt"""

from typing import Annotated, Any

from typer import Argument, Option

import evtcefr
from evtcefr.cli import options


def adapt(
    source: Annotated[
        str, Argument(metavar="RATED", help="30 or more typical texts, each with your raters' level.")
    ],
    out: Annotated[str, Option("--out", metavar="FOLDER", help="The new model folder.")],
    model: Annotated[
        str | None, Option("--model", metavar="M", help="The CEFR model to start from. Default: cefr.")
    ] = None,
    precision: options.Precision = "auto",
    format: options.Format = "csv",
    overwrite: options.Overwrite = False,
    **reading: Any,
) -> None:
    """Make a copy of a CEFR model that rates on your own raters' scale."""
    evtcefr.adapt(
        source,
        out=out,
        model=model,
        precision=precision,
        format=format,
        overwrite=overwrite,
        **reading,
    ).show()
