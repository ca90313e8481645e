"""evtcefr items"""

from typing import Annotated, Any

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
    overwrite: options.Overwrite = False,
    **reading: Any,
) -> None:
    """Collect the items of many questionnaires in one table."""
    evtcefr.items(source, out=out, overwrite=overwrite, **reading).show()
