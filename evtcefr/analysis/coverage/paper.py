"""The table and the methods paragraph of ``evtcefr coverage``."""

from collections.abc import Sequence

from evtcefr.analysis.coverage.groups import counted, heading
from evtcefr.analysis.coverage.result import Coverage, count_column
from evtcefr.analysis.coverage.scales import FROM_INTENT, FROM_NAME, FROM_USER, measured_in_words
from evtcefr.reports.outline import Row, Tables
from evtcefr.reports.paper import Paper, model_sentences
from evtcefr.reports.wording import count, listing
from evtcefr.tasks.task import Task

_SOURCES = {
    FROM_INTENT: "from the intended constructs of its items",
    FROM_NAME: "from its name",
    FROM_USER: "from our own reading",
}


def coverage_paper(task: Task, result: Coverage, tables: Tables, group_counts: Sequence[int]) -> Paper:
    """`group_counts` says how many values each of the group columns has."""
    sentences = _coding(task, result, group_counts)
    if "scales" in tables:
        return _of_scales(task, result, tables, sentences)
    groups = tables["coverage"].to_pylist() if result.group_columns else []
    rows = [*(row for row in groups if row["items"]), {**result.overall, "group": "Total"}]
    columns = ["items", *map(count_column, _in_order(task))]
    if task.book is None:
        title, other = "Expectancy-Value Construct", " Other = none of the five constructs."
    else:
        title = task.label_noun.capitalize()
        other = f" {task.other_label} = none of the other labels." if task.other_label else ""
    return Paper(
        f"Number of Items That Measure Each {title}",
        [heading(result.group_columns), "n", *map(task.name_of, _in_order(task))],
        [[row["group"], *(f"{row[name]:,}" for name in columns)] for row in rows],
        f"Cells count items.{other}",
        " ".join(sentences),
    )


def _in_order(task: Task) -> list[str]:
    """The one for items that fit none comes last."""
    return sorted(task.labels, key=lambda label: label == task.other_label)


def _coding(task: Task, result: Coverage, group_counts: Sequence[int]) -> list[str]:
    overall, basis = result.overall, result.basis
    groups = [counted(*each) for each in zip(result.group_columns, group_counts, strict=True) if each[1]]
    of_groups = f" from {listing(groups)}" if groups else ""
    sentences = [f"We coded {count(overall['items'], 'questionnaire item')}{of_groups}."]
    if left_out := basis.rows - overall["items"]:
        foreign = f", {result.not_english:,} of them for not being in English" if result.not_english else ""
        sentences.append(f"We left out {left_out:,} more that had no code{foreign}.")
    sentences.append(model_sentences(task, basis.model, result.threshold))
    if basis.coded_rows:
        sentences.append(
            f"A human coder's label replaced the classifier's for {count(basis.coded_rows, 'item')}."
        )
    found = listing(
        [f"{overall[count_column(label)]:,} as {task.name_in_a_sentence(label)}" for label in _in_order(task)]
    )
    return [*sentences, f"Of the items, we coded {found}."]


def _of_scales(task: Task, result: Coverage, tables: Tables, sentences: list[str]) -> Paper:
    scales = tables["scales"].sort_by([("group", "ascending"), ("scale", "ascending")]).to_pylist()
    first = 0 if result.group_columns else 1
    rows = [
        [
            row["group"],
            row["scale"],
            task.names_of(row["claimed"]) or "—",
            measured_in_words(task, row),
            row["items"],
            f"{100 * row['purity']:.0f}",
        ][first:]
        for row in scales
    ]
    return Paper(
        "Constructs That Each Scale Claims and Its Items Measure",
        [heading(result.group_columns), "Scale", "Claimed", "Measured", "n", "Purity (%)"][first:],
        rows,
        "n = number of items. Purity = percentage of the items that have the scale's most frequent "
        "construct.",
        " ".join([*sentences, *_claims(scales)]),
        words=4 - first,
    )


def _claims(scales: list[Row]) -> list[str]:
    subject = "the one scale" if len(scales) == 1 else f"each of {len(scales):,} scales"
    sentences = [
        f"For {subject}, the measured construct was the most frequent one among its items, and purity was "
        "the percentage of its items with that construct."
    ]
    if ties := sum(row["measured"] is None for row in scales):
        sentences.append(f"In {count(ties, 'scale')} there was a tie, and so no measured construct.")
    claiming = [row for row in scales if row["claimed"]]
    if not claiming:
        return [*sentences, "No scale claimed a construct."]
    sources = [
        text for source, text in _SOURCES.items() if any(row["claim_from"] == source for row in claiming)
    ]
    matching = sum(row["measured"] in row["claimed"].split(";") for row in claiming)
    return [
        *sentences,
        f"A scale's claimed construct was taken {' or '.join(sources)}.",
        f"The measured construct was a claimed one in {matching:,} of the {count(len(claiming), 'scale')} "
        "that made a claim.",
    ]
