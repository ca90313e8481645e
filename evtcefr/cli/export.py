"""evtcefr export"""

from typing import Annotated, Literal

from typer import Argument, Option

import evtcefr
from evtcefr.cli import options


def export(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A ready model, a run or model folder, its URI, or a Hub id.")
    ],
    out: Annotated[str, Option("--out", metavar="DIR", help="The folder to write.")],
    format: Annotated[
        Literal["onnx", "transformers"],
        Option("--format", help="onnx suits every model, and transformers only a stock sequence classifier."),
    ] = "onnx",
    overwrite: options.Overwrite = False,
) -> None:
    """Write a model as ONNX or for transformers, to run it without evtcefr."""
    evtcefr.export(model, out=out, format=format, overwrite=overwrite).show()
