"""The section of the page that quotes rows on which the two sides disagree."""

import numpy as np
import pyarrow as pa

from evtcefr.analysis.evaluate.comparison import Comparison
from evtcefr.analysis.evaluate.figures import Evaluation
from evtcefr.analysis.evaluate.ratings import Ratings
from evtcefr.metrics.scores import confident_errors
from evtcefr.reports.outline import Listing, Section
from evtcefr.reports.wording import NOT_A_CHANCE, count, number

_MOST = 20


def mistakes(comparison: Comparison, ratings: Ratings, figures: Evaluation) -> Section | None:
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

    positions = ratings.positions[chosen]
    texts = comparison.texts
    columns: dict[str, list[str] | list[str | None]] = {
        "In the file": [place[0].upper() + place[1:] for place in texts.places.in_words(positions)],
        "Reference": [task.name_of(task.labels[label]) for label in sample.reference[chosen]],
        "Predicted": [task.name_of(task.labels[label]) for label in sample.predicted[chosen]],
    }
    explanation = (
        f"The {which} {len(chosen)} of {count(int(disagreements), 'disagreement')}. Where the two sides "
        "differ, either may be wrong."
    )
    if scores is not None:
        columns["Score"] = [number(score) for score in scores.tolist()]
        if not figures.has_chances:
            explanation += f" {NOT_A_CHANCE}"
    prose = []
    if comparison.text_column is not None:
        prose.append(len(columns))
        columns["Text"] = texts.columns.texts_in(texts.rows.take(positions, texts.columns.names))
    listing = Listing.of(
        pa.table(columns), list(columns), lambda row: list(row.values()), words=(0, 1, 2, *prose), prose=prose
    )
    return Section(heading, explanation, listing=listing)
