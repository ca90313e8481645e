"""Can the host keep a GPU busy? Parquet in, Parquet out, with a stand-in that waits as a device would.

    python -m benchmarks.feeding evt|cefr [--model M] [--texts FILE] [--count N]

It first times the host's work on one core, with a device that takes no time. It then gives the device half
the speed that this machine's cores can feed, so that they have time to spare, and sees how busy it is.
"""

import argparse
import math
import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch

from benchmarks.markdown import print_table
from benchmarks.subjects import distinct_texts
from evtcefr.encoders.batch import Batch
from evtcefr.inference.budget import BATCH_TOKENS, TokenBudget
from evtcefr.inference.columns import LabelSettings, fields_of
from evtcefr.inference.predictor import Predictor, load
from evtcefr.inference.stream import GPU_FEEDERS, label_tables
from evtcefr.storage.locations import locate
from evtcefr.tables.formats.parquet import read_parquet, write_parquet

GOALS = {"evt": "100,000 items/s", "cefr": "600,000 tokens/s"}
_BYTES_AT_ONCE = 2 << 20


@dataclass
class StandIn:
    outputs: int
    seconds_a_token: float = 0
    tokens: int = 0
    busy: float = 0
    first: float = math.inf
    last: float = 0

    def logits(self, batch: Batch) -> torch.Tensor:
        began = time.perf_counter()
        time.sleep(len(batch.ids) * self.seconds_a_token)
        self.tokens, self.busy = (
            self.tokens + len(batch.ids),
            self.busy + len(batch.ids) * self.seconds_a_token,
        )
        self.first, self.last = min(self.first, began), time.perf_counter()
        return torch.rand(len(batch), self.outputs)  # real probabilities do not compress either

    probabilities = staticmethod(torch.sigmoid)


def label_parquet(predictor: Predictor, source: Path, *, feeders: int) -> None:
    """As `evtcefr label` does, but with nothing that a bare GPU machine lacks."""
    reader = read_parquet(locate(source))
    tables = (
        pa.table(batch[start : start + rows])
        for batch in reader
        for rows in [max(1, len(batch) * _BYTES_AT_ONCE // batch.nbytes)]
        for start in range(0, len(batch), rows)
    )
    labelled = label_tables(predictor, tables, LabelSettings("text"), feeders=feeders)
    schema = pa.schema([*reader.schema, *fields_of(predictor.info)])
    batches = (batch for table in labelled for batch in table.to_batches())
    with locate(source.with_name("labelled.parquet")).replacing() as sink:
        write_parquet(pa.RecordBatchReader.from_batches(schema, batches), sink)


def save_texts(texts: list[str], count: int, file: Path) -> Path:
    """`count` rows. Copies of a text lie too far apart to be computed once, or differ in their last word."""
    column = pa.array([texts[row % len(texts)] for row in range(count)])
    rounds = pa.array(
        [f"round{'abcdefghijklmnopqrstuvwxyz'[row // len(texts) % 26]}." for row in range(count)]
    )
    pq.write_table(
        pa.table({"id": range(count), "text": pc.binary_join_element_wise(column, rounds, " ")}), file
    )
    return file


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=GOALS)
    parser.add_argument("--model", help="default: the ready one")
    parser.add_argument("--texts", type=Path, help=".txt or .parquet; default: the core starter texts")
    parser.add_argument("--count", type=int)
    options = parser.parse_args(arguments)
    task, count = options.task, options.count or {"evt": 300_000, "cefr": 10_000}[options.task]
    torch.set_num_threads(1)
    predictor: Any = load(options.model or task, "fp32", "cpu")
    predictor._budget, outputs = TokenBudget(BATCH_TOKENS["cuda"]), len(predictor.info.task.outputs)
    predictor.predict(["Das ist gut."])
    encode, in_tokenizer = predictor._tokenizer.encode, [0.0]

    def timed_encode(texts: pa.Array) -> Any:
        began = time.process_time()
        found = encode(texts)
        in_tokenizer[0] += time.process_time() - began
        return found

    predictor._tokenizer.encode = timed_encode
    with tempfile.TemporaryDirectory() as scratch:
        source = save_texts(distinct_texts(task, options.texts), count, Path(scratch, "texts.parquet"))
        predictor._network, began = (instant := StandIn(outputs)), time.process_time()
        label_parquet(predictor, source, feeders=1)
        host, tokenizer = time.process_time() - began, in_tokenizer[0]
        cores = len(os.sched_getaffinity(0))
        rows = []
        for feeders in (1, GPU_FEEDERS):
            predictor._network = device = StandIn(outputs, 2 * host / cores / instant.tokens)
            label_parquet(predictor, source, feeders=feeders)
            seconds = device.last - device.first
            rows.append(
                [
                    feeders,
                    f"{count / seconds:,.0f}",
                    f"{device.tokens / seconds:,.0f}",
                    f"{device.busy / seconds:.1%}",
                ]
            )
    needed = host / count * 100_000 if task == "evt" else host / instant.tokens * 600_000
    print(f"{count:,} texts of {instant.tokens / count:.0f} tokens. Each takes this much CPU time:")
    print(
        f"{tokenizer / count * 1e6:,.1f} µs in the tokenizer, and "
        f"{(host - tokenizer) / count * 1e6:,.1f} µs in all else."
    )
    print(f"{GOALS[task]} would keep {needed:.1f} of these cores busy.\n")
    print_table(["Feeders", "Texts/s", "Tokens/s", "Device busy"], rows)


if __name__ == "__main__":
    main()
