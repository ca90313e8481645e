"""The reports of ``evtcefr audit``."""

import pyarrow as pa

from evtcefr.analysis.audit.codebook import codebook_sections
from evtcefr.analysis.audit.group_sections import group_sections
from evtcefr.analysis.audit.results import Compared, Drawn, Estimated, Merged
from evtcefr.analysis.audit.sheet import CODERS
from evtcefr.front_end import option
from evtcefr.metrics.bootstrap import Estimate
from evtcefr.reports import charts
from evtcefr.reports.outline import Listing, Page, Section, Tables, Tile
from evtcefr.reports.wording import TITLES, count, interval, listing, number, percent, ranged
from evtcefr.tasks.task import Task


def sample_page(task: Task, result: Drawn) -> Page:
    """A coder may read this page, so it says nothing of the model's answers."""
    is_random, units = result.kind == "random", f"{task.unit}s"
    tiles = [Tile("To code", f"{result.size:,}", f"of {count(result.population, task.unit)}")]
    if several := result.several:
        tiles.append(
            Tile("With several labels", f"{several['sheet']:,}", f"of {several['corpus']:,} in the corpus")
        )
    then = "estimate” for the corrected shares" if is_random else "merge” for the final labels"
    sections = [
        Section(
            "How to code",
            f'Give each row one of {listing(task.labels)} in the column "label". The column "note" is yours. '
            "You may sort whole rows, add columns and save the sheet as CSV, but keep the column audit_id. "
            + (
                "Code every row, hard ones too. If time is short, code from the top and stop anywhere."
                if is_random
                else "The most doubtful rows come first. This sheet is no random sample, and gives no shares."
            ),
            f"When it is coded, give {option('coded', result.sheet)} to “evtcefr audit {then}.",
        ),
        *codebook_sections(task),
    ]
    drawn = f"A random sample (seed {result.seed}) of the" if is_random else "The most doubtful"
    lead = f"{drawn} {units} in {result.basis.source}, without the model's answers."
    return Page("Audit sample", f"{units.capitalize()} for a person to code", lead, tiles, sections)


def estimate_page(task: Task, result: Estimated, tables: Tables) -> Page:
    shares = tables["shares"]
    rows, noun = shares.to_pylist(), task.label_noun.capitalize()
    names = ("qwk", "accuracy", "adjacent_accuracy") if task.ordinal else ("kappa", "accuracy", "macro_f1")
    tiles = [Tile("Coded", f"{result.coded:,}", f"of {count(result.population, task.unit)}")]
    for name in names:
        found = result.agreement[name]
        detail = "no interval" if found.low is None else f"95% CI {interval(found)}"
        tiles.append(Tile(TITLES[name], number(found.value), detail))

    series = {
        "Corrected": [Estimate(row["share"], row["low"], row["high"]) for row in rows],
        "Sample alone": [
            Estimate(row["sample_share"], row["sample_low"], row["sample_high"]) for row in rows
        ],
        "Raw count": [Estimate(row["raw_share"]) for row in rows],
    }
    most = max(row[name] for row in rows for name in ("high", "sample_high", "raw_share"))
    biased = [
        f"too {'low' if row['raw_share'] < row['low'] else 'high'} for {task.name_of(row['label'])}"
        for row in rows
        if not row["low"] <= row["raw_share"] <= row["high"]
    ]
    short = [task.abbreviations.get(label, label) for label in task.labels]
    sections = [
        Section(
            "Shares",
            "A corrected share estimates what the coder would find in the whole corpus. It takes the model's "
            "count, and corrects it by the errors seen in the sample (prediction-powered inference, PPI++). "
            "Brackets hold 95% intervals.",
            f"The raw count is {listing(biased)}."
            if biased
            else "Every raw share lies within its corrected interval.",
            Listing.of(
                shares,
                [noun, "Corrected share", "Raw count", "Raw share", "Sample alone"],
                lambda row: [
                    task.name_of(row["label"]),
                    ranged(row["share"], row["low"], row["high"]),
                    f"{row['raw_count']:,}",
                    percent(row["raw_share"]),
                    ranged(row["sample_share"], row["sample_low"], row["sample_high"]),
                ],
            ),
            {
                "The shares of the table, with their intervals": charts.intervals(
                    list(map(task.name_of, task.labels)), series, most=most
                )
            },
            in_terminal=(0, 1, 3, 4),
        ),
        *([] if result.by is None else group_sections(task, result.by, tables)),
        Section(
            "The model against the coder",
            "Rows are the coder's labels, and columns the model's. The tiles above come from here, with "
            "BCa bootstrap intervals. Poor agreement widens the corrected intervals, and does not bias them.",
            listing=Listing(
                ["Coder", *short],
                [
                    [
                        f"{task.name_of(label)} ({task.abbreviations[label]})"
                        if task.abbreviations
                        else label,
                        *row,
                    ]
                    for label, row in zip(task.labels, result.confusion.matrix, strict=True)
                ],
                shaded=range(1, len(short) + 1),
                is_grid=True,
            ),
        ),
    ]
    lead = f"The labels of {result.basis.source}, corrected by the random sample in {result.sheet}."
    total = percent(sum(row["share"] for row in rows))
    notice = (
        f"The corrected shares sum to {total}. They need not sum to 100%, since each is corrected on its "
        f"own, by as much as the model is of use for that {task.label_noun}."
    )
    return Page("Audit", f"The share of each {task.label_noun}", lead, tiles, sections, [notice])


