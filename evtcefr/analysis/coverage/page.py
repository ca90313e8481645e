"""The report of ``evtcefr coverage``."""

from collections import Counter

import pyarrow.compute as pc

from evtcefr.analysis.coverage.groups import are_scales
from evtcefr.analysis.coverage.result import ON_TARGET, Coverage, count_column
from evtcefr.analysis.coverage.scales import DIFFERS, MIXED, PURE, measured_in_words
from evtcefr.front_end import option
from evtcefr.reports import charts
from evtcefr.reports.outline import Listing, Marked, Page, Row, Section, Tables, Tile
from evtcefr.reports.wording import count, listing, percent
from evtcefr.tasks.task import Task
from evtcefr.texts.places import place_of


def coverage_page(task: Task, result: Coverage, tables: Tables) -> Page:
    overall, fewest = result.overall, result.min_items
    missing, thin = (list(filter(None, overall[kind].split(";"))) for kind in ("missing", "thin"))
    tiles = [
        Tile(
            "Items",
            f"{overall['items']:,}",
            f"{overall[task.other_label]:,} with none of the constructs" if task.other_label else "",
        ),
        Tile(
            "Constructs covered",
            f"{len(task.constructs) - len(missing) - len(thin)} of {len(task.constructs)}",
            f"by {count(fewest, 'item')} or more",
        ),
    ]
    gaps = [
        f"{kind}: {listing([task.name_in_a_sentence(each) for each in labels])}."
        for kind, labels in (("Missing", missing), ("Thin", thin))
        if labels
    ]
    chart = charts.bars(
        list(map(task.name_of, task.labels)),
        [overall[count_column(label)] for label in task.labels],
        [label in task.constructs for label in task.labels],
        title="Items",
    )
    sections = [
        Section(
            "The whole pool",
            f"A construct is missing if no item has it, and thin if fewer than {fewest} do.",
            " ".join(gaps) or "No construct is missing or thin in the pool as a whole.",
            charts={"The number of items with each label": chart},
        ),
        *([_scales(task, tables), _names(task, tables)] if "scales" in tables else []),
        *([_by_group(task, result, tables)] if result.group_columns else []),
    ]
    if "doubtful" in tables:
        tiles.append(Tile("Items to read", f"{len(tables['doubtful']):,}", "doubtful or double-barrelled"))
        sections.append(_doubtful(task, tables))
    if result.verdicts:
        judged = len(tables["items"])
        tiles += [
            Tile(verdict.capitalize(), f"{n:,}", f"{percent(n / max(judged, 1))} of {judged:,}")
            for verdict, n in result.verdicts.items()
            if verdict != ON_TARGET
        ]
        sections.append(_against_intent(task, result, tables))
    meanings = Listing(["Construct", "Meaning"], list(task.meanings.values()), words=(0, 1), prose=(1,))
    if task.book is None:
        rule = "A reversed item counts for the construct that it denies."
        used = (
            "at an unknown threshold"
            if result.threshold is None
            else f"at a threshold of {result.threshold:g}"
        )
    else:
        rule = "As your codebook defines them."
        used = f"by the codebook “{task.name}”"
    sections.append(Section("The constructs", rule, listing=meanings))
    lead = f"The constructs of the items in {result.basis.source}, {used}."
    notice = (
        "These are counts of a model's labels, which may be biased. To report shares, use “evtcefr audit”."
    )
    return Page("Coverage", "Which constructs the items measure", lead, tiles, sections, [notice])


def _by_group(task: Task, result: Coverage, tables: Tables) -> Section:
    name, groups = " / ".join(result.group_columns), tables["coverage"]
    header = [
        name.capitalize(),
        "Missing",
        "Thin",
        "Items",
        *(label if task.book else task.name_of(label).split()[0] for label in task.labels),
    ]
    claimed = " Only constructs that its scales claim can be missing or thin." * ("scales" in tables)
    if are_scales(result.group_columns):
        claimed = " A scale is meant for one construct, so it is not missing the others."
    lacking = pc.not_equal(groups["missing"], "")
    return Section(
        f"By {name}",
        f"Each row is shaded by its own largest count. Those that lack a construct come first.{claimed}",
        listing=Listing.of(
            groups.take(pc.sort_indices(pc.invert(lacking))),
            header,
            lambda row: [
                row["group"],
                *map(task.names_of, (row["missing"], row["thin"])),
                f"{row['items']:,}",
                *(row[count_column(label)] for label in task.labels),
            ],
            words=(0, 1, 2),
            shaded=range(4, len(header)),
            marked=(1,),
        ),
        in_terminal=(0, 1, 2, 3),
    )


