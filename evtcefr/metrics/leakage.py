"""Does a row's group give its label away? Then a model can score well by recognising groups."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from evtcefr.metrics.groups import Column, group_codes

_ALARMING_SHARE = 0.9
# What the group must add to always guessing the commonest label: a share of that guess's errors, and
# enough rows not to be luck.
_SHARE_OF_ERRORS_REMOVED = 0.8
_ROWS_GAINED = 10


def prompt_columns(names: Iterable[str]) -> list[str]:
    """The columns that seem to say what a text was written about: prompt, topic_id, "Essay Prompt"."""
    return [name for name in names if re.search("prompt|topic", name, re.IGNORECASE)]


def group_determines_label(labels: ArrayLike, groups: Column) -> float | None:
    """The share of labels that the group alone predicts, if that is alarmingly high; else None.

    A row is predicted if its label is the commonest among the *other* rows of its group, so that small
    groups do not predict themselves. A row alone in its group gets the commonest label of all. `labels`
    are indices; a negative one is missing.
    """
    indices = np.asarray(labels, dtype=np.int64)
    codes = group_codes(groups)[indices >= 0]
    indices = indices[indices >= 0]
    if not indices.size:
        return None
    _, codes = np.unique(codes, return_inverse=True)
    counts = np.zeros((codes.max() + 1, indices.max() + 1), dtype=np.int64)
    np.add.at(counts, (codes, indices), 1)

    totals = counts.sum(axis=0)
    alone = counts.sum(axis=1) == 1
    ranked = np.sort(np.pad(counts[~alone], [(0, 0), (0, 1)]), axis=1)
    first, second = ranked[:, -1], ranked[:, -2]
    predicted = first[first - 1 > second].sum() + counts[alone, totals.argmax()].sum()

    gained = predicted - totals.max()
    errors = indices.size - totals.max()
    share = float(predicted / indices.size)
    alarming = share >= _ALARMING_SHARE and gained >= max(_ROWS_GAINED, _SHARE_OF_ERRORS_REMOVED * errors)
    return share if alarming else None
