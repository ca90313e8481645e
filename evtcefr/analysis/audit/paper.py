"""The tables and the methods paragraphs of ``evtcefr audit``."""

import pyarrow as pa

from evtcefr.analysis.audit.results import Compared, Estimated
from evtcefr.reports.paper import Paper, apa, apa_interval, model_sentences, stated
from evtcefr.reports.wording import count
from evtcefr.tasks.task import Task

_BOOTSTRAP = (
    "Intervals for agreement are bias-corrected and accelerated bootstrap intervals (10,000 resamples)."
)


def _main_statistic(task: Task) -> tuple[str, str]:
    return ("qwk", "quadratic weighted κ") if task.ordinal else ("kappa", "Cohen's κ")


def estimate_paper(task: Task, result: Estimated, shares: pa.Table, threshold: float | None) -> Paper:
    def percent(share: float) -> str:
        return f"{100 * share:.1f}"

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
    correction = ", with the finite-population correction" * result.finite_population
    methods = (
        f"{model_sentences(task, result.basis.model, threshold)} {coders} labelled {sample} "
        f"of the {count(result.population, task.unit)}, on a sheet that did not show "
        f"the classifier's labels.{details} Between human and classifier labels, {title} was "
        f"{stated(result.agreement[name])}. We estimated each {task.label_noun}'s share of all "
        f"{task.unit}s by prediction-powered inference (PPI++; Angelopoulos et al., 2023){correction}, "
        f"which corrects the classifier's count by its errors in the sample. {_BOOTSTRAP}"
    )
    return Paper(
        f"Estimated Share of {task.unit.capitalize()}s in Each {task.label_noun.capitalize()}",
        [task.label_noun.capitalize(), "Classifier, n", "Classifier (%)", "Corrected (%)", "95% CI"],
        [
            [
                task.name_of(row["label"]),
                f"{row['raw_count']:,}",
                percent(row["raw_share"]),
                percent(row["share"]),
                f"[{percent(row['low'])}, {percent(row['high'])}]",
            ]
            for row in shares.to_pylist()
        ],
        f"N = {result.population:,}, of which {result.coded:,} were coded by hand. Each share is estimated "
        "on its own, so the corrected shares need not sum to 100%. CI = confidence interval.",
        methods,
    )


def comparison_paper(task: Task, result: Compared, threshold: float | None) -> Paper:
    (name, title), (between, first, second) = _main_statistic(task), result.pairs
    rows = "a simple random sample of" if result.kind == "random" else "the classifier's least certain"
    methods = (
        f"{model_sentences(task, result.basis.model, threshold)} Two human coders each labelled {rows} "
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
    )
