"""Codebooks and coded items that even a tiny, untrained encoder can tell apart."""

import pandas as pd

from tests import tiny

_TOPICS = ("stress costs effort", "enjoy love fun", "useful job future", "teacher window friend")


def items(labels, each, *, seed=0):
    """`each` items of every label, with the columns text and label."""
    rows = [
        (f"the {topic} {text} {topic}", label)
        for label, topic in zip(labels, _TOPICS, strict=False)
        for text in tiny.sentences(each, seed=seed, longest=4)
    ]
    return pd.DataFrame(rows, columns=["text", "label"])


def book(labels, each=3):
    table = items(labels, each, seed=99).rename(columns={"text": "example"})
    return table.assign(definition="It is about " + table["label"].astype(str))
