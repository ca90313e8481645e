"""evtcefr items"""

from typing import Annotated, Unpack

from typer import Argument, Option

import evtcefr
from evtcefr.cli import options


def items(
    source: Annotated[
        str,
        Argument(
            metavar="INPUT",
            help="Questionnaires: a file or a folder of PDF, Word, SPSS, Stata, Excel or survey files.",
        ),
    ],
    out: Annotated[
        str, Option("--out", metavar="FILE", help="A .csv, .tsv, .xlsx, .jsonl or .parquet file.")
    ],
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the file even if you have changed it.")
    ] = False,
    **reading: Unpack[options.Reading],
) -> None:
    """Collect the items of many questionnaires in one table."""
    evtcefr.items(source, out=out, overwrite=overwrite, **reading).show()
