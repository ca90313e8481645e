"""The report of ``evtcefr coverage``."""

import pyarrow.compute as pc

from evtcefr.analysis.coverage.result import ON_TARGET, Coverage
from evtcefr.reports import charts
from evtcefr.reports.outline import Listing, Page, Section, Tables, Tile
from evtcefr.reports.wording import count, listing, percent
from evtcefr.tasks.task import Task


def coverage_page(task: Task, result: Coverage, tables: Tables) -> Page:
    overall, fewest = result.overall, result.min_items
    missing, thin = (list(filter(None, overall[kind].split(";"))) for kind in ("missing", "thin"))
    tiles = [
        Tile(
            "Items", f"{overall['items']:,}", f"{overall[str(task.none_label)]:,} of them {task.none_label}"
        ),
        Tile(
            "Constructs covered",
            f"{len(task.outputs) - len(missing) - len(thin)} of {len(task.outputs)}",
            f"by {count(fewest, 'item')} or more",
        ),
    ]
    gaps = [
        f"{kind}: {listing(labels)}." for kind, labels in (("Missing", missing), ("Thin", thin)) if labels
    ]
    chart = charts.bars(
        task.labels,
        [overall[label] for label in task.labels],
        [label in task.outputs for label in task.labels],
        y_title="Items",
    )
    sections = [
        Section(
            "The whole pool",
            f"A construct is missing if no item has it, and thin if fewer than {fewest} do.",
            " ".join(gaps) or "No construct is missing or thin in the pool as a whole.",
            charts={"The number of items with each label": chart},
        ),
        _by_group(task, result, tables),
    ]
    if result.verdicts:
        judged = len(tables["items"])
        tiles += [
            Tile(verdict.capitalize(), f"{n:,}", f"{percent(n / max(judged, 1))} of {judged:,}")
            for verdict, n in result.verdicts.items()
            if verdict != ON_TARGET
        ]
        sections.append(_against_intent(result, tables))
    used = "an unknown threshold" if result.threshold is None else f"a threshold of {result.threshold:g}"
    lead = f"The constructs of the items in {result.basis.source}, at {used}."
    notice = (
        "These are counts of a model's labels, which may be biased. To report shares, use “evtcefr audit”."
    )
    return Page("Coverage", "Which constructs the items measure", lead, tiles, sections, [notice])


def _by_group(task: Task, result: Coverage, tables: Tables) -> Section:
    def short(labels: str) -> str:
        return " ".join(task.abbreviations[label] for label in labels.split(";") if label)

    name = " / ".join(result.group_columns) or "group"
    header = [name, "Items", *(task.abbreviations[label] for label in task.labels), "Missing", "Thin"]
    key = ", ".join(f"{task.abbreviations[label]} is {label}" for label in task.labels)
    return Section(
        f"By {name}" if result.group_columns else "Counts",
        f"Each row is shaded by its own largest count. {key}.",
        listing=Listing.of(
            tables["coverage"],
            header,
            lambda row: [
                row["group"],
                f"{row['items']:,}",
                *(row[label] for label in task.labels),
                short(row["missing"]),
                short(row["thin"]),
            ],
            words=(0, len(header) - 2, len(header) - 1),
            shaded=range(2, len(header) - 2),
        ),
        in_terminal=[0, *range(2, len(header))],
    )


def _against_intent(result: Coverage, tables: Tables) -> Section:
    items = tables["items"]
    verdicts = [f"{n:,} {name}" for name, n in reversed((result.verdicts or {}).items())]
    return Section(
        "Against the intended constructs",
        "These items are not on target, the worst first. One is ambiguous if its intended construct and a "
        f"rival score highest and lie within {result.close_call:g} of each other, and else off target if "
        "it has another label. The margin is the intended label's score less the best other's; the threshold "
        "stands in for the score of OTHER.",
        f"Of {count(len(items), 'item')}: {listing(verdicts)}.",
        Listing.of(
            items.filter(pc.field("verdict") != ON_TARGET),
            ["Row", "Verdict", "Intended", "Rival", "Margin", "Item"],
            lambda row: [
                *(row[name] for name in ("row", "verdict", "intended", "rival")),
                f"{row['margin']:+z.2f}".replace("-", "−"),
                row["text"],
            ],
            words=(1, 2, 3, 5),
            prose=5,
        ),
        in_terminal=(0, 1, 2, 3),
    )
