"""A column that says which rows belong together, as numbers."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from evtcefr.metrics.confusion import Integers

Column: TypeAlias = pa.Array | pa.ChunkedArray | ArrayLike


def encode(values: Column) -> tuple[Integers, list[str]]:
    """Each row's index into the distinct values, and those as text; an empty cell is "".

    Values that differ only in letter case, spacing or Unicode form are one value.
    """
    cells = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values)
    cells = pc.utf8_trim_whitespace(pc.fill_null(pc.cast(cells, pa.large_string()), ""))
    folded = pc.utf8_lower(pc.replace_substring_regex(pc.utf8_normalize(cells, "NFKD"), r"\s+", " "))
    distinct = pc.unique(folded).sort()
    first_spellings = cells.take(pc.index_in(distinct, value_set=folded))
    return np.asarray(pc.index_in(folded, value_set=distinct), dtype=np.int64), first_spellings.to_pylist()


def group_codes(values: Column) -> Integers:
    """A number for each row's group. A row with an empty cell is a group of its own, and negative."""
    codes, names = encode(values)
    if "" not in names:
        return codes
    return np.where(codes == names.index(""), -1 - np.arange(len(codes)), codes)
