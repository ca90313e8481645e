"""Are the marked words those that decide the label, and is the check for double-barrelled items right?

    python -m benchmarks.quality.explanations published_items.csv [--model M]

Double-barrelled items are made by joining two items of different constructs with "and" or "but".
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import evtcefr
from benchmarks.markdown import print_table
from evtcefr.inference.explanations import double_barrelled
from evtcefr.tasks import EVT

_REMOVED, _PAIRS = 2, 300


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("items", type=Path, help="a CSV file with the columns text and label")
    parser.add_argument("--model", default="evt")
    options, rng = parser.parse_args(), np.random.default_rng(42)
    model, items = evtcefr.load(options.model), pd.read_csv(options.items)
    found = [each for each in model.predict(items["text"], explain=True) if each.label != EVT.none_label]
    explained = [
        (each.label, each.explanation.words)
        for each in found
        if each.explanation and len(each.explanation.words) > 4
    ]
    rows = []
    for name, is_random in (("the two heaviest words", False), ("two words at random", True)):
        texts = []
        for _, words in explained:
            order = rng.permutation(len(words)) if is_random else np.argsort([-each.weight for each in words])
            texts.append(" ".join(words[place].word for place in sorted(order[_REMOVED:])))
        changed = [
            each.label != label for each, (label, _) in zip(model.predict(texts), explained, strict=True)
        ]
        rows.append([f"The label changes without {name}", len(changed), f"{np.mean(changed):.1%}"])

    short = items[(items["label"] != EVT.none_label) & items["text"].str.fullmatch(r"[^.?,;]{15,70}\.?")]
    joined: dict[bool, list[str]] = {True: [], False: []}
    while min(map(len, joined.values())) < _PAIRS:
        (first, one), (second, other) = short[["text", "label"]].sample(2, random_state=rng).to_numpy()
        second = second if second.startswith(("I ", "I'")) else second[0].lower() + second[1:]
        joined[one != other].append(f"{first.rstrip('.')} {rng.choice(['and', 'but'])} {second}")
    for name, texts in {
        "two items of different constructs": joined[True][:_PAIRS],
        "two items of one construct": joined[False][:_PAIRS],
        "the items as they are": items["text"].tolist(),
    }.items():
        called = list(map(bool, double_barrelled(model, texts, None)))
        rows.append([f"Called double-barrelled: {name}", len(texts), f"{np.mean(called):.1%}"])
    print_table(["", "n", "Share"], rows)


if __name__ == "__main__":
    main()
