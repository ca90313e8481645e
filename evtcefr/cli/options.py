"""Options that mean the same in every command."""

import inspect
from collections.abc import Callable
from dataclasses import Field
from typing import Annotated, Any, Literal

from typer import Argument, Option

from evtcefr import reading
from evtcefr.front_end import COMMAND_LINE
from evtcefr.reading import OPTIONS, OPTIONS_OF

Model = Annotated[
    str,
    Option(
        "--model",
        metavar="M",
        help=(
            "A ready model (evt, evt-fast, cefr, cefr-reading), a run or model folder, its URI, or a Hub id."
        ),
    ),
]
ModelUnlessImplied = Annotated[
    str | None,
    Option(
        "--model",
        metavar="M",
        help="A ready model, a model folder or a Hub id. With --explain, by default evt.",
    ),
]
Threshold = Annotated[
    float | None,
    Option(
        "--threshold", metavar="T", help="EVT: below this score the label is OTHER. Default: the model's."
    ),
]
Precision = Annotated[reading.Precision, Option("--precision", help=OPTIONS["precision"].metadata["help"])]
Long = Annotated[
    Literal["windows", "truncate"] | None,
    Option(
        "--long",
        help="Read a text beyond the token limit whole, in windows (CEFR's default), or cut it (EVT's).",
    ),
]
Verbose = Annotated[
    bool, Option("--verbose", help="Show Ray's and DeepSpeed's logs, which else go to a file.")
]

LabelledInput = Annotated[
    str,
    Argument(metavar="INPUT", help="A file or folder that `evtcefr label` wrote, or raw texts."),
]
ReportFolder = Annotated[str, Option("--out", metavar="DIR", help="Where report.html and the tables go.")]
Overwrite = Annotated[
    bool,
    Option("--overwrite", help="Replace files that you have changed, or that this command did not write."),
]
Format = Annotated[Literal["csv", "xlsx"], Option("--format", help="The tables' format.")]


def spelt_out(command: Callable[..., None], name: str | None = None) -> Callable[..., None]:
    """Show Typer each option of a command's ``**reading`` as a parameter of its own."""
    signature = inspect.signature(command)
    *own, last = signature.parameters.values()
    if last.kind is last.VAR_KEYWORD:
        shared = [_parameter(OPTIONS[each]) for each in OPTIONS_OF[name or command.__name__]]
        command.__signature__ = signature.replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in (*own, *shared)}
    return command


def _parameter(field: Field) -> inspect.Parameter:
    flag = Option(
        COMMAND_LINE.spelling(field.name), metavar=field.metadata["metavar"], help=field.metadata["help"]
    )
    kind = str | None if field.type is Any else field.type
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=Annotated[kind, flag]
    )
