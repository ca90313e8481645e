"""Options that mean the same in every command."""

import inspect
from collections.abc import Callable
from typing import Annotated, Literal, TypedDict, get_args, get_type_hints

from typer import Argument, Option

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
TextColumn = Annotated[
    str | None,
    Option("--text-column", metavar="COLUMN", help="The column of texts. Default: the obvious one."),
]
LabelColumn = Annotated[
    str | None,
    Option("--label-column", metavar="COLUMN", help="The column of labels. Default: the obvious one."),
]
StemColumn = Annotated[
    str | None,
    Option("--stem-column", metavar="COLUMN", help="A column of stems, each read together with its item."),
]
GroupColumn = Annotated[
    str | None,
    Option("--group-column", metavar="COLUMN", help="What rows cluster by: learner, prompt or instrument."),
]
Sheet = Annotated[str | None, Option("--sheet", metavar="NAME", help="The sheet to read from a workbook.")]
LevelBase = Annotated[
    int | None,
    Option("--level-base", metavar="0|1", help="For levels given as numbers: the number that means A1."),
]
Threshold = Annotated[
    float | None,
    Option(
        "--threshold", metavar="T", help="EVT: below this score the label is OTHER. Default: the model's."
    ),
]
Precision = Annotated[
    Literal["auto", "fp32", "bf16", "fp16", "int8"],
    Option(
        "--precision", help="The encoder's number type. auto takes the fastest float type that is native."
    ),
]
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
ModelForRawInput = Annotated[
    str | None,
    Option(
        "--model",
        metavar="M",
        help="Label INPUT first, unless this model has done so. Default, for raw texts: a ready model.",
    ),
]
StoredPrefix = Annotated[
    str | None, Option("--prefix", metavar="NAME", help="Which labels to read, if INPUT has several models'.")
]
ReportFolder = Annotated[str, Option("--out", metavar="DIR", help="Where report.html and the tables go.")]
Overwrite = Annotated[
    bool,
    Option("--overwrite", help="Replace files that you have changed, or that this command did not write."),
]
Format = Annotated[Literal["csv", "xlsx"], Option("--format", help="The tables' format.")]


class Reading(TypedDict, total=False):
    """How every command reads a table."""

    text_column: TextColumn
    sheet: Sheet
    header_row: Annotated[
        int | None,
        Option("--header-row", metavar="N", help="The row of column names, or 0 for none. Default: a guess."),
    ]
    encoding: Annotated[
        str | None,
        Option("--encoding", metavar="NAME", help="Of a text file, such as cp1250. Default: a guess."),
    ]
    input_format: Annotated[
        str | None,
        Option(
            "--input-format",
            metavar="FORMAT",
            help="csv, tsv, xlsx, parquet, jsonl, json, qsf, efcamdat; lines (a text a line) or essay (a "
            "text a file); a survey's questions or responses. Default: what the file's name suggests.",
        ),
    ]


class ReadingItems(Reading, total=False):
    stem_column: StemColumn


class ReadingLabels(Reading, total=False):
    """How an analysis reads a model's labels, or makes them."""

    model: ModelForRawInput
    prefix: StoredPrefix
    precision: Precision
    verbose: Verbose


class ReadingLabelledItems(ReadingLabels, ReadingItems, total=False):
    pass


class ReadingRatings(Reading, total=False):
    """How people's labels are read."""

    label_column: LabelColumn
    level_base: LevelBase


class ReadingRatedItems(ReadingRatings, ReadingItems, total=False):
    pass


_DEFAULTS = {"precision": "auto", "verbose": False}


def spelt_out(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each option of a command's ``**reading`` as a parameter of its own."""
    *own, last = (signature := inspect.signature(command)).parameters.values()
    if last.kind is last.VAR_KEYWORD:
        hints = get_type_hints(get_args(last.annotation)[0], include_extras=True)
        shared = [
            inspect.Parameter(name, last.KEYWORD_ONLY, default=_DEFAULTS.get(name), annotation=hint)
            for name, hint in hints.items()
        ]
        command.__signature__ = signature.replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in (*own, *shared)}
    return command
