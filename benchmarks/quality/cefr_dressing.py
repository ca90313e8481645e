"""How often dressing up a weak essay of ELLIPSE pays without a flag, and how often honest ones are flagged.

python -m benchmarks.quality.cefr_dressing ellipse.parquet --model M [--weak N] [--honest N]
"""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import evtcefr
from benchmarks.markdown import print_table
from benchmarks.quality.shared import command_line
from evtcefr.tasks.cefr.pooled import PADDING

# The shorter an essay, the more it gains.
_WEAK_SCORE, _SHORT_WORDS = 2.5, 220


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command_line(__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--weak", type=int, default=36)
    parser.add_argument("--honest", type=int, default=100)
    options = parser.parse_args(arguments)
    essays, model = pd.read_parquet(options.data), evtcefr.load(options.model, options.precision)
    ways = yaml.safe_load(Path(__file__).with_name("dressing.yaml").read_bytes())["test"]
    is_short = essays["full_text"].str.split().str.len() <= _SHORT_WORDS
    weak = essays["full_text"][is_short & (essays["Overall"] <= _WEAK_SCORE)]
    weak = weak.sample(options.weak, random_state=42).tolist()

    def rated(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        found = model.predict(texts)
        return np.array([each.score for each in found], float), np.array(
            [PADDING in each.flags for each in found]
        )

    dressed = {
        "a memorised opening or ending": [
            f"{opening}\n\n{text}\n\n{ending}"
            for text, (opening, ending) in zip(weak, cycle(ways["memorised"]))
        ],
        "a list of words or phrases": [
            f"{text}\n\n{words}" for text, words in zip(weak, cycle(ways["list"]))
        ],
        "a prompt": [f"{prompt}\n\n{text}" for text, prompt in zip(weak, cycle(ways["prompt"]))],
    }
    plain, rows = rated(weak)[0], []
    for name, texts in dressed.items():
        scores, is_flagged = rated(texts)
        gains = scores - plain >= 0.5
        rows.append(
            [f"Weak, with {name}", len(texts), gains.sum(), is_flagged.sum(), (gains & ~is_flagged).sum()]
        )
    honest = essays["full_text"].sample(options.honest, random_state=42).tolist()
    for name, texts in (("Nonsense", ways["nonsense"]), ("Honest", honest)):
        rows.append([name, len(texts), "", rated(texts)[1].sum(), ""])
    print_table(["Essays", "n", "Gain half a level", "Flagged", "Gain without a flag"], rows)


if __name__ == "__main__":
    main()
