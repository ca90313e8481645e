"""Soft labels: a probability for each label, from several coders or an ensemble, in place of one answer."""

import numpy as np
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.inference.columns import stored_numbers
from evtcefr.tables.columns import listed, usual_column
from evtcefr.texts.texts import Texts

_ROUNDING = 0.05


def read_soft_labels(given: Texts, prefix: str, is_labelled: NDArray[np.bool_]) -> NDArray[np.float32]:
    """(rows, outputs), from a column for each output that is named `prefix` and then the label."""
    found = []
    for output in given.task.outputs:
        if (column := usual_column(given.names, [prefix + output])) is None:
            raise UserError(
                f'With soft_labels={prefix}, {given.name} needs a column "{prefix}{output.lower()}". Its '
                f"columns are: {listed(given.names)}."
            )
        found.append(stored_numbers(given.cells(column)))
        if len(bad := np.flatnonzero(np.isnan(found[-1]) & is_labelled)):
            raise UserError(f'In column "{column}", data row {bad[0] + 1:,} has no number from 0 to 1.')
    shares = np.column_stack(found).astype(np.float32)
    if given.task.none_label is not None:  # each output then has a probability of its own
        return shares
    totals = shares.sum(axis=1)
    if len(bad := np.flatnonzero((abs(totals - 1) > _ROUNDING) & is_labelled)):
        raise UserError(
            f"In {given.name}, the soft labels of data row {bad[0] + 1:,} sum to {totals[bad[0]]:.2f}. They "
            "must sum to 1."
        )
    shares[is_labelled] /= totals[is_labelled, None]
    return shares
