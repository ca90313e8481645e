"""evtcefr similar"""

from typing import Annotated, Any

from typer import Argument, Option

import evtcefr
from evtcefr.cli import options


def similar(
    source: Annotated[str, Argument(metavar="INPUT", help="A table of items, or questionnaires.")],
    out: options.ReportFolder,
    group_column: Annotated[
        str | None,
        Option("--group-column", metavar="COLUMN", help="The instrument. Default: the obvious one."),
    ] = None,
    min_similarity: Annotated[
        float,
        Option("--min-similarity", metavar="S", help="From this similarity on, two items count as alike."),
    ] = 0.7,
    encoder: Annotated[
        str | None,
        Option(
            "--encoder",
            metavar="NAME",
            help="A sentence-transformers model's folder or Hub id. Default: all-MiniLM-L6-v2.",
        ),
    ] = None,
    format: options.Format = "csv",
    overwrite: options.Overwrite = False,
    **reading: Any,
) -> None:
    """Find items that say nearly the same, on any subject, within and between instruments."""
    evtcefr.similar(
        source,
        out=out,
        group_column=group_column,
        min_similarity=min_similarity,
        encoder=encoder,
        format=format,
        overwrite=overwrite,
        **reading,
    ).show()
