"""evtcefr screen"""

from typing import Annotated, Any

from typer import Argument, Option

import evtcefr
from evtcefr.cli import options


def screen(
    source: Annotated[str, Argument(metavar="DRAFT", help="A table of draft items, or a questionnaire.")],
    out: options.ReportFolder,
    against: Annotated[
        str | None,
        Option(
            "--against", metavar="ITEMS", help="Published items, to find those that the draft's resemble."
        ),
    ] = None,
    against_column: Annotated[
        str | None,
        Option("--against-column", metavar="COLUMN", help="Their column of texts. Default: the obvious one."),
    ] = None,
    readers: Annotated[
        str | None,
        Option("--readers", metavar="LEVEL", help="Such as B1. An item above this CEFR level is too hard."),
    ] = None,
    length: Annotated[
        int, Option("--length", metavar="N", help="The short form's items for each subscale.")
    ] = 3,
    scale_column: Annotated[
        str | None, Option("--scale-column", metavar="COLUMN", help="The subscale. Default: the obvious one.")
    ] = None,
    intended_column: Annotated[
        str | None,
        Option(
            "--intended-column",
            metavar="COLUMN",
            help=(
                "The construct that each item is meant to measure. Default: one named intended, or else "
                "what the subscale's name claims."
            ),
        ),
    ] = None,
    min_similarity: Annotated[
        float,
        Option("--min-similarity", metavar="S", help="From this similarity on, a published item is listed."),
    ] = 0.7,
    encoder: Annotated[
        str | None, Option("--encoder", metavar="NAME", help="As for `evtcefr similar`.")
    ] = None,
    reading_model: Annotated[
        str | None,
        Option("--reading-model", metavar="M", help="Rates the items for --readers. Default: cefr-reading."),
    ] = None,
    format: options.Format = "csv",
    overwrite: options.Overwrite = False,
    **reading: Any,
) -> None:
    """Check the wording of draft items, rank them, and propose a short form to pilot."""
    evtcefr.screen(
        source,
        out=out,
        against=against,
        against_column=against_column,
        readers=readers,
        length=length,
        scale_column=scale_column,
        intended_column=intended_column,
        min_similarity=min_similarity,
        encoder=encoder,
        reading_model=reading_model,
        format=format,
        overwrite=overwrite,
        **reading,
    ).show()
