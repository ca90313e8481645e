"""Take the statistics of rows that have their predictions, and write the three outputs."""

import numpy as np
import pyarrow as pa

from evtcefr.errors import UserError, writing_to
from evtcefr.evaluation.comparison import Comparison
from evtcefr.evaluation.figures import FORMAT
from evtcefr.evaluation.measuring import evaluation_of
from evtcefr.evaluation.origin import Origin
from evtcefr.evaluation.page import Mistake, evaluation_report
from evtcefr.evaluation.ratings import Outcome, Ratings, read_ratings
from evtcefr.evaluation.result import Assessment
from evtcefr.inference.columns import texts_of
from evtcefr.metrics.scores import confident_errors
from evtcefr.storage.locations import Location
from evtcefr.storage.records import as_json
from evtcefr.tables.inputs import Input
from evtcefr.tables.listing import list_files
from evtcefr.tables.rows import CORPUS_ROWS, Rows
from evtcefr.tables.writing import write_table

WORK_FOLDER = "_labeling"
_METRICS, _REPORT, _CSV, _PARQUET = "metrics.json", "report.html", "predictions.csv", "predictions.parquet"
_OUTPUTS = _METRICS, _REPORT, _CSV, _PARQUET
_MOST_MISTAKES = 20


def check_destination(source: Location, out: Location) -> None:
    """Refuse a folder in which the outputs would replace anything but an evaluation, or join the input."""
    taken = [out / name for name in (*_OUTPUTS, WORK_FOLDER)]
    if out.exists() and not out.is_folder():
        raise UserError(f"--out {out} is a file. Name a folder.")
    if out.is_within(source):
        raise UserError(
            f"--out {out} lies in the input, and would be read with it next time. Name another folder."
        )
    for file in list_files(Input(source)):
        if any(file.location.is_within(output) for output in taken):
            raise UserError(
                f"The outputs would overwrite the input {file.location}. Give --out another folder."
            )
    found = [out / name for name in _OUTPUTS if (out / name).exists()]
    if found and not _holds_an_evaluation(out):
        raise UserError(
            f"{found[0]} would be overwritten, and is no part of a finished evaluation. Move it, or give "
            "--out another folder."
        )


def _holds_an_evaluation(out: Location) -> bool:
    document = (out / _METRICS).read_json() if (out / _METRICS).exists() else None
    return isinstance(document, dict) and document.get("format") == FORMAT


def assess(rows: Rows, comparison: Comparison, origin: Origin, out: Location) -> Assessment:
    ratings = read_ratings(rows, comparison)
    figures = evaluation_of(rows, comparison, ratings, origin)
    page = evaluation_report(
        comparison.task, figures, _mistakes(rows, comparison, ratings, bool(figures.calibration))
    )
    is_corpus = len(ratings.outcomes) > CORPUS_ROWS
    predictions, stale = (out / _PARQUET, out / _CSV) if is_corpus else (out / _CSV, out / _PARQUET)
    outcomes = pa.array(Outcome.__members__).take(ratings.outcomes)
    write_table(rows.with_columns({f"{comparison.task.name}_outcome": outcomes}), predictions)
    with writing_to(out):
        origin.write(predictions, comparison.predicted_column)
        stale.remove()
        Origin().write(stale, comparison.predicted_column)
        (out / _REPORT).write_bytes(page)
        (out / _METRICS).write_json(as_json(figures))
    return Assessment(comparison.task, as_json(figures), out / _REPORT, predictions, figures)


def _mistakes(rows: Rows, comparison: Comparison, ratings: Ratings, scored: bool) -> list[Mistake]:
    """The most confident errors; without probabilities the widest, or for nominal labels the first."""
    task, sample = comparison.task, ratings.sample
    if scored and ratings.probabilities is not None:
        chosen, confidence = confident_errors(sample, ratings.probabilities, _MOST_MISTAKES)
        confidences = confidence.tolist()
    else:
        distance = np.minimum(
            abs(sample.reference - sample.predicted), len(task.labels) if task.ordinal else 1
        )
        chosen = np.argsort(-distance, kind="stable")[: min(_MOST_MISTAKES, np.count_nonzero(distance))]
        confidences = [None] * len(chosen)
    positions = ratings.positions[chosen]
    texts: list[str | None] = [None] * len(chosen)
    if comparison.text_column is not None:
        quoted = rows.take(positions, [comparison.text_column, comparison.stem_column])
        texts = texts_of(quoted, comparison.text_column, comparison.stem_column)
    return [
        Mistake(position + 1, task.labels[reference], task.labels[predicted], sure, text or "")
        for position, reference, predicted, sure, text in zip(
            positions.tolist(),
            sample.reference[chosen],
            sample.predicted[chosen],
            confidences,
            texts,
            strict=True,
        )
    ]
