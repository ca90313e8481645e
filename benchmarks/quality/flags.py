"""How often real English is flagged, and how often gibberish is not. It runs no model.

python -m benchmarks.quality.flags FOLDER_OF_PARQUET_FILES
"""

import string
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.markdown import print_table
from benchmarks.quality.shared import command_line
from evtcefr.storage.locations import locate
from evtcefr.tables.inputs import Input
from evtcefr.tables.text_column import find_text_column
from evtcefr.tasks import CEFR

KEYS = {"random letters": string.ascii_lowercase, "the keyboard's middle row": "asdfghjkl"}


def gibberish(letters: str, count: int = 1000) -> Iterator[str]:
    rng = np.random.default_rng(42)
    for words in rng.integers(5, 60, count):
        yield " ".join("".join(rng.choice(list(letters), size)) for size in rng.integers(2, 10, words))


def row(name: str, texts: list[str]) -> list[object]:
    flags = CEFR.flags(texts)
    counts = (sum(flag in each for each in flags) for flag in ("not_english", "short"))
    return [name, len(texts), *(f"{count} ({count / len(texts):.2%})" for count in counts)]


def main(arguments: Sequence[str] | None = None) -> None:
    folder = command_line(__doc__).parse_args(arguments).data
    corpora = {file.stem: pd.read_parquet(file) for file in sorted(folder.glob("*.parquet"))}
    texts = {
        name: each[find_text_column(pa.table(each), Input(locate(name)))] for name, each in corpora.items()
    }
    texts |= {name: gibberish(letters) for name, letters in KEYS.items()}
    print_table(
        ["Texts", "n", "not_english", "short"], (row(name, list(each)) for name, each in texts.items())
    )


if __name__ == "__main__":
    main()
