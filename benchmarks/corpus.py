"""How `evtcefr label` scales with its corpus, and how it compares with a plain Ray Data job.

    python -m benchmarks.corpus growth [--rows 100000 1000000] [--files N] [--suffix .csv]
    python -m benchmarks.corpus job evt|cefr [--rows N] [--texts FILE] [--rounds 1] [--tiny]

`growth` labels corpora of two sizes with a tiny encoder, so that all but the model is what is timed. `job`
times three ways on the same random weights and texts: the bare Predictor and, from Parquet to Parquet, the
command and plain_job.py. Items get mpnet's shape. Essays get distilroberta's, and are cut at the token limit.
Further options go to `evtcefr label`. Linux only.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

import evtcefr
from benchmarks.markdown import print_table
from benchmarks.subjects import TINY, distinct_texts, random_encoder, random_model, untrained_model
from evtcefr import terminal
from evtcefr.storage.locations import locate
from evtcefr.storage.manifests import FOLDER_MANIFEST
from evtcefr.tables.writing import write_table

_DISTILROBERTA = {
    "hidden_size": 768,
    "intermediate_size": 3072,
    "num_hidden_layers": 6,
    "num_attention_heads": 12,
}
_ROWS = {"evt": 4000, "cefr": 256}
_FILES = 8


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    """The driver, Ray and the actors together, with shared pages counted once."""
    steady_rate: float
    """Rows a second, from the end of the actors' first round of parts to the end of their last whole one."""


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
    command = ["-m", "evtcefr", "label", corpus, "--model", model, "--out", out, *options]
    seconds, peak = timed(command, watch_memory=watch_memory)
    actors = len((locate(out) / FOLDER_MANIFEST).read_json()["actors"])
    return Run(seconds, peak, steady_rate(out, rows, actors))


def run_plain_job(corpus: Path, rows: int, model: Path, task: str, out: Path) -> Run:
    actors = len(os.sched_getaffinity(0))
    seconds, peak = timed(["-m", "benchmarks.plain_job", corpus, model, task, out, actors])
    return Run(seconds, peak, steady_rate(out, rows, actors))


def timed(arguments: Sequence[object], *, watch_memory: bool = False) -> tuple[float, int]:
    """The seconds that Python takes, and its peak memory if that is watched, which takes CPU time from it."""
    started = time.perf_counter()
    peak = 0
    with psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL) as driver:
        while watch_memory and driver.poll() is None:
            peak = max(peak, memory_of_tree(driver))
            with suppress(psutil.TimeoutExpired):
                driver.wait(timeout=1)
    if driver.returncode:
        sys.exit(driver.returncode)
    return time.perf_counter() - started, peak


def steady_rate(out: Path, rows: int, actors: int) -> float:
    """NaN if there are too few parts to tell."""
    if sorted(map(int, ds.dataset(out).to_table(["id"])["id"].to_pylist())) != list(range(rows)):
        sys.exit(f"The run did not label each of {rows:,} rows once.")
    parts = sorted((part.stat().st_mtime, pq.read_metadata(part).num_rows) for part in out.glob("*.parquet"))
    parts = parts[: len(parts) // actors * actors]
    if len(parts) <= actors:
        return np.nan
    return sum(size for _, size in parts[actors:]) / (parts[-1][0] - parts[actors - 1][0])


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


def job(scratch: Path, arguments: argparse.Namespace, options: Sequence[str]) -> None:
    task = arguments.task
    sizes = TINY if arguments.tiny else {"evt": {}, "cefr": _DISTILROBERTA}[task]
    model = random_model(scratch / "model", task, **sizes)
    texts = distinct_texts(task, arguments.texts, arguments.rows or _ROWS[task])
    rows = len(texts)
    corpus = save_corpus(pa.table({"id": range(rows), "text": texts}), scratch / "in", files=_FILES)
    predictor = evtcefr.load(model)
    predictor.score(texts[:8], long="truncate")
    for turn in range(arguments.rounds):  # by turns, since a machine's speed drifts
        started = time.perf_counter()
        predictor.score(texts, long="truncate")
        bare = rows / (time.perf_counter() - started)
        ours = run_label(corpus, rows, model, scratch / f"ours-{turn}", ["--long", "truncate", *options])
        plain = run_plain_job(corpus, rows, model, task, scratch / f"plain-{turn}")
        lines = [[f"The bare Predictor ({predictor.precision})", "", "", f"{bare:,.1f}", "", "100%"]]
        for name, run in {"The plain job (fp32)": plain, "evtcefr label": ours}.items():
            whole = [f"{run.seconds:.1f}", f"{plain.seconds / run.seconds:.2f}"]
            steady = [f"{run.steady_rate:,.1f}", f"{run.steady_rate / plain.steady_rate:.2f}"]
            lines.append([name, *whole, *steady, f"{run.steady_rate / bare:.0%}"])
        header = [
            f"{rows:,} texts",
            "Seconds",
            "× the plain job",
            "Steady rows/s",
            "× the plain job",
            "Of the bare rate",
        ]
        print_table(header, lines)
        print(
            f"The jobs' highest probabilities differ by {_gap(scratch, task, turn):.0e} in the median row.\n"
        )


def _gap(scratch: Path, task: str, turn: int) -> float:
    ours, plain = (
        ds.dataset(scratch / f"{name}-{turn}").to_table().sort_by("id") for name in ("ours", "plain")
    )
    columns = [ours[name].to_numpy() for name in ours.column_names if name.startswith(f"{task}_p_")]
    return float(np.nanmedian(abs(np.max(columns, axis=0) - plain["confidence"].to_numpy())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("growth")
    command.set_defaults(measure=growth)
    command.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    command.add_argument("--files", type=int, default=1)
    command.add_argument("--suffix", choices=[".parquet", ".csv", ".jsonl"], default=".parquet")
    command = commands.add_parser("job")
    command.set_defaults(measure=job)
    command.add_argument("task", choices=_ROWS)
    command.add_argument("--rows", type=int)
    command.add_argument("--texts", type=Path, help="A .txt or Parquet file. Default: the starter texts.")
    command.add_argument("--rounds", type=int, default=1)
    command.add_argument("--tiny", action="store_true", help="A tiny encoder, to check that all runs.")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        arguments.measure(Path(scratch), arguments, options)


if __name__ == "__main__":
    main()
