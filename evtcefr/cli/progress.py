"""evtcefr progress"""

from typing import Annotated, Literal, Unpack

from typer import Option

import evtcefr
from evtcefr.cli import options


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
    **reading: Unpack[options.ReadingLabels],
) -> None:
    """Follow learners' CEFR levels over time."""
    evtcefr.progress(
        source,
        out=out,
        learner_column=learner_column,
        date_column=date_column,
        date_order=date_order,
        format=format,
        **reading,
    ).show()
