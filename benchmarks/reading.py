"""Read each format at one and ten times the usual size, with items and with essays.

Time that grows by much more than ten times marks a fault. So does time that grows faster than the length of
an awkward text, in any function that meets users' text.
"""

import argparse
import random
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa

from benchmarks.layouts import LAYOUTS, save_rows
from benchmarks.markdown import print_table
from evtcefr.errors import UserError
from evtcefr.storage.locations import locate
from evtcefr.tables.formats.qualtrics import wording_of
from evtcefr.tables.inputs import Input
from evtcefr.tables.opening import open_table
from evtcefr.tasks import CEFR, EVT
from evtcefr.tasks.cefr.passages import as_sentences

USUAL = {"items": (2000, 12), "essays": (200, 400)}
"""How many texts, of how many words."""
AWKWARD = (
    " ",
    "a",
    "1",
    "ing",
    "<b>",
    "<br>",
    "<a ",
    '<a b="',
    "<!-- >",
    "&",
    "${",
    "(",
    "[",
    "(R) ",
    "1. ",
    "_1",
    "A. ",
    "\n",
)


def texts_of(count: int, words: int) -> list[str]:
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices("etaoinshrd", k=rng.randint(2, 8))) for _ in range(5000)]
    return [" ".join(rng.choices(vocabulary, k=words)) + "." for _ in range(count)]


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def read(file: Path) -> int:
    return sum(map(len, open_table(Input(locate(file), unit="text"))))


def as_a_table(text: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [["ResponseId", text], ["Response ID", text], ["R_1", text]]
        for name, content in (("a.csv", rows), ("b.csv", [[text, text]] * 3), ("c.txt", [[text]] * 3)):
            try:
                sum(map(len, open_table(save_rows(Path(folder) / name, content))))
            except UserError:
                continue


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="Multiplies every size.")
    scale, rows = parser.parse_args(arguments).scale, []
    for layout, save in LAYOUTS.items():
        row: list[object] = [layout]
        for count, words in USUAL.values():
            for times in (1, 10):
                with tempfile.TemporaryDirectory() as folder:
                    file = save(texts_of(round(scale * count * times), words), Path(folder))
                    row.append(f"{seconds(partial(read, file)):.2f}")
                    if times == 10 and words > 100:
                        tracemalloc.start()
                        read(file)
                        row.append(f"{tracemalloc.get_traced_memory()[1] / 2**20:.0f}")
                        tracemalloc.stop()
        rows.append(row)
    print_table(["Seconds", "Items", "× 10", "Essays", "× 10", "Python's peak, MiB"], rows)

    functions: dict[str, Callable[[str], object]] = {
        "a header or a cell": as_a_table,
        "a survey's wording": wording_of,
        "an item's wording": EVT.wording,
        "the fragment filter": EVT.is_fragment,
        "flags": lambda text: (EVT.flags([text]), CEFR.flags([text])),
        "a label": CEFR.label_named,
        "sentences": lambda text: as_sentences(pa.array([text])),
    }
    rows = []
    for name, function in functions.items():
        function("Warm up.")
        texts = {
            each: [each * round(scale * size / len(each)) + " x" for size in (10_000, 100_000)]
            for each in AWKWARD
        }
        taken = {each: [seconds(partial(function, text)) for text in pair] for each, pair in texts.items()}
        worst = max(taken, key=lambda each: taken[each][1])
        rows.append([name, repr(worst), *(f"{each:.3f}" for each in taken[worst])])
    print_table(["Seconds", "Slowest repeated piece", "10,000 characters", "× 10"], rows)


if __name__ == "__main__":
    main()
