"""How much ZAEBUC's correctors changed in the sentences that `rate` marks as weaker and as stronger.

python -m benchmarks.quality.cefr_sentences zaebuc.parquet --model M [--texts N]
"""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

import numpy as np
import pandas as pd

import evtcefr
from benchmarks.markdown import print_table
from benchmarks.quality.shared import command_line, resampled
from evtcefr.analysis.rate.sentences import STRONGER, WEAKER, Piece, marked_texts

_TOKEN = re.compile(r"\w+|[^\w\s]")


def changes(pieces: Sequence[Piece], corrected: str) -> Iterator[tuple[str, bool]]:
    """For each word and punctuation mark, its sentence's mark, and whether the correctors changed it."""
    marks, tokens = zip(
        *((piece.mark, token) for piece in pieces for token in _TOKEN.findall(piece.text)), strict=True
    )
    is_changed = np.zeros(len(tokens), bool)
    matcher = SequenceMatcher(None, tokens, _TOKEN.findall(corrected), autojunk=False)
    for kind, start, stop, _, _ in matcher.get_opcodes():
        is_changed[start : max(stop, start + 1)] |= kind != "equal"
    return zip(marks, is_changed.tolist(), strict=True)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command_line(__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--texts", type=int, help="take a seeded random sample of this size")
    options = parser.parse_args(arguments)
    essays = pd.read_parquet(options.data)
    essays = essays.sample(options.texts or len(essays), random_state=42)
    marked = marked_texts(evtcefr.load(options.model, options.precision), essays["text"].tolist())
    tokens = pd.DataFrame(
        [
            (essay, mark, is_changed)
            for essay, (pieces, corrected) in enumerate(zip(marked, essays["corrected"], strict=True))
            for mark, is_changed in changes(pieces, corrected)
        ],
        columns=["essay", "mark", "changed"],
    )

    def share(own: pd.DataFrame) -> str:
        changed = own["changed"].to_numpy()
        return resampled(lambda rows: float(changed[rows].mean()), own["essay"])

    print_table(
        ["Sentences", "Words changed"],
        ([mark or "others", share(own)] for mark, own in tokens.groupby("mark")),
    )
    both = tokens.pivot_table("changed", "essay", "mark")[[WEAKER, STRONGER]].dropna()
    print(f"The weaker were changed more in {(both[WEAKER] > both[STRONGER]).sum()} of {len(both)} essays.")


if __name__ == "__main__":
    main()
