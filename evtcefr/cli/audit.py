"""evtcefr audit sample, estimate and merge"""

from typing import Annotated

from typer import Option, Typer

from evtcefr.cli import options

audit = Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Have a person code a sample, to correct the shares of the labels or to settle doubtful rows.",
)

CodedSheet = Annotated[
    str | None, Option("--coded-sheet", metavar="NAME", help="Which sheet of a coded workbook to read.")
]
CodesColumn = Annotated[
    str | None, Option("--label-column", metavar="COLUMN", help='The sheet\'s codes, if not in "label".')
]


@audit.command()
def sample(
    source: options.LabelledInput,
    out: Annotated[
        str, Option("--out", metavar="SHEET", help="A new file; .xlsx has a drop-down of labels.")
    ],
    size: Annotated[int | None, Option("--size", metavar="N", help="How many rows. Default: 200.")] = None,
    seed: Annotated[int | None, Option("--seed", metavar="N", help="Default: 42.")] = None,
    doubtful: Annotated[
        bool, Option("--doubtful", help="Draw the least certain rows, for `audit merge`, not random ones.")
    ] = False,
    keep_columns: Annotated[
        list[str] | None,
        Option("--keep-column", metavar="COLUMN", help="Copy this column into the sheet. Can be repeated."),
    ] = None,
    model: options.ModelForRawInput = None,
    text_column: options.TextColumn = None,
    stem_column: options.StemColumn = None,
    sheet: options.Sheet = None,
    prefix: options.StoredPrefix = None,
    precision: options.Precision = "auto",
    verbose: options.Verbose = False,
) -> None:
    """Draw rows for a person to code, without the model's answers."""
    options.run_analysis("audit_sample", locals())


@audit.command()
def estimate(
    source: options.LabelledInput,
    coded: Annotated[str, Option("--coded", metavar="SHEET", help="The random sample, coded.")],
    out: options.ReportFolder,
    coded_sheet: CodedSheet = None,
    label_column: CodesColumn = None,
    format: options.Format = "csv",
    model: options.ModelForRawInput = None,
    text_column: options.TextColumn = None,
    stem_column: options.StemColumn = None,
    sheet: options.Sheet = None,
    prefix: options.StoredPrefix = None,
    precision: options.Precision = "auto",
    verbose: options.Verbose = False,
) -> None:
    """Give each label's share of the corpus, corrected for the model's errors, with an interval."""
    options.run_analysis("audit_estimate", locals())


@audit.command()
def merge(
    source: options.LabelledInput,
    coded: Annotated[list[str], Option("--coded", metavar="SHEET", help="A coded sheet. Can be repeated.")],
    out: Annotated[
        str, Option("--out", metavar="FILE", help="A .csv, .tsv, .xlsx, .jsonl or .parquet file.")
    ],
    coded_sheet: CodedSheet = None,
    label_column: CodesColumn = None,
    model: options.ModelForRawInput = None,
    text_column: options.TextColumn = None,
    stem_column: options.StemColumn = None,
    sheet: options.Sheet = None,
    prefix: options.StoredPrefix = None,
    precision: options.Precision = "auto",
    verbose: options.Verbose = False,
) -> None:
    """Put a coder's answers into the corpus, as a final label with its source."""
    options.run_analysis("audit_merge", locals())
