"""A column that says which rows belong together, as numbers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from evtcefr.evaluation.confusion import Integers

Column = pa.Array | pa.ChunkedArray | ArrayLike


def encode(values: Column) -> tuple[Integers, list[str]]:
    """Each row's index into the distinct values, and those as trimmed text; an empty cell is ""."""
    cells = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values)
    cells = pc.utf8_trim_whitespace(pc.fill_null(pc.cast(cells, pa.large_string()), ""))
    distinct = pc.unique(cells).sort()
    return np.asarray(pc.index_in(cells, value_set=distinct), dtype=np.int64), distinct.to_pylist()


def group_codes(values: Column) -> Integers:
    """A number for each row's group. A row with an empty cell is a group of its own."""
    codes, names = encode(values)
    if "" not in names:
        return codes
    return np.where(codes == names.index(""), len(names) + np.arange(len(codes)), codes)
