"""Take the statistics of rows that have their predictions, and write the outputs."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa

from evtcefr.analysis.evaluate.comparison import Comparison
from evtcefr.analysis.evaluate.figures import Evaluation, ScoreEvaluation
from evtcefr.analysis.evaluate.measuring import evaluation_of
from evtcefr.analysis.evaluate.mistakes import mistakes
from evtcefr.analysis.evaluate.origin import Origin
from evtcefr.analysis.evaluate.page import evaluation_page, rubric_page
from evtcefr.analysis.evaluate.ratings import Outcome, read_ratings
from evtcefr.analysis.evaluate.result import Assessment
from evtcefr.analysis.evaluate.rubric import score_evaluation_of
from evtcefr.analysis.findings import publish
from evtcefr.analysis.result import Basis, Result
from evtcefr.reports.paper import PAPER_FILE
from evtcefr.storage.locations import Location, json_bytes
from evtcefr.storage.manifests import FILE_MANIFEST_SUFFIX, manifest_beside
from evtcefr.storage.output import Output
from evtcefr.storage.records import as_json
from evtcefr.tables.rows import CORPUS_ROWS, Rows
from evtcefr.tables.writing import write_table

WORK_FOLDER = "_labeling"
_METRICS, _REPORT, _CSV, _PARQUET = "metrics.json", "report.html", "predictions.csv", "predictions.parquet"
_TABLES = _CSV, _PARQUET, _CSV + FILE_MANIFEST_SUFFIX, _PARQUET + FILE_MANIFEST_SUFFIX
_OUTPUTS = _METRICS, _REPORT, *_TABLES


@contextmanager
def holding(out: Location, inputs: Collection[Location], *, overwrite: bool) -> Iterator[Output]:
    with Output(out, "evaluate", is_folder=True, inputs=inputs, overwrite=overwrite).held() as output:
        output.reserve(*(out / name for name in (*_OUTPUTS, PAPER_FILE)))
        yield output


def assess(rows: Rows, comparison: Comparison, origin: Origin, out: Location, output: Output) -> Assessment:
    task = comparison.task
    added = {}
    figures: Evaluation | ScoreEvaluation
    if comparison.is_scored:
        figures = score_evaluation_of(rows, comparison, origin)
        page = rubric_page(task, figures)
    else:
        ratings = read_ratings(rows, comparison, origin)
        figures = evaluation_of(rows, comparison, ratings, origin)
        page = evaluation_page(task, figures, mistakes(comparison, ratings, figures))
        added[f"{task.name}_outcome"] = pa.array(Outcome.__members__).take(ratings.outcomes)

    for name in (*_TABLES, PAPER_FILE):
        output.remove_if_own(out / name)
    predictions = out / (_PARQUET if figures.rows.total > CORPUS_ROWS else _CSV)
    write_table(rows.with_columns(added).stream(), predictions, output)
    is_current = comparison.predicted_column not in comparison.texts.names
    if (manifest := origin.manifest_for(output.digest(predictions), is_current=is_current)) is not None:
        output.write(manifest_beside(predictions), manifest.encoded(manifest_beside(predictions)))
    tables = [predictions]
    if page.paper:
        output.write(out / PAPER_FILE, page.paper.as_word_file())
        tables.append(out / PAPER_FILE)
    basis = Basis(task.name, figures.data.source, figures.rows.total, figures.model)
    findings = publish(page, Result(basis), {}, out / _REPORT, [out / _METRICS, *tables], output)
    figures = replace(figures, sha256={file.name: output.digest(file) for file in tables})
    output.write(out / _METRICS, json_bytes(as_json(figures)))
    return Assessment(task, as_json(figures), findings.report, predictions, figures, findings, page.lead)
