"""The tables and the methods paragraphs of ``evtcefr audit``."""

from evtcefr.analysis.audit.codebook import definitions
from evtcefr.analysis.audit.results import Compared, Estimated
from evtcefr.analysis.audit.shares import FEWEST_IN_A_GROUP
from evtcefr.analysis.result import Basis
from evtcefr.reports.outline import Row, Tables
from evtcefr.reports.paper import SOFTWARE, Paper, apa, apa_interval, model_sentences, stated
from evtcefr.reports.wording import count
from evtcefr.tasks.task import Task

_BOOTSTRAP = (
    "Intervals for agreement are bias-corrected and accelerated bootstrap intervals (10,000 resamples)."
)


def _main_statistic(task: Task) -> tuple[str, str]:
    return ("qwk", "quadratic weighted κ") if task.ordinal else ("kappa", "Cohen's κ")


def _labelled_by(task: Task, basis: Basis, threshold: float | None) -> str:
    if basis.predicted_column is None:
        return model_sentences(task, basis.model, threshold) + definitions(task)
    return (
        f"Each {task.unit} was assigned {task.scheme} by a classifier (“{basis.predicted_column}”), whose "
        f"labels were audited with {SOFTWARE}.{definitions(task)}"
    )


def _advice(basis: Basis) -> str:
    if basis.predicted_column is None:
        return ""
    return (
        f"Say what gave the labels in “{basis.predicted_column}”: for a language model, its version and "
        "prompt."
    )


def estimate_paper(task: Task, result: Estimated, tables: Tables, threshold: float | None) -> Paper:
    name, title = _main_statistic(task)
    coders = "A human coder" if result.coders == 1 else "Human coders"
    sample = f"a simple random sample of {result.coded:,}"
    details = ""
    if result.skipped:
        sample = f"{result.coded:,} of a simple random sample of {result.coded + result.skipped:,}"
        details += (
            f" The intervals for the shares allow for any label of the {count(result.skipped, task.unit)} "
            "left uncoded, which the other figures leave out."
        )
    if (between := result.between_coders) is not None:
        details += (
            f" On the {count(between.n, task.unit)} that two coders both labelled, {title} between them was "
            f"{stated(between.metrics[name])}. Their agreed codes were used."
        )
    correction = ", with the finite-population correction" if result.finite_population else ""
    by_group = ""
    if result.by is not None:
        by_group = (
            f" Shares were also estimated within each value of “{result.by}” that had at least "
            f"{FEWEST_IN_A_GROUP} coded {task.unit}s, from those alone. Intervals for their differences "
            "follow Newcombe (1998)."
        )
    methods = (
        f"{_labelled_by(task, result.basis, threshold)} {coders} labelled {sample} "
        f"of the {count(result.population, task.unit)}, on a sheet that did not show "
        f"the classifier's labels.{details} Between human and classifier labels, {title} was "
        f"{stated(result.agreement[name])}. We estimated each {task.label_noun}'s share of all "
        f"{task.unit}s by prediction-powered inference (PPI++; Angelopoulos et al., 2023){correction}, "
        f"which corrects the classifier's count by its errors in the sample.{by_group} {_BOOTSTRAP}"
    )
    header = [task.label_noun.capitalize(), "Classifier, n", "Classifier (%)", "Corrected (%)", "95% CI"]
    rows = [_cells(task, row) for row in tables["shares"].to_pylist()]
    if result.by is not None:
        header = [result.by, *header]
        rows = [["All", *cells] for cells in rows]
        rows += [[row["group"], *_cells(task, row)] for row in tables["groups"].to_pylist()]
    return Paper(
        f"Estimated Share of {task.unit.capitalize()}s in Each {task.label_noun.capitalize()}",
        header,
        rows,
        f"N = {result.population:,}, of which {result.coded:,} were coded by hand. Each share is estimated "
        "on its own, so the corrected shares need not sum to 100%. CI = confidence interval.",
        methods,
        words=1 if result.by is None else 2,
        advice=_advice(result.basis),
    )


def _cells(task: Task, row: Row) -> list[str]:
    raw, share, low, high = (
        "—" if row[name] is None else f"{100 * row[name]:.1f}"
        for name in ("raw_share", "share", "low", "high")
    )
    interval = "—" if row["share"] is None else f"[{low}, {high}]"
    return [task.name_of(row["label"]), f"{row['raw_count']:,}", raw, share, interval]


def comparison_paper(task: Task, result: Compared, threshold: float | None) -> Paper:
    (name, title), (between, first, second) = _main_statistic(task), result.pairs
    rows = "a simple random sample of" if result.kind == "random" else "the classifier's least certain"
    methods = (
        f"{_labelled_by(task, result.basis, threshold)} Two human coders each labelled {rows} "
        f"{count(result.coded, task.unit)}, on sheets that did not show the classifier's labels. They "
        f"differed on {result.disagreements:,}, and {title} between them was "
        f"{stated(between.metrics[name])}. With the classifier, it was {stated(first.metrics[name])} for "
        f"the first coder and {stated(second.metrics[name])} for the second. {_BOOTSTRAP}"
    )
    return Paper(
        "Agreement Between Two Coders and the Classifier",
        ["Pair", "Agreement (%)", title[0].upper() + title[1:], "95% CI"],
        [
            [
                f"{pair.first} and {pair.second.lower()}".replace("model", "classifier"),
                f"{100 * (pair.metrics['accuracy'].value or 0):.1f}",
                apa(pair.metrics[name].value),
                apa_interval(pair.metrics[name]),
            ]
            for pair in result.pairs
        ],
        f"N = {result.coded:,}. CI = confidence interval.",
        methods,
        advice=_advice(result.basis),
    )
