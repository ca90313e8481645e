"""evtcefr coverage"""

from typing import Annotated, Any

from typer import Option

import evtcefr
from evtcefr.cli import options


def coverage(
    source: options.LabelledInput,
    out: options.ReportFolder,
    group_column: Annotated[
        list[str] | None,
        Option(
            "--group-column",
            metavar="COLUMN",
            help="The instrument or subscale. Repeat it for both. Default: the obvious one.",
        ),
    ] = None,
    scale_column: Annotated[
        str | None,
        Option(
            "--scale-column",
            metavar="COLUMN",
            help="Compare what each scale's name claims with what its items measure.",
        ),
    ] = None,
    claims: Annotated[
        str | None,
        Option("--claims", metavar="FILE", help="The claims table of an earlier run, with your corrections."),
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
        int,
        Option("--min-items", metavar="N", help="A construct with fewer items is thin."),
    ] = 3,
    format: options.Format = "csv",
    overwrite: options.Overwrite = False,
    **reading: Any,
) -> None:
    """Show which constructs an item pool covers, and which items miss their intended one."""
    evtcefr.coverage(
        source,
        out=out,
        group_column=group_column or (),
        scale_column=scale_column,
        claims=claims,
        intended_column=intended_column,
        threshold=threshold,
        min_items=min_items,
        format=format,
        overwrite=overwrite,
        **reading,
    ).show()
