"""Label a stream of tables, with as many of them under way as keep the device busy."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

import pyarrow as pa

from evtcefr.inference.columns import LabelSettings, label_batch

if TYPE_CHECKING:
    from evtcefr.inference.predictor import Predictor

GPU_FEEDERS = 3
"""Threads that feed one GPU: while the batches of one run, the others read, tokenise and write.

The tokenizer spreads each one's work over all cores. On a CPU the network needs those, so one thread will do.
"""


def label_tables(
    predictor: "Predictor", tables: Iterable[pa.Table], settings: LabelSettings, *, feeders: int | None = None
) -> Iterator[pa.Table]:
    """Each table with its labels, in order."""
    feeders = feeders or (1 if predictor.device.type == "cpu" else GPU_FEEDERS)
    if feeders == 1:
        yield from (label_batch(predictor, table, settings) for table in tables)
        return
    threads, under_way = ThreadPoolExecutor(feeders), deque[Future[pa.Table]]()
    try:
        for table in tables:
            under_way.append(threads.submit(label_batch, predictor, table, settings))
            if len(under_way) > feeders:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()
    finally:
        threads.shutdown(cancel_futures=True)
