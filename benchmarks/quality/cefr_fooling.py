"""What repeating a text three times, and shuffling its words, do to its level.

python -m benchmarks.quality.cefr_fooling cefr_asag.parquet --model M [--model M]... [--texts N]
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

import evtcefr
from benchmarks.quality.shared import command_line, print_table, resampled
from evtcefr.tasks import CEFR
from evtcefr.tasks.cefr.decoys import repeated, shuffled


def changes(model: evtcefr.Predictor, texts: list[str]) -> Iterator[list[str]]:
    def rated(these: list[str]) -> np.ndarray:
        """Each text's expected level and label."""
        return np.array([[each.score, CEFR.labels.index(str(each.label))] for each in model.predict(these)])

    def row(name: str, these: list[str]) -> list[str]:
        score, label = (rated(these) - before).T
        mean = resampled(lambda rows: float(score[rows].mean()), range(len(texts)))
        return [model.info.name, name, mean, f"{np.mean(label > 0):.0%}", f"{np.mean(label < 0):.0%}"]

    before, rng = rated(texts), np.random.default_rng(42)
    yield row("three times", [repeated(text, 3) for text in texts])
    yield row("shuffled", [shuffled(text, rng) for text in texts])


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command_line(__doc__, trains=False)
    parser.add_argument("--model", action="append", required=True)
    parser.add_argument("--texts", type=int, help="take a seeded random sample of this size")
    options = parser.parse_args(arguments)
    texts = pd.read_parquet(options.data)["text"]
    texts = texts.sample(options.texts or len(texts), random_state=42).tolist()
    print_table(
        ["Model", "Text", "Change in the expected level", "Label rises", "Label falls"],
        (row for model in options.model for row in changes(evtcefr.load(model), texts)),
    )


if __name__ == "__main__":
    main()