def _scales(task: Task, tables: Tables) -> Section:
    verdicts = Counter(tables["scales"]["verdict"].to_pylist())
    return Section(
        "Scales",
        "A scale claims what its name suggests, or else what most of its items are intended to measure. "
        f"Correct it in the claims table, and give that back with {option('claims')}. Purity is "
        f"the share of its items that have its commonest construct. A scale is as claimed if {PURE:.0%} of "
        "its items are, and mixed if fewer are but the claim is still the commonest.",
        f"Of {count(len(tables['scales']), 'scale')}: "
        f"{listing([f'{n:,} {name}' for name, n in verdicts.items()])}.",
        Listing.of(
            tables["scales"],
            ["Scale", "In", "It claims", "Its items measure", "Verdict", "Purity", "Items"],
            lambda row: [
                row["scale"],
                row["group"],
                task.names_of(row["claimed"]),
                measured_in_words(task, row),
                row["verdict"],
                f"{row['purity']:.0%}",
                row["items"],
            ],
            words=range(5),
            attention=lambda row: row["verdict"] in (DIFFERS, MIXED),
        ),
        in_terminal=(0, 1, 3, 4, 5),
    )


def _names(task: Task, tables: Tables) -> Section:
    kinds = Counter(tables["names"]["kind"].to_pylist())
    return Section(
        "Jingle and jangle",
        "Jingle is one name for scales that measure different constructs. Jangle is different names for "
        "scales that measure the same, and that each claim one of the constructs. A scale counts only where "
        "most of its items agree.",
        f"{count(kinds['jingle'], 'name')} with several constructs (jingle), and "
        f"{count(kinds['jangle'], 'construct')} with several names (jangle).",
        Listing.of(
            tables["names"],
            ["Name or construct", "Kind", "Scales"],
            lambda row: [
                task.name_of(row["shared"]) if row["kind"] == "jangle" else f"“{row['shared']}”",
                row["kind"],
                row["detail"],
            ],
            words=range(3),
            prose=(2,),
            attention=lambda row: row["kind"] == "jingle",
        ),
    )


def _doubtful(task: Task, tables: Tables) -> Section:
    def why(row: Row) -> str:
        return row["reason"] + (f": {row['clauses']}" if row["clauses"] else "")

    return Section(
        "Items to read",
        "An item is double-barrelled if its clauses measure different constructs. The marked words are "
        "those without which the label would be weakest. The reference items are "
        f"{'the examples of the codebook' if task.book else 'model-written'}, and nearest in wording.",
        listing=Listing.of(
            tables["doubtful"],
            ["Item", "From", "Construct", "Why it is here", "Nearest reference items"],
            lambda row: [
                Marked.words(row["text"], (row["key_words"] or "").split(", ")),
                f"{row['group']}, {place_of(row)}",
                task.name_of(row["label"]) if row["label"] else "None",
                why(row),
                "\n".join((row["nearest_references"] or "").split(" | ")[:2]),
            ],
            words=range(5),
            prose=(0, 3, 4),
        ),
        in_terminal=(0, 1, 2, 3),
    )


def _against_intent(task: Task, result: Coverage, tables: Tables) -> Section:
    items = tables["items"]
    verdicts = [f"{n:,} {name}" for name, n in reversed((result.verdicts or {}).items())]
    return Section(
        "Against the intended constructs",
        "These items are not on target, the worst first. One is ambiguous if its intended construct and a "
        f"rival score highest and lie within {result.close_call:g} of each other, and else off target if "
        "it has another label. The margin is the intended label's score less the best other's."
        + (" The threshold stands in for the score of Other." if task.none_label else ""),
        f"Of {count(len(items), 'item')}: {listing(verdicts)}.",
        Listing.of(
            items.filter(pc.field("verdict") != ON_TARGET),
            ["Item", "From", "Verdict", "Intended", "Rival", "Margin"],
            lambda row: [
                row["text"],
                f"{row['group']}, {place_of(row)}",
                row["verdict"],
                *(task.name_of(row[name]) for name in ("intended", "rival")),
                f"{row['margin']:+z.2f}".replace("-", "−"),
            ],
            words=range(5),
            prose=(0,),
        ),
        in_terminal=(0, 2, 3, 4),
    )
