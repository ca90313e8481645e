"""How `evtcefr label` scales with its corpus, and what Ray costs beside the bare Predictor.

    python -m benchmarks.corpus growth [--rows 100000 1000000] [--files N] [--suffix .csv]
    python -m benchmarks.corpus rate [--rows 12000] [--rounds 2]

`growth` labels corpora of two sizes with a tiny encoder, so that all but the model is what is timed. `rate`
uses real mpnet under an untrained head. Further options go to `evtcefr label`. Linux only.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

import evtcefr
from benchmarks.subjects import TINY, distinct_texts, random_encoder, untrained_model
from evtcefr import terminal
from evtcefr.storage.locations import locate
from evtcefr.storage.manifests import FOLDER_MANIFEST
from evtcefr.tables.writing import write_table


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    """The driver, Ray and the actors together, with shared pages counted once."""
    steady_rate: float
    """Rows a second, from when as many parts as there are actors are finished until the last one is."""


def distinct_items(rows: int) -> pa.Table:
    return pa.table({"id": range(rows), "text": distinct_texts("evt", None, rows)})


def save_corpus(table: pa.Table, folder: Path, *, files: int = 1, suffix: str = ".parquet") -> Path:
    folder.mkdir()
    for index in range(files):
        part = table[index * len(table) // files : (index + 1) * len(table) // files]
        # One row group a file, as pandas writes it, is the hardest Parquet to read in little memory.
        (pq.write_table if suffix == ".parquet" else write_table)(part, folder / f"{index:05d}{suffix}")
    return folder


def run_label(
    corpus: Path, rows: int, model: Path, out: Path, options: Sequence[str], *, watch_memory: bool = False
) -> Run:
    """Watching memory takes CPU time from the run."""
    command = [sys.executable, "-m", "evtcefr", "label", corpus, "--model", model, "--out", out, *options]
    started, peak = time.perf_counter(), 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as driver:
        while watch_memory and driver.poll() is None:
            peak = max(peak, memory_of_tree(driver))
            with suppress(psutil.TimeoutExpired):
                driver.wait(timeout=1)
    seconds = time.perf_counter() - started
    ids = ds.dataset(out).to_table(["id"], filter=pc.field("evt_label").is_valid())["id"]
    if sorted(map(int, ids.to_pylist())) != list(range(rows)):
        sys.exit(f"The run did not label each of {rows:,} rows once.")
    parts = sorted((part.stat().st_mtime, pq.read_metadata(part).num_rows) for part in out.glob("part-*"))
    actors = len((locate(out) / FOLDER_MANIFEST).read_json()["actors"])
    steady_seconds = parts[-1][0] - parts[actors - 1][0]
    return Run(seconds, peak, sum(size for _, size in parts[actors:]) / steady_seconds)


def memory_of_tree(root: psutil.Process) -> int:
    total = 0
    with suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total


def growth(scratch: Path, arguments: argparse.Namespace, options: Sequence[str]) -> None:
    model = untrained_model(scratch / "model", "evt", random_encoder(scratch / "encoder", "evt", **TINY))
    runs = {}
    for rows in arguments.rows:
        folder = scratch / f"in-{rows}"
        corpus = save_corpus(distinct_items(rows), folder, files=arguments.files, suffix=arguments.suffix)
        runs[rows] = run_label(corpus, rows, model, scratch / f"out-{rows}", options, watch_memory=True)
    lines = [
        [f"{rows:,}", f"{run.seconds:.1f}", f"{run.peak_bytes >> 20:,}", f"{run.steady_rate:,.0f}"]
        for rows, run in runs.items()
    ]
    terminal.stdout.print(terminal.table(["Rows", "Seconds", "Peak MiB", "Steady rows/s"], lines))
    small, large = runs[min(runs)], runs[max(runs)]
    terminal.say(
        f"\nRows × {max(runs) / min(runs):g}: time × {large.seconds / small.seconds:.2f}, "
        f"peak memory × {large.peak_bytes / small.peak_bytes:.2f}"
    )


def rate(scratch: Path, arguments: argparse.Namespace, options: Sequence[str]) -> None:
    model, table = untrained_model(scratch / "model", "evt"), distinct_items(arguments.rows)
    corpus, texts = save_corpus(table, scratch / "in"), table["text"].to_pylist()
    predictor = evtcefr.load(model)
    predictor.score(texts[:500])
    lines = []
    for turn in range(1, arguments.rounds + 1):  # by turns, since a machine's speed drifts
        started = time.perf_counter()
        predictor.score(texts)
        bare = len(texts) / (time.perf_counter() - started)
        ray = run_label(corpus, len(texts), model, scratch / f"out-{turn}", options).steady_rate
        lines.append([str(turn), f"{bare:,.1f}", f"{ray:,.1f}", f"{ray / bare:.1%}"])
    header = ["Round", f"Bare Predictor ({predictor.precision}), rows/s", "Ray, rows/s", "Share"]
    terminal.stdout.print(terminal.table(header, lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("growth")
    command.set_defaults(measure=growth)
    command.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    command.add_argument("--files", type=int, default=1)
    command.add_argument("--suffix", choices=[".parquet", ".csv", ".jsonl"], default=".parquet")
    command = commands.add_parser("rate")
    command.set_defaults(measure=rate)
    command.add_argument("--rows", type=int, default=12_000)
    command.add_argument("--rounds", type=int, default=2)
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        arguments.measure(Path(scratch), arguments, options)


if __name__ == "__main__":
    main()
