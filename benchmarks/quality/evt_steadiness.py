"""How many labels change when an item is given a stem without content, or a variable code.

    python -m benchmarks.quality.evt_steadiness published_items.csv --model M

The stems in empty_stems.txt and long_instructions.txt are model-written, and in no training data. The
long ones guided no rule either: write new ones if you change preamble.py to suit them.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import evtcefr
from benchmarks.markdown import print_table
from benchmarks.quality.shared import command_line, resampled

PREFIXES = {
    "The usual stem": ["How much do you agree with the following statements?"],
    "Varied stems": Path(__file__).with_name("empty_stems.txt").read_text("utf-8").splitlines(),
    "Long directions": Path(__file__).with_name("long_instructions.txt").read_text("utf-8").splitlines(),
    "Variable codes": ["ST29Q01", "BSBM16A", "Q12_3", "mot_04", "V103", "SE1", "item7", "[EFF2]", "A3.1"],
}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command_line(__doc__)
    parser.add_argument("--model", default="evt")
    options = parser.parse_args(arguments)
    items, model = pd.read_csv(options.data), evtcefr.load(options.model)

    def labels(prefixes: list[str]) -> NDArray[np.str_]:
        texts = [f"{prefixes[row % len(prefixes)]} {text}" for row, text in enumerate(items["text"])]
        return np.array([each.label for each in model.predict(texts)])

    def share(is_changed: NDArray[np.bool_]) -> str:
        return resampled(lambda rows: float(is_changed[rows].mean()), items["instrument"])

    plain = labels([""])
    print_table(
        ["In front", "Labels changed"],
        ([name, share(labels(prefixes) != plain)] for name, prefixes in PREFIXES.items()),
    )


if __name__ == "__main__":
    main()
