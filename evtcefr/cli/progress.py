"""evtcefr progress"""

from typing import Annotated, Any, Literal

from typer import Option

import evtcefr
from evtcefr.cli import options


def progress(
    source: options.LabelledInput,
    out: options.ReportFolder,
    learner_column: Annotated[
        str | None,
        Option("--learner-column", metavar="COLUMN", help="Default: the obvious one."),
    ] = None,
    date_column: Annotated[
        str | None, Option("--date-column", metavar="COLUMN", help="Default: the obvious one.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        Option("--date-order", help="The order of day, month and year, if the dates leave it open."),
    ] = None,
    wave_column: Annotated[
        str | None,
        Option(
            "--wave-column", metavar="COLUMN", help="Waves in place of dates: 1 to 4, pre and post, or terms."
        ),
    ] = None,
    wave_order: Annotated[
        str,
        Option(
            "--wave-order",
            metavar="A,B,C",
            help="The waves from first to last, if their names leave it open. They may be columns of texts.",
        ),
    ] = "",
    by: Annotated[
        list[str] | None,
        Option("--by", metavar="COLUMN", help="Compare these groups' gains. Can be repeated."),
    ] = None,
    name_pattern: Annotated[
        str | None,
        Option(
            "--name-pattern",
            metavar="PATTERN",
            help='Take who and when from the names of files: "{learner}/{date}".',
        ),
    ] = None,
    format: options.Format = "csv",
    overwrite: options.Overwrite = False,
    **reading: Any,
) -> None:
    """Give each learner's gain in CEFR level, and compare groups on it."""
    evtcefr.progress(
        source,
        out=out,
        learner_column=learner_column,
        date_column=date_column,
        date_order=date_order,
        wave_column=wave_column,
        wave_order=wave_order,
        by=by or (),
        name_pattern=name_pattern,
        format=format,
        overwrite=overwrite,
        **reading,
    ).show()
