"""How well `evtcefr items` finds the items of a folder of questionnaires, with their subscales and stems.

    python -m benchmarks.quality.extraction FOLDER [--gold FILE] [--errors]

FOLDER's gold.json has {"FILE": {"items": [...], "subscales": {...}, "stems": {...}}}. The last two give each
name or stem the positions of its items, from 1, as in {"Interest": [1, 4]}. They are {} for a file that has
none, and a file without the key is left out of that score.

Two texts match if difflib's ratio on lower-case letters and spaces is at least 0.9; items match one to one.
A subscale or stem that is given to a wrong item counts as wrong.
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from statistics import mean

from benchmarks.markdown import print_table
from evtcefr.storage.locations import locate
from evtcefr.tables.inputs import Input
from evtcefr.tables.opening import read_table

_LEAST_RATIO = 0.9


def likeness(first: str, second: str) -> float:
    """difflib's ratio, or 0 if it is too low for a match."""
    plain = [" ".join(re.sub("[^a-z ]", "", text.lower()).split()) for text in (first, second)]
    matcher = SequenceMatcher(None, plain[0], plain[1])
    ratio = matcher.ratio() if matcher.quick_ratio() >= _LEAST_RATIO else 0
    return ratio if ratio >= _LEAST_RATIO else 0


def matches(found: Sequence[str], gold: Sequence[str]) -> dict[int, int]:
    """The index of the item that each text matches."""
    ratios = {(i, j): likeness(a, b) for i, a in enumerate(found) for j, b in enumerate(gold)}
    matched: dict[int, int] = {}
    for i, j in sorted(filter(ratios.__getitem__, ratios), key=ratios.__getitem__, reverse=True):
        if i not in matched and j not in matched.values():
            matched[i] = j
    return matched


def verdicts(
    given: Sequence[str | None], gold: Mapping[str, Sequence[int]], matched: Mapping[int, int]
) -> dict[int, bool]:
    """For each row that was given a subscale, or a stem, whether it is the right one."""
    true = {position - 1: name for name, positions in gold.items() for position in positions}
    return {
        row: matched.get(row) in true and likeness(name, true[matched[row]]) > 0
        for row, name in enumerate(given)
        if name
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gold", type=Path, help="in place of FOLDER's gold.json")
    parser.add_argument("--errors", action="store_true", help="print each mistake")
    options = parser.parse_args()
    rows = []
    scores = []
    errors = []
    tallies = {"subscale": Counter[str](), "stem": Counter[str]()}
    for name, about in json.loads((options.gold or options.folder / "gold.json").read_bytes()).items():
        found = read_table(Input(locate(options.folder / name), unit="item")).to_pydict()
        matched = matches(found["text"], about["items"])
        extra = [text for row, text in enumerate(found["text"]) if row not in matched]
        missed = [text for index, text in enumerate(about["items"]) if index not in matched.values()]
        scores.append(2 * len(matched) / (len(found["text"]) + len(about["items"])))
        rows.append([name, len(about["items"]), len(extra), len(missed), f"{scores[-1]:.3f}"])
        errors += [f"{name} + {text}" for text in extra] + [f"{name} - {text}" for text in missed]
        for column, tally in tallies.items():
            if (gold := about.get(f"{column}s")) is not None:
                judged = verdicts(found[column], gold, matched)
                tally.update(true=sum(map(len, gold.values())), given=len(judged), right=sum(judged.values()))
                errors += [f"{name} {column}: {found[column][row]}" for row in judged if not judged[row]]
    if options.errors:
        print("\n".join(errors))
    print_table(
        ["File", "Items", "Wrong", "Missed", "F1"], [*rows, ["mean", "", "", "", f"{mean(scores):.3f}"]]
    )
    print_table(
        ["", "Items with one", "Given", "Right", "Right, of those given"],
        [
            [column, tally["true"], tally["given"], tally["right"], f"{tally['right'] / tally['given']:.1%}"]
            for column, tally in tallies.items()
            if tally["given"]
        ],
    )


if __name__ == "__main__":
    main()
