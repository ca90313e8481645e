"""evtcefr calibrate"""

from typing import Annotated, Any

from typer import Argument, Option

import evtcefr
from evtcefr.cli import options


def calibrate(
    source: Annotated[
        str,
        Argument(
            metavar="INPUT", help="A random sample of your texts, labelled, that the model has not seen."
        ),
    ],
    model: options.Model,
    out: Annotated[str, Option("--out", metavar="FOLDER", help="The new model folder.")],
    coverage: Annotated[
        float,
        Option("--coverage", metavar="SHARE", help="How often a set is to hold the right label."),
    ] = 0.9,
    precision: options.Precision = "auto",
    format: options.Format = "csv",
    overwrite: options.Overwrite = False,
    **reading: Any,
) -> None:
    """Make a copy of a model that gives honest probabilities, and a set of labels for each text."""
    evtcefr.calibrate(
        source,
        model=model,
        out=out,
        coverage=coverage,
        precision=precision,
        format=format,
        overwrite=overwrite,
        **reading,
    ).show()
