"""What repeating a text three times, and shuffling its words, do to its level.

python -m benchmarks.quality.cefr_fooling cefr_asag.parquet --model M [--model M]... [--texts N]
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import evtcefr
from benchmarks.markdown import print_table
from benchmarks.quality.shared import command_line, resampled
from evtcefr.tasks import CEFR
from evtcefr.tasks.cefr.decoys import repeated, shuffled

HEADER = ["Text", "Change in the expected level", "Label rises", "Label falls"]


def changes(model: evtcefr.Predictor, texts: list[str]) -> NDArray[np.float64]:
    """(trick, text, 2): how far each text's expected level and label move."""

    def rated(these: list[str]) -> NDArray[np.float64]:
        return np.array([[each.score, CEFR.labels.index(str(each.label))] for each in model.predict(these)])

    rng = np.random.default_rng(42)
    tricks = [repeated(text, 3) for text in texts], [shuffled(text, rng) for text in texts]
    return np.stack([rated(each) for each in tricks]) - rated(texts)


def summary(moves: NDArray[np.float64]) -> list[list[str]]:
    def row(name: str, score: NDArray[np.float64], label: NDArray[np.float64]) -> list[str]:
        mean = resampled(lambda rows: float(score[rows].mean()), range(len(score)))
        return [name, mean, f"{np.mean(label > 0):.0%}", f"{np.mean(label < 0):.0%}"]

    return [row("three times", *moves[0].T), row("shuffled", *moves[1].T)]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command_line(__doc__)
    parser.add_argument("--model", action="append", required=True)
    parser.add_argument("--texts", type=int, help="take a seeded random sample of this size")
    options = parser.parse_args(arguments)
    texts = pd.read_parquet(options.data)["text"]
    texts = texts.sample(options.texts or len(texts), random_state=42).tolist()
    models = map(evtcefr.load, options.model)
    rows = ([model.info.name, *row] for model in models for row in summary(changes(model, texts)))
    print_table(["Model", *HEADER], rows)


if __name__ == "__main__":
    main()
