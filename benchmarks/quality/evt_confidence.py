"""Agreement on published items, and whether a model's confidence says how often it is right.

    python -m benchmarks.quality.evt_confidence ITEMS.csv --model M

ITEMS has the columns text, label and instrument, and may have stem. The AUROC is the chance that a right
answer has a higher confidence than a wrong one.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

import evtcefr
from benchmarks.markdown import print_table
from benchmarks.quality.shared import Rows, command_line, on_rows, resampled
from evtcefr.metrics.statistics import kappa
from evtcefr.tasks import EVT


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command_line(__doc__)
    parser.add_argument("--model", default="evt")
    options = parser.parse_args(arguments)
    items = evtcefr.load(options.model).label(pd.read_csv(options.data), text_column="text", prefix="evt")
    items = items.dropna(subset="evt_label")
    is_right, confidence = (
        (items["evt_label"] == items["label"]).to_numpy(),
        items["evt_confidence"].to_numpy(),
    )

    def auroc(rows: Rows) -> float:
        right, wrong = confidence[rows][is_right[rows]], confidence[rows][~is_right[rows]]
        return float(mannwhitneyu(right, wrong, method="asymptotic").statistic) / (len(right) * len(wrong))

    figures = {
        "Cohen's κ": on_rows(kappa, EVT, items["label"], items["evt_label"]),
        "Accuracy": lambda rows: float(np.mean(is_right[rows])),
        "Mean confidence": lambda rows: float(np.mean(confidence[rows])),
        "AUROC": auroc,
    }
    rows = ([name, resampled(figure, items["instrument"])] for name, figure in figures.items())
    print_table([f"{len(items):,} items", options.model], rows)


if __name__ == "__main__":
    main()
