"""A CEFR model's expected level against ELLIPSE's overall score: in windows and truncated, and by subgroup.

python -m benchmarks.quality.cefr_essays ellipse.parquet --model M [--essays N]
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy import stats

import evtcefr
from benchmarks.quality.shared import Rows, command_line, print_table, resampled

SUBGROUPS, FEWEST = ("gender", "grade", "race_ethnicity", "SES"), 20
READINGS = ("windows", "truncate")


def correlation(essays: pd.DataFrame, column: str) -> Callable[[Rows], float]:
    found, expected = essays[column].to_numpy(), essays["Overall"].to_numpy()
    return lambda rows: float(stats.spearmanr(found[rows], expected[rows]).statistic)


def overall(name: str, essays: pd.DataFrame) -> list[object]:
    windows, truncated, length = (correlation(essays, column) for column in (*READINGS, "num_words"))
    figures = windows, truncated, lambda rows: windows(rows) - truncated(rows), length
    return [name, len(essays), *(resampled(figure, essays["prompt"]) for figure in figures)]


def subgroup(name: str, essays: pd.DataFrame) -> list[object]:
    gap = essays["gap"].to_numpy()
    figures = correlation(essays, "windows"), lambda rows: float(gap[rows].mean())
    return [name, len(essays), *(resampled(figure, np.arange(len(essays))) for figure in figures)]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command_line(__doc__, trains=False)
    parser.add_argument("--model", required=True)
    parser.add_argument("--essays", type=int, help="take a seeded random sample of this size")
    options = parser.parse_args(arguments)
    essays, model = pd.read_parquet(options.data), evtcefr.load(options.model)
    essays = essays.sample(options.essays or len(essays), random_state=42)

    whole = model.predict(essays["full_text"], long="windows")
    long = np.array(["windowed" in each.flags for each in whole])
    essays["windows"] = essays["truncate"] = [each.score for each in whole]
    cut = model.predict(essays["full_text"][long], long="truncate")
    essays.loc[long, "truncate"] = [each.score for each in cut]
    print_table(
        ["Spearman's ρ", "n", "Windows", "Truncated", "Difference", "Length alone"],
        [overall("All essays", essays), overall("Over the token limit", essays[long])],
    )

    # The two scales differ, so each is standardised over all essays.
    essays["gap"] = stats.zscore(essays["windows"]) - stats.zscore(essays["Overall"])
    groups = ((f"{by}: {value}", each) for by in SUBGROUPS for value, each in essays.groupby(by))
    print_table(
        ["Subgroup", "n", "ρ", "Model less raters, in standard deviations"],
        (subgroup(name, each) for name, each in groups if len(each) >= FEWEST),
    )


if __name__ == "__main__":
    main()
