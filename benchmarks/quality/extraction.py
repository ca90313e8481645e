"""How well `evtcefr items` finds the items of a folder of questionnaires.

    python -m benchmarks.quality.extraction FOLDER [--errors]

FOLDER's gold.json has {"FILE": {"items": [...]}}. A text matches an item if difflib's ratio on lower-case
letters and spaces is at least 0.9, one to one.
"""

import argparse
import json
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from statistics import mean

from benchmarks.markdown import print_table
from evtcefr.storage.locations import locate
from evtcefr.tables.inputs import Input
from evtcefr.tables.opening import read_table


def unmatched(found: Sequence[str], gold: Sequence[str]) -> tuple[list[str], list[str]]:
    """The texts that are no item, and the items that were missed."""

    def plain(text: str) -> str:
        return " ".join(re.sub("[^a-z ]", "", text.lower()).split())

    extra, missed = dict(enumerate(found)), dict(enumerate(gold))
    matchers = {
        (i, j): SequenceMatcher(None, plain(a), plain(b)) for i, a in extra.items() for j, b in missed.items()
    }
    ratios = {pair: each.ratio() for pair, each in matchers.items() if each.quick_ratio() >= 0.9}
    for i, j in sorted(ratios, key=ratios.__getitem__, reverse=True):
        if ratios[i, j] >= 0.9 and i in extra and j in missed:
            del extra[i], missed[j]
    return list(extra.values()), list(missed.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--errors", action="store_true", help="print each wrong and each missed item")
    options = parser.parse_args()
    rows, scores = [], []
    for name, about in json.loads((options.folder / "gold.json").read_bytes()).items():
        found = read_table(Input(locate(options.folder / name), unit="item"))["text"].to_pylist()
        extra, missed = unmatched(found, about["items"])
        scores.append(2 * (len(found) - len(extra)) / (len(found) + len(about["items"])))
        rows.append([name, len(about["items"]), len(extra), len(missed), f"{scores[-1]:.3f}"])
        for sign, texts in (("+", extra), ("-", missed)) if options.errors else ():
            print("".join(f"{name} {sign} {text[:150]}\n" for text in texts), end="")
    print_table(
        ["File", "Items", "Wrong", "Missed", "F1"], [*rows, ["mean", "", "", "", f"{mean(scores):.3f}"]]
    )


if __name__ == "__main__":
    main()
