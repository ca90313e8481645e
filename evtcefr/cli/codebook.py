"""evtcefr codebook"""

from typing import Annotated, Any

from typer import Argument, Option

import evtcefr
from evtcefr.cli import options


def codebook(
    book: Annotated[
        str,
        Argument(
            metavar="BOOK",
            help="A table with the columns label, definition and example. A label may have many rows.",
        ),
    ],
    out: Annotated[str, Option("--out", metavar="MODEL", help="The new model folder.")],
    name: Annotated[
        str, Option("--name", metavar="NAME", help="What the model's columns begin with.")
    ] = "codebook",
    no_other: Annotated[
        bool, Option("--no-other", help="Give every item one of the labels, and never OTHER.")
    ] = False,
    order: Annotated[
        str,
        Option(
            "--order",
            metavar="LABELS",
            help=(
                "From lowest to highest, with commas; or none. auto orders numbers and the like of low, high."
            ),
        ),
    ] = "auto",
    format: options.Format = "csv",
    overwrite: options.Overwrite = False,
    **reading: Any,
) -> None:
    """Make a model that codes items by your own labels, from their definitions and a few examples."""
    evtcefr.codebook(
        book,
        out=out,
        name=name,
        no_other=no_other,
        order=order,
        format=format,
        overwrite=overwrite,
        **reading,
    ).show()
