"""What a codebook's own examples can show of its model."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pyarrow as pa
from scipy.stats import binomtest

from evtcefr.analysis.result import Result
from evtcefr.reports.outline import Row, Tables
from evtcefr.tasks.codebook.book import Codebook
from evtcefr.training.codebook.fitting import Features, held_out_probabilities, prototypes

# Beyond either, published subscales' items were mixed up about three times as often as below both.
SIMILAR, SHARED = 0.6, 0.2

_EXAMPLES = pa.schema(
    {"label": pa.string(), "example": pa.string(), "given": pa.string(), "probability": pa.float64()}
)
_PAIRS = pa.schema(
    {
        "first": pa.string(),
        "second": pa.string(),
        "similarity": pa.float64(),
        "shared": pa.float64(),
        "mixed_up": pa.int64(),
        "hard": pa.bool_(),
    }
)


@dataclass(frozen=True)
class HeldOut:
    """How many examples got their own label from a model that was made without them."""

    examples: int
    right: int
    low: float
    high: float
    """Wilson's 95% interval for that share."""


@dataclass(frozen=True)
class Checked(Result):
    labels: list[str]
    ordered: bool
    held_out: HeldOut | None
    """None if there are no examples."""
    hard_pairs: list[list[str]]


def check_tables(book: Codebook, features: Features) -> Tables:
    """The tables "labels", "pairs" and "examples"."""
    probabilities = held_out_probabilities(book, features)
    sizes = [len(entry.examples) for entry in book.entries]
    own = np.repeat(np.arange(len(sizes)), sizes)
    given = probabilities.argmax(axis=1)
    confusions, shares = np.zeros((2, len(sizes), len(sizes)))
    np.add.at(confusions, (own, given), 1)
    np.add.at(shares, own, probabilities)

    directions = prototypes(book.constructs, features).numpy()
    pairs: list[Row] = []
    for first, second in combinations(range(len(book.constructs)), 2):
        similarity = float(directions[first] @ directions[second])
        examples = sizes[first] + sizes[second]
        shared = float(shares[first, second] + shares[second, first]) / examples if examples else None
        pairs.append(
            {
                "first": book.labels[first],
                "second": book.labels[second],
                "similarity": round(similarity, 3),
                "shared": shared and round(shared, 3),
                "mixed_up": int(confusions[first, second] + confusions[second, first]),
                "hard": similarity >= SIMILAR or (shared or 0) >= SHARED,
            }
        )
    hardest_first = sorted(
        pairs, key=lambda pair: -max(pair["similarity"] / SIMILAR, (pair["shared"] or 0) / SHARED)
    )
    return {
        "labels": pa.table(
            {
                "label": book.labels,
                "definition": [entry.definition for entry in book.entries],
                "examples": sizes,
                "right": confusions.diagonal().astype(np.int64),
            }
        ),
        "pairs": pa.Table.from_pylist(hardest_first, _PAIRS),
        "examples": pa.table(
            [
                [book.labels[label] for label in own],
                [example for entry in book.entries for example in entry.examples],
                [book.labels[label] for label in given],
                probabilities[np.arange(len(own)), own].astype(np.float64).round(3),
            ],
            schema=_EXAMPLES,
        ),
    }


def held_out(labels: pa.Table) -> HeldOut | None:
    """From the table "labels"."""
    examples, right = (sum(labels[name].to_pylist()) for name in ("examples", "right"))
    if not examples:
        return None
    low, high = binomtest(right, examples).proportion_ci(method="wilson")
    return HeldOut(examples, right, float(low), float(high))
