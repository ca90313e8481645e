"""Take the statistics of rows that have their predictions, and write the outputs."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa

from evtcefr.evaluation.comparison import Comparison
from evtcefr.evaluation.figures import FORMAT, Evaluation, ScoreEvaluation
from evtcefr.evaluation.measuring import evaluation_of
from evtcefr.evaluation.methods import paper_of
from evtcefr.evaluation.origin import Origin
from evtcefr.evaluation.page import Mistake, evaluation_report, score_report
from evtcefr.evaluation.ratings import Outcome, Ratings, read_ratings
from evtcefr.evaluation.result import Assessment
from evtcefr.evaluation.rubric import score_evaluation_of
from evtcefr.inference.columns import texts_of
from evtcefr.metrics.scores import confident_errors
from evtcefr.reports.paper import PAPER_FILE
from evtcefr.storage.guard import Guard, Output, Written
from evtcefr.storage.locations import Location, json_bytes
from evtcefr.storage.manifests import FILE_MANIFEST_SUFFIX, manifest_beside
from evtcefr.storage.records import as_json
from evtcefr.tables.row_numbers import shown_rows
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

    writes = [out / name for name in (*_OUTPUTS, PAPER_FILE, WORK_FOLDER)]
    return Guard(command="evaluate", out=out, is_folder=True, writes=writes, inputs=inputs, earlier=earlier)


def assess(rows: Rows, comparison: Comparison, origin: Origin, out: Location, output: Output) -> Assessment:
    task, added = comparison.task, {}
    figures: Evaluation | ScoreEvaluation
    if comparison.is_scored:
        figures = score_evaluation_of(rows, comparison, origin)
        report = score_report(task, figures)
    else:
        ratings = read_ratings(rows, comparison)
        figures = evaluation_of(rows, comparison, ratings, origin)
        report = evaluation_report(
            task, figures, _mistakes(rows, comparison, ratings, bool(figures.calibration))
        )
        added = {f"{task.name}_outcome": pa.array(Outcome.__members__).take(ratings.outcomes)}
    predictions = out / (_PARQUET if figures.rows.total > CORPUS_ROWS else _CSV)
    for name in (*_TABLES, PAPER_FILE):
        output.remove_if_own(out / name)
    write_table(rows.with_columns(added), predictions, output)
    if (manifest := origin.manifest(comparison.predicted_column)) is not None:
        output.write(manifest_beside(predictions), manifest.encoded())
    if paper := paper_of(task, figures):
        output.write(out / PAPER_FILE, paper.as_word_file())
    output.write(out / _REPORT, report)
    tables = [predictions, *[out / PAPER_FILE] * bool(paper)]
    figures = replace(figures, sha256={file.name: output.digest(file) for file in tables})
    output.write_record(out / _METRICS, json_bytes(as_json(figures)))
    return Assessment(task, as_json(figures), out / _REPORT, predictions, figures)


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
    positions, total = ratings.positions[chosen], len(ratings.outcomes)
    numbers = (
        shown_rows(comparison.given, total) if comparison.given and len(chosen) else np.arange(1, total + 1)
    )
    texts: list[str | None] = [None] * len(chosen)
    if comparison.text_column is not None:
        quoted = rows.take(positions, [comparison.text_column, comparison.stem_column])
        texts = texts_of(quoted, comparison.text_column, comparison.stem_column)
    return [
        Mistake(row, task.labels[reference], task.labels[predicted], sure, text or "")
        for row, reference, predicted, sure, text in zip(
            numbers[positions].tolist(),
            sample.reference[chosen],
            sample.predicted[chosen],
            confidences,
            texts,
            strict=True,
        )
    ]
