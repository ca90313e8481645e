"""Each text's nearest neighbours by cosine, in blocks, so that memory grows only with the texts."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

_NUMBERS_AT_ONCE = 1 << 24


def similarities(vectors: NDArray[np.float32]) -> Iterator[tuple[int, NDArray[np.float32]]]:
    """For unit `vectors`: a block's first row, and its rows' cosines with all. A row's own is −1."""
    step = max(1, _NUMBERS_AT_ONCE // max(len(vectors), 1))
    for start in range(0, len(vectors), step):
        block = vectors[start : start + step] @ vectors.T
        block[np.arange(len(block)), start + np.arange(len(block))] = -1
        yield start, block
