"""The section of the page that quotes rows on which the two sides disagree."""

import numpy as np
import pyarrow as pa

from evtcefr.analysis.evaluate.comparison import Comparison
from evtcefr.analysis.evaluate.figures import Evaluation
from evtcefr.analysis.evaluate.ratings import Ratings
from evtcefr.inference.columns import texts_of
from evtcefr.metrics.scores import confident_errors
from evtcefr.reports.outline import Listing, Section
from evtcefr.reports.wording import NOT_A_CHANCE, count, number
from evtcefr.tables.row_numbers import shown_rows
from evtcefr.tables.rows import Rows

_MOST = 20


def mistakes(rows: Rows, comparison: Comparison, ratings: Ratings, figures: Evaluation) -> Section | None:
    """The most confident errors; without probabilities the widest, or for nominal labels the first."""
    task, sample = comparison.task, ratings.sample
    disagreements = np.count_nonzero(sample.reference != sample.predicted)
    if not disagreements:
        return None
    scores = None
    if figures.calibration and ratings.probabilities is not None:
        heading, which = "The most confident errors", "surest"
        chosen, scores = confident_errors(sample, ratings.probabilities, _MOST)
    else:
        heading, which = "Disagreements", "widest" if task.ordinal else "first"
        distance = abs(sample.reference - sample.predicted)
        order = np.argsort(-distance if task.ordinal else distance == 0, kind="stable")
        chosen = order[: min(_MOST, disagreements)]

    positions, total = ratings.positions[chosen], len(ratings.outcomes)
    numbers = shown_rows(comparison.given, total) if comparison.given else np.arange(1, total + 1)
    columns: dict[str, list[str] | list[str | None]] = {
        "In the file": [f"Row {row:,}" for row in numbers[positions]],
        "Reference": [task.labels[label] for label in sample.reference[chosen]],
        "Predicted": [task.labels[label] for label in sample.predicted[chosen]],
    }
    explanation = (
        f"The {which} {len(chosen)} of {count(int(disagreements), 'disagreement')}. Where the two sides "
        "differ, either may be wrong."
    )
    if scores is not None:
        columns["Score"] = [number(score) for score in scores.tolist()]
        if not figures.sets:
            explanation += f" {NOT_A_CHANCE}"
    prose = []
    if comparison.text_column is not None:
        prose.append(len(columns))
        quoted = rows.take(positions, [comparison.text_column, comparison.stem_column])
        columns["Text"] = texts_of(quoted, comparison.text_column, comparison.stem_column)
    listing = Listing.of(
        pa.table(columns), list(columns), lambda row: list(row.values()), words=(0, 1, 2, *prose), prose=prose
    )
    return Section(heading, explanation, listing=listing)
