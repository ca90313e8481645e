"""Take the statistics of rows that have their predictions, and write the three outputs."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa

from evtcefr.evaluation.comparison import Comparison
from evtcefr.evaluation.figures import FORMAT
from evtcefr.evaluation.measuring import evaluation_of
from evtcefr.evaluation.origin import Origin
from evtcefr.evaluation.page import Mistake, evaluation_report
from evtcefr.evaluation.ratings import Outcome, Ratings, read_ratings
from evtcefr.evaluation.result import Assessment
from evtcefr.inference.columns import texts_of
from evtcefr.metrics.scores import confident_errors
from evtcefr.storage.guard import Guard, Output, Written
from evtcefr.storage.locations import Location, json_bytes
from evtcefr.storage.manifests import FILE_MANIFEST_SUFFIX, manifest_beside
from evtcefr.storage.records import as_json
from evtcefr.tables.rows import CORPUS_ROWS, Rows
from evtcefr.tables.writing import write_table

WORK_FOLDER = "_labeling"
_METRICS, _REPORT, _CSV, _PARQUET = "metrics.json", "report.html", "predictions.csv", "predictions.parquet"
_TABLES = _CSV, _PARQUET, _CSV + FILE_MANIFEST_SUFFIX, _PARQUET + FILE_MANIFEST_SUFFIX
_OUTPUTS = _METRICS, _REPORT, *_TABLES
_MOST_MISTAKES = 20


def guard_of(out: Location, inputs: Collection[Location]) -> Guard:
    """An evaluation replaces an earlier one, and nothing else."""

    def earlier() -> Written:
        found = (out / _METRICS).read_json() if (out / _METRICS).exists() else None
        if not isinstance(found, dict) or found.get("format") != FORMAT:
            return {WORK_FOLDER: None}
        return dict.fromkeys([*_OUTPUTS, WORK_FOLDER]) | found.get("sha256", {})

    writes = [out / name for name in (*_OUTPUTS, WORK_FOLDER)]
    return Guard(command="evaluate", out=out, is_folder=True, writes=writes, inputs=inputs, earlier=earlier)


def assess(rows: Rows, comparison: Comparison, origin: Origin, out: Location, output: Output) -> Assessment:
    ratings = read_ratings(rows, comparison)
    figures = evaluation_of(rows, comparison, ratings, origin)
    mistakes = _mistakes(rows, comparison, ratings, bool(figures.calibration))
    predictions = out / (_PARQUET if len(ratings.outcomes) > CORPUS_ROWS else _CSV)
    for name in _TABLES:
        output.remove_if_own(out / name)
    outcomes = pa.array(Outcome.__members__).take(ratings.outcomes)
    write_table(rows.with_columns({f"{comparison.task.name}_outcome": outcomes}), predictions, output)
    if (manifest := origin.manifest(comparison.predicted_column)) is not None:
        output.write(manifest_beside(predictions), manifest.encoded())
    output.write(out / _REPORT, evaluation_report(comparison.task, figures, mistakes))
    figures = replace(figures, sha256={predictions.name: output.digest(predictions)})
    output.write_record(out / _METRICS, json_bytes(as_json(figures)))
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
