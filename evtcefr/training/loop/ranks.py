"""Sharing rows among ranks so that each is covered exactly once, however unevenly they divide."""

from typing import Any, TypeVar

import numpy as np
import torch.distributed as dist
from numpy.typing import NDArray

T = TypeVar("T")


def own_rows(count: int) -> NDArray[np.int64]:
    return np.arange(dist.get_rank(), count, dist.get_world_size())


def gather(own: T) -> list[T]:
    """Every rank's value, by rank."""
    values: list[Any] = [None] * dist.get_world_size()
    dist.all_gather_object(values, own)
    return values


def gather_rows(own: NDArray[np.float32]) -> NDArray[np.float32]:
    """The results for all rows in their order, from each rank's results for its `own_rows`."""
    shares = gather(own)
    whole = np.empty((sum(map(len, shares)), *own.shape[1:]), dtype=own.dtype)
    for rank, share in enumerate(shares):
        whole[rank :: len(shares)] = share
    return whole
