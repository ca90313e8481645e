"""How often `rate` flags an essay under its own prompt, and how often under each other one of its corpus.

python -m benchmarks.quality.cefr_prompts kupa_keys.parquet [--texts N]
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from benchmarks.markdown import print_table
from benchmarks.quality.shared import command_line
from evtcefr.analysis.rate.prompts import LEAST_LIKENESS, meanings, without_prompt
from evtcefr.analysis.rate.sharing import sharers


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command_line(__doc__)
    parser.add_argument("--texts", type=int, help="swap the prompts of a seeded random sample of this size")
    options = parser.parse_args(arguments)
    essays = pd.read_parquet(options.data)
    prompts = essays["prompt"].tolist()
    texts = list(map(without_prompt, essays["text"], prompts))
    shared = sharers(texts, prompts, np.arange(len(texts)))

    rows = np.random.default_rng(42).permutation(np.flatnonzero(list(map(len, texts))))[: options.texts]
    codes, distinct = pd.factorize(essays["prompt"])
    is_off = meanings([texts[row] for row in rows]) @ meanings(list(distinct)).T < LEAST_LIKENESS
    is_own = codes[rows, None] == np.arange(len(distinct))
    figures = [
        ["Off topic, under its own prompt", len(rows), is_off[is_own].mean()],
        ["Off topic, under another", len(rows), is_off[~is_own].mean()],
        ["Shares long passages", len(texts), np.mean(list(map(bool, shared)))],
        ["Loses a sentence as the prompt's", len(texts), np.mean(essays["text"] != texts)],
    ]
    print_table(["", "Essays", "Share"], ([name, n, f"{share:.1%}"] for name, n, share in figures))


if __name__ == "__main__":
    main()
