"""How much of a labeling run is the driver's, for many small Parquet files and for one wide one.

    python -m benchmarks.driver time [--files 2000] [--rows 400000] [--wide-rows 200000] [--rates 47 475]
    python -m benchmarks.driver requests [--files 2000] [--rows 400000] [--wide-rows 50000]

Both label with a tiny encoder on a Ray that is running already, and then repeat the command. `time` works on
the disk. It takes the seconds in which only the driver works, and scales the rest to 64 one-core actors, to
which it adds a real model's time at each of `--rates` rows a second and core. `requests` works on moto's S3.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import evtcefr
from benchmarks.counted_s3 import ENVIRONMENT, counted_s3
from benchmarks.markdown import print_table
from benchmarks.subjects import TINY, distinct_texts, random_model
from evtcefr.cluster import ray_session
from evtcefr.cluster.overrides import attribute_set, environment_set
from evtcefr.labeling import actors, workers
from evtcefr.storage.locations import Location, locate
from evtcefr.tables.opening import for_each

_ACTORS = 64
_EMBEDDING = 384


@dataclass(frozen=True)
class Case:
    name: str
    source: Location
    files: int
    rows: int
    size: int

    def label(self, model: Path) -> None:
        out = self.source.at(f"{self.source.path}-labels")
        summary = evtcefr.label(self.source, model=model, out=out, precision="fp32", cpus_per_actor=1)
        assert summary.rows == self.rows


def cases(root: Location, arguments: argparse.Namespace) -> Iterator[Case]:
    def save(table: pa.Table, file: Location) -> int:
        with file.writing() as sink:
            pq.write_table(table, sink, row_group_size=10_000)
            return int(sink.tell())

    files, rows = arguments.files, arguments.rows
    table = pa.table({"id": range(rows), "text": distinct_texts("evt", None, rows)})
    pieces = {f"{n:05d}.parquet": table[n * rows // files : (n + 1) * rows // files] for n in range(files)}
    size = sum(for_each(lambda name: save(pieces[name], root / "small" / name), pieces))
    yield Case(f"{files:,} small files", root / "small", files, rows, size)

    table = table[: arguments.wide_rows]
    numbers = np.random.default_rng(0).random(len(table) * _EMBEDDING, np.float32)
    table = table.append_column("embedding", pa.FixedSizeListArray.from_arrays(numbers, _EMBEDDING))
    yield Case("One wide file", root / "wide", 1, len(table), save(table, root / "wide" / "all.parquet"))


@dataclass
class Spent:
    """While workers are at work."""

    seconds: float = 0
    drivers_cpu_seconds: float = 0


@contextmanager
def watching_workers() -> Iterator[Spent]:
    spent = Spent()

    def timed(call: Callable[..., Any]) -> Callable[..., Any]:
        def watched(*given: Any, **named: Any) -> Any:
            spent.seconds -= time.perf_counter()
            spent.drivers_cpu_seconds -= time.process_time()
            result = call(*given, **named)
            spent.seconds += time.perf_counter()
            spent.drivers_cpu_seconds += time.process_time()
            return result

        return watched

    with (
        attribute_set(workers, "_on_ray", timed(workers._on_ray)),
        attribute_set(actors, "label_units", timed(actors.label_units)),
    ):
        yield spent


def measure_time(scratch: Path, model: Path, cpus: int, arguments: argparse.Namespace) -> None:
    lines = []
    for case in cases(locate(scratch), arguments):
        started = time.perf_counter()
        with watching_workers() as spent:
            case.label(model)
        alone = time.perf_counter() - started - spent.seconds
        started = time.perf_counter()
        case.label(model)
        again = time.perf_counter() - started
        scaled = spent.seconds * cpus / _ACTORS
        shares = [alone / (alone + scaled + case.rows / (rate * _ACTORS)) for rate in arguments.rates]
        seconds = [f"{each:.2f}" for each in (alone, spent.seconds, spent.drivers_cpu_seconds, again)]
        lines.append([case.name, f"{case.rows:,}", *seconds, *(f"{share:.1%}" for share in shares)])
    header = [
        "",
        "Rows",
        "Driver alone, s",
        f"Workers on {cpus} cores, s",
        "Driver's CPU meanwhile, s",
        "Again, s",
    ]
    print_table(
        [*header, *(f"Driver's share at {_ACTORS} × {rate:g} rows/s" for rate in arguments.rates)], lines
    )


def count_requests(scratch: Path, model: Path, _: int, arguments: argparse.Namespace) -> None:
    lines = []
    with counted_s3(scratch / "requests.log") as s3:
        for case in cases(s3.bucket, arguments):
            for run in ("first run", "again"):
                with s3.counting() as (own, others):
                    case.label(model)
                of_corpus = sum(
                    each.bytes_read for each in own if each.path.startswith(f"/{case.source.path}/")
                )
                in_all = sum(each.bytes_read for each in own)
                counts = (case.size, len(own), of_corpus, in_all, len(others))
                lines.append([f"{case.name}, {run}", *(f"{each:,}" for each in counts)])
    header = [
        "",
        "Corpus, bytes",
        "Driver's requests",
        "Its bytes of the corpus",
        "Its bytes in all",
        "Workers' requests",
    ]
    print_table(header, lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["time", "requests"])
    parser.add_argument("--files", type=int, default=2000)
    parser.add_argument("--rows", type=int, default=400_000)
    parser.add_argument("--wide-rows", type=int)
    parser.add_argument(
        "--rates", type=float, nargs="+", default=[47, 475], help="Default: evt's and evt-fast's."
    )
    arguments = parser.parse_args()
    is_timed = arguments.what == "time"
    arguments.wide_rows = arguments.wide_rows or (200_000 if is_timed else 50_000)
    with tempfile.TemporaryDirectory() as scratch, environment_set(ENVIRONMENT), ray_session() as cluster:
        model = random_model(Path(scratch, "model"), "evt", **TINY)
        (measure_time if is_timed else count_requests)(Path(scratch), model, cluster.cpus, arguments)


if __name__ == "__main__":
    main()