def comparison_page(task: Task, result: Compared, disagreements: pa.Table, file: str) -> Page:
    name = "qwk" if task.ordinal else "kappa"
    tiles = [Tile("Coded by both", f"{result.coded:,}"), Tile("To settle", f"{result.disagreements:,}")]
    rows = [
        [
            f"{pair.first} and {pair.second.lower()}",
            *(
                ranged(each.value, each.low, each.high, form)
                for each, form in ((pair.metrics[name], ".2f"), (pair.metrics["accuracy"], ".0%"))
            ),
        ]
        for pair in result.pairs
    ]
    sections = [
        Section(
            "Agreement",
            f"Coder 1 is {result.sheets[0]}, and coder 2 is {result.sheets[1]}. Brackets hold 95% intervals.",
            listing=Listing(["Pair", TITLES[name], "Same label"], rows),
            in_terminal=range(3),
        ),
        Section(
            "Disagreements",
            "The sheet does not show the model's labels, so they cannot sway the outcome.",
            f'Settle these in the column "label" of {file}. Then give it as a third {option("coded")}, '
            "after both coders' sheets, to “evtcefr audit merge” or “evtcefr audit estimate”."
            if result.disagreements
            else "The coders agree on every row.",
            Listing.of(
                disagreements,
                [task.unit.capitalize(), "Coder 1", "Coder 2"],
                lambda row: [row["text"], *(task.name_of(row[each]) for each in CODERS)],
                words=(0, 1, 2),
                prose=(0,),
            ),
        ),
    ]
    return Page(
        "Audit", "Two coders and the model", f"The codes of {listing(result.sheets)}.", tiles, sections
    )


def merge_page(task: Task, result: Merged, counts: pa.Table) -> Page:
    coded = result.basis.coded_rows or 0
    tiles = [
        Tile("Rows", f"{result.basis.rows:,}"),
        Tile("From a coder", f"{coded:,}", percent(coded / result.basis.rows)),
        Tile(
            "Changed by the coder",
            f"{result.changed:,}",
            f"{percent(result.changed / coded)} of those",
        ),
    ]
    section = Section(
        "Counts",
        "The final label is the coder's where there is one, and else the model's. The model's errors in the "
        "other rows remain, so report shares from “evtcefr audit estimate”, not from these counts.",
        listing=Listing.of(
            counts,
            [task.label_noun.capitalize(), "By the model", "Final", "Final, from a coder"],
            lambda row: [
                task.name_of(row["label"]),
                *(f"{row[name]:,}" for name in ("model", "final", "by_coder")),
            ],
        ),
        in_terminal=range(4),
    )
    lead = f"The labels of {result.basis.source}, with the codes of {listing(result.sheets)} put in."
    return Page("Audit merge", "Final labels", lead, tiles, [section])
