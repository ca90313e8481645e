"""What the quality benchmarks have in common: options, evaluation, and intervals for what it lacks."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

import evtcefr
from evtcefr import terminal
from evtcefr.metrics.confusion import Confusion
from evtcefr.metrics.statistics import Statistic
from evtcefr.tasks.task import Task

Rows = NDArray[np.int64]


def command_line(description: str | None) -> argparse.ArgumentParser:
    terminal.show_notes()
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    return parser


def compare(frame: pd.DataFrame, task: Task, out: Path, group_column: str | None) -> evtcefr.Assessment:
    """Evaluate the column "predicted" against the column "label"."""
    out.parent.mkdir(parents=True, exist_ok=True)
    frame.to_parquet(source := out.with_suffix(".parquet"), index=False)
    return evtcefr.evaluate(
        source, task=task.name, predicted_column="predicted", group_column=group_column, out=out
    )


def on_rows(statistic: Statistic, task: Task, reference: Iterable[str], predicted: Iterable[str]) -> Any:
    """`statistic` as a function of which rows it is taken on."""
    first, second = (np.array(list(map(task.labels.index, each))) for each in (reference, predicted))
    return lambda rows: float(statistic(Confusion.of(first[rows], second[rows], len(task.labels))))


def resampled(figure: Callable[[Rows], float], groups: Iterable[object]) -> str:
    """`figure` of all rows, with a 95% percentile interval from resampling whole groups."""
    codes = pd.factorize(pd.Series(groups))[0]
    members = [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
    low, high = stats.bootstrap(
        (np.arange(len(members)),),
        lambda chosen: figure(np.concatenate([members[code] for code in chosen])),
        vectorized=False,
        method="percentile",
        n_resamples=2000,
        rng=42,
    ).confidence_interval
    return written({"value": figure(np.arange(len(codes))), "low": low, "high": high})


def written(estimate: dict[str, Any]) -> str:
    value, low, high = (estimate[key] for key in ("value", "low", "high"))
    return f"{value:.3f}" + ("" if low is None else f" [{low:.3f}, {high:.3f}]")
