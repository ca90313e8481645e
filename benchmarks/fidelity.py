"""How far each precision strays from stock transformers in fp32, and its peak memory in a process of its own.

    python -m benchmarks.fidelity MODEL_FOLDER TEXTS [--count N] [--precision int8]...

TEXTS is any file that evtcefr reads. With a column named label, it also gives κ or QWK against that.
"""

import argparse
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import evtcefr
from evtcefr.metrics.headline import headline_metrics
from evtcefr.model_store.model_info import describe_model
from evtcefr.storage.locations import locate
from evtcefr.tables.inputs import Input
from evtcefr.tables.opening import read_table
from evtcefr.tables.text_column import find_text_column
from evtcefr.tasks.labels import parse_labels


def score(model: Path, precision: Any, texts: list[str]) -> tuple[NDArray[np.float32], float]:
    """Probabilities, and the process's peak memory in GB. Without a `precision`, by stock transformers."""
    if precision is None:
        from transformers import AutoTokenizer

        from benchmarks.reference import CardClassifier
        from benchmarks.runtimes import Runtime, in_pytorch
        from benchmarks.speed import padded

        run = in_pytorch(CardClassifier(model, describe_model(model).task.name), "fp32", "cpu")
        found = padded(Runtime("", "", run), AutoTokenizer.from_pretrained(model), texts, tokens=1024)
    else:
        found = evtcefr.load(model, precision).score(texts, long="truncate").probabilities
    (peak,) = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return found, int(peak) * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--count", type=int, help="a seeded sample of this many rows")
    parser.add_argument("--precision", action="append", help="default: fp32, bf16 and int8")
    options = parser.parse_args()
    task, table = describe_model(options.model).task, read_table(options.texts)
    table = table.take(np.random.default_rng(0).permutation(len(table))[: options.count])
    texts = table[find_text_column(table, Input(locate(options.texts.name), text_column=None))].to_pylist()
    labels = parse_labels(task, table["label"], column="label") if "label" in table.column_names else None
    statistic = "qwk" if task.ordinal else "kappa"

    print(
        f"| {len(texts):,} texts | Largest Δp | Same labels | {statistic} | Peak GB |\n|---|--:|--:|--:|--:|"
    )
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for precision in (None, *(options.precision or ["fp32", "bf16", "int8"])):
            found, peak = pool.submit(score, options.model, precision, texts).result()
            if precision is None:
                expected = found
            decided = task.decide(found)[0]
            agreement = "–" if labels is None else f"{headline_metrics(task, labels, decided)[statistic]:.3f}"
            print(
                f"| {precision or 'transformers'} | {np.abs(found - expected).max():.0e} "
                f"| {np.mean(decided == task.decide(expected)[0]):.1%} | {agreement} | {peak:.2f} |",
                flush=True,
            )
    # The none-of-these label wins where the threshold is the highest of these.
    rivals = np.column_stack([expected, np.full(len(texts), task.threshold or 0)])
    margins = np.diff(np.sort(rivals)[:, -2:])
    print(f"\nIn fp32, {np.mean(margins < 0.02):.1%} of the texts are within 0.02 of another label.")


if __name__ == "__main__":
    main()
