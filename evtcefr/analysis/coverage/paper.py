"""The table and the methods paragraph of ``evtcefr coverage``."""

from evtcefr.analysis.coverage.result import Coverage
from evtcefr.reports.outline import Tables
from evtcefr.reports.paper import Paper, model_sentences
from evtcefr.reports.wording import count, listing
from evtcefr.tasks import EVT

_MOST_ROWS = 500


def coverage_paper(result: Coverage, tables: Tables) -> Paper:
    overall, groups = result.overall, tables["coverage"]
    order = [*EVT.outputs, str(EVT.none_label)]
    of_groups = f" from {count(len(groups), 'instrument')}" if result.group_columns else ""
    found = listing([f"{overall[label]:,} as {EVT.name_of(label).lower()}" for label in order])
    sentences = [
        f"We coded {count(overall['items'], 'questionnaire item')}{of_groups}.",
        model_sentences(EVT, result.basis.model, result.threshold),
        f"A human coder's label replaced the classifier's for {count(result.basis.coded_rows, 'item')}."
        if result.basis.coded_rows
        else "",
        f"Of the items, we coded {found}.",
    ]
    if "scales" not in tables:
        rows = [
            *groups.slice(0, _MOST_ROWS).to_pylist() * bool(result.group_columns),
            {**overall, "group": "Total"},
        ]
        return Paper(
            "Number of Items That Measure Each Expectancy-Value Construct",
            ["Instrument", "n", *(EVT.name_of(label) for label in order)],
            [[row["group"], *(f"{row[name]:,}" for name in ("items", *order))] for row in rows],
            "Cells count items. Other = none of the five constructs.",
            " ".join(filter(None, sentences)),
        )
    scales = tables["scales"].sort_by([("group", "ascending"), ("scale", "ascending")]).to_pylist()
    claiming = [row for row in scales if row["claimed"]]
    sentences += [
        f"For each of {count(len(scales), 'scale')}, the measured construct was the most frequent one "
        "among its items, and purity was the percentage of its items with that construct. The claimed "
        "construct was taken from the scale's name.",
        "The measured construct was a claimed one in "
        f"{sum(row['measured'] in row['claimed'].split(';') for row in claiming):,} of the "
        f"{count(len(claiming), 'scale')} whose name made a claim.",
    ]
    return Paper(
        "Constructs That Each Scale's Name Claims and Its Items Measure",
        ["Instrument", "Scale", "Claimed", "Measured", "n", "Purity (%)"],
        [
            [
                row["group"],
                row["scale"],
                EVT.names_of(row["claimed"]) or "—",
                EVT.name_of(row["measured"]),
                row["items"],
                f"{100 * row['purity']:.0f}",
            ]
            for row in scales[:_MOST_ROWS]
        ],
        "n = number of items. Purity = percentage of the items that have the measured construct.",
        " ".join(filter(None, sentences)),
        words=4,
    )
