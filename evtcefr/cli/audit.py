"""evtcefr audit sample, compare, estimate and merge"""

from functools import partial
from typing import Annotated, Any

from typer import Option, Typer

import evtcefr
from evtcefr.cli import options
from evtcefr.cli.once import OptionsOnce

audit = Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Have a person code a sample, to correct the shares of the labels or to settle doubtful rows.",
)

_spelt_out = partial(options.spelt_out, name="audit")

CodedSheet = Annotated[
    str | None, Option("--coded-sheet", metavar="NAME", help="Which sheet of a coded workbook to read.")
]
CodesColumn = Annotated[
    str | None, Option("--label-column", metavar="COLUMN", help='The sheet\'s codes, if not in "label".')
]

PredictedColumn = Annotated[
    str | None,
    Option(
        "--predicted-column",
        metavar="COLUMN",
        help="Audit these labels, from any source, such as a language model.",
    ),
]
Codebook = Annotated[
    str | None,
    Option(
        "--codebook", metavar="BOOK", help="What those labels are: evt, cefr, a codebook's table, or a model."
    ),
]


@audit.command(cls=OptionsOnce)
@_spelt_out
def sample(
    source: options.LabelledInput,
    out: Annotated[str, Option("--out", metavar="SHEET", help="The sheet; .xlsx has a drop-down of labels.")],
    size: Annotated[int, Option("--size", metavar="N", help="How many rows.")] = 200,
    seed: Annotated[int, Option("--seed", metavar="N")] = 42,
    doubtful: Annotated[
        bool, Option("--doubtful", help="Draw the least certain rows, for `audit merge`, not random ones.")
    ] = False,
    keep_columns: Annotated[
        list[str] | None,
        Option("--keep-column", metavar="COLUMN", help="Copy this column into the sheet. Can be repeated."),
    ] = None,
    predicted_column: PredictedColumn = None,
    codebook: Codebook = None,
    overwrite: options.Overwrite = False,
    **reading: Any,
) -> None:
    """Draw rows for a person to code, without the model's answers."""
    evtcefr.audit_sample(
        source,
        out=out,
        size=size,
        seed=seed,
        doubtful=doubtful,
        keep_columns=keep_columns or (),
        predicted_column=predicted_column,
        codebook=codebook,
        overwrite=overwrite,
        **reading,
    ).show()


@audit.command(cls=OptionsOnce)
@_spelt_out
def compare(
    source: options.LabelledInput,
    coded: Annotated[list[str], Option("--coded", metavar="SHEET", help="A coder's sheet. Give it twice.")],
    out: options.ReportFolder,
    coded_sheet: CodedSheet = None,
    label_column: CodesColumn = None,
    format: options.Format = "xlsx",
    predicted_column: PredictedColumn = None,
    codebook: Codebook = None,
    overwrite: options.Overwrite = False,
    **reading: Any,
) -> None:
    """Compare two coders with each other and with the model, and write their disagreements to settle."""
    evtcefr.audit_compare(
        source,
        coded=coded,
        out=out,
        coded_sheet=coded_sheet,
        label_column=label_column,
        format=format,
        predicted_column=predicted_column,
        codebook=codebook,
        overwrite=overwrite,
        **reading,
    ).show()


@audit.command(cls=OptionsOnce)
@_spelt_out
def estimate(
    source: options.LabelledInput,
    coded: Annotated[
        list[str],
        Option(
            "--coded",
            metavar="SHEET",
            help="The random sample, coded. Repeat it for a second coder's sheet, and the settled one.",
        ),
    ],
    out: options.ReportFolder,
    by: Annotated[
        str | None,
        Option(
            "--by",
            metavar="COLUMN",
            help="Also give each group's shares, such as each year's, and compare them.",
        ),
    ] = None,
    finite_population: Annotated[
        bool, Option("--finite-population", help="Narrower intervals, for the shares of this corpus alone.")
    ] = False,
    coded_sheet: CodedSheet = None,
    label_column: CodesColumn = None,
    format: options.Format = "csv",
    predicted_column: PredictedColumn = None,
    codebook: Codebook = None,
    overwrite: options.Overwrite = False,
    **reading: Any,
) -> None:
    """Give each label's share of the corpus, corrected for the model's errors, with an interval."""
    evtcefr.audit_estimate(
        source,
        coded=coded,
        out=out,
        coded_sheet=coded_sheet,
        label_column=label_column,
        by=by,
        finite_population=finite_population,
        format=format,
        predicted_column=predicted_column,
        codebook=codebook,
        overwrite=overwrite,
        **reading,
    ).show()


@audit.command(cls=OptionsOnce)
@_spelt_out
def merge(
    source: options.LabelledInput,
    coded: Annotated[list[str], Option("--coded", metavar="SHEET", help="A coded sheet. Can be repeated.")],
    out: Annotated[
        str, Option("--out", metavar="FILE", help="A .csv, .tsv, .xlsx, .jsonl or .parquet file.")
    ],
    coded_sheet: CodedSheet = None,
    label_column: CodesColumn = None,
    predicted_column: PredictedColumn = None,
    codebook: Codebook = None,
    overwrite: options.Overwrite = False,
    **reading: Any,
) -> None:
    """Put a coder's answers into the corpus, as a final label with its source."""
    evtcefr.audit_merge(
        source,
        coded=coded,
        out=out,
        coded_sheet=coded_sheet,
        label_column=label_column,
        predicted_column=predicted_column,
        codebook=codebook,
        overwrite=overwrite,
        **reading,
    ).show()
