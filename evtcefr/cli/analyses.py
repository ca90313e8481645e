"""evtcefr coverage, progress, align, adapt and calibrate"""

from typing import Annotated, Literal

from typer import Argument, Option

from evtcefr.cli import options


def coverage(
    source: options.LabelledInput,
    out: options.ReportFolder,
    group_column: Annotated[
        list[str] | None,
        Option(
            "--group-column",
            "--by",
            metavar="COLUMN",
            help="The instrument or subscale. Repeat it for both. Default: the obvious one.",
        ),
    ] = None,
    intended_column: Annotated[
        str | None,
        Option(
            "--intended-column", metavar="COLUMN", help="The construct that each item is meant to measure."
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        Option("--threshold", metavar="T", help="Decide the labels anew, from the stored probabilities."),
    ] = None,
    min_items: Annotated[
        int | None,
        Option("--min-items", metavar="N", help="A construct with fewer items is thin. Default: 3."),
    ] = None,
    format: options.Format = "csv",
    model: options.ModelForRawInput = None,
    text_column: options.TextColumn = None,
    stem_column: options.StemColumn = None,
    sheet: options.Sheet = None,
    prefix: options.StoredPrefix = None,
    precision: options.Precision = "auto",
    verbose: options.Verbose = False,
) -> None:
    """Show which constructs an item pool covers, and which items miss their intended one."""
    options.run_analysis("coverage", locals())


def progress(
    source: options.LabelledInput,
    out: options.ReportFolder,
    learner_column: Annotated[
        str | None,
        Option("--learner-column", "--group-column", metavar="COLUMN", help="Default: the obvious one."),
    ] = None,
    date_column: Annotated[
        str | None, Option("--date-column", metavar="COLUMN", help="Default: the obvious one.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        Option("--date-order", help="The order of day, month and year, if the dates leave it open."),
    ] = None,
    format: options.Format = "csv",
    model: options.ModelForRawInput = None,
    text_column: options.TextColumn = None,
    sheet: options.Sheet = None,
    prefix: options.StoredPrefix = None,
    precision: options.Precision = "auto",
    verbose: options.Verbose = False,
) -> None:
    """Follow learners' CEFR levels over time."""
    options.run_analysis("progress", locals())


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
        int | None,
        Option(
            "--paragraphs-of", metavar="N", help="Rate the paragraphs of the N hardest texts. Default: 200."
        ),
    ] = None,
    format: options.Format = "csv",
    model: options.ModelForRawInput = None,
    text_column: options.TextColumn = None,
    sheet: options.Sheet = None,
    prefix: options.StoredPrefix = None,
    precision: options.Precision = "auto",
    verbose: options.Verbose = False,
) -> None:
    """Find the texts below, at and above a CEFR level, and their hardest paragraphs."""
    options.run_analysis("align", locals())


def adapt(
    source: Annotated[
        str, Argument(metavar="RATED", help="30 or more typical texts, each with your raters' level.")
    ],
    out: Annotated[str, Option("--out", metavar="FOLDER", help="The new model folder.")],
    model: Annotated[
        str | None, Option("--model", metavar="M", help="The CEFR model to start from. Default: cefr.")
    ] = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    group_column: options.GroupColumn = None,
    sheet: options.Sheet = None,
    level_base: options.LevelBase = None,
    precision: options.Precision = "auto",
    format: options.Format = "csv",
) -> None:
    """Make a copy of a CEFR model that rates on your own raters' scale."""
    options.run_analysis("adapt", locals())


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
        float | None,
        Option(
            "--coverage", metavar="SHARE", help="How often a set is to hold the right label. Default: 0.9."
        ),
    ] = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    stem_column: options.StemColumn = None,
    sheet: options.Sheet = None,
    level_base: options.LevelBase = None,
    precision: options.Precision = "auto",
    format: options.Format = "csv",
) -> None:
    """Make a copy of a model that gives honest probabilities, and a set of labels for each text."""
    options.run_analysis("calibrate", locals())
