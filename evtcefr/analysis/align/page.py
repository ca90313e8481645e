"""The report of ``evtcefr align``."""

import pyarrow.compute as pc

from evtcefr.analysis.align.result import Alignment
from evtcefr.reports import charts
from evtcefr.reports.outline import Listing, Page, Row, Section, Tables, Tile
from evtcefr.reports.wording import count, percent

_NOTICE = (
    "A model only approximates how hard a text is to read: it knows nothing of the topic, pictures or task. "
    "cefr-reading is made for this job. A model of learners' writing, such as cefr, rates any long prose "
    "without errors high."
)


def alignment_page(result: Alignment, tables: Tables) -> Page:
    levels, rated = result.levels, sum(result.verdicts.values())
    target = "–".join(dict.fromkeys([result.target[0], result.target[-1]]))
    tiles = [
        Tile("Target", target, count(rated, "text")),
        *(Tile(name.capitalize(), f"{n:,}", percent(n / rated)) for name, n in result.verdicts.items()),
    ]
    chart = charts.bars(
        list(levels), list(levels.values()), [level in result.target for level in levels], y_title="Texts"
    )
    sections = [
        Section("Levels", "The target is in blue.", charts={"The number of texts at each level": chart}),
        *(
            _texts(verdict, target, tables)
            for verdict in ("above", "below", "at")
            if result.verdicts[verdict]
        ),
    ]
    if "paragraphs" in tables:
        of_which = (
            "all texts" if result.paragraphs_of == rated else f"the {result.paragraphs_of:,} hardest texts"
        )
        sections.append(
            Section(
                "The hardest paragraphs",
                f"Each paragraph of {of_which} was rated on its own, apart from those flagged short or "
                "not_english. Length sways a model of learners' writing, so with one, compare a paragraph "
                "with other paragraphs and not with its whole text.",
                listing=Listing.of(
                    tables["paragraphs"],
                    ["Text", "Paragraph", "Level", "Score", "Wording"],
                    lambda row: [
                        _name(row),
                        row["paragraph"],
                        row["level"],
                        f"{row['score']:.2f}",
                        row["text"],
                    ],
                    words=(0, 4),
                    prose=4,
                ),
                in_terminal=(0, 1, 2, 3),
            )
        )
    lead = f"The texts in {result.basis.source}, against a target of {target}."
    return Page("Alignment", "Texts against a target level", lead, tiles, sections, [_NOTICE])


def _name(row: Row) -> str:
    return row["name"] or f"row {row['row']:,}"


def _texts(verdict: str, target: str, tables: Tables) -> Section:
    texts = tables["texts"].filter(pc.field("verdict") == verdict)
    if verdict == "below":
        texts = texts.sort_by("score")
    ranged = ["range"] if "range" in texts.column_names else []
    return Section(
        f"{verdict.capitalize()} {target}",
        f"The {'easiest' if verdict == 'below' else 'hardest'} first. A score runs from 0 (A1) to 5 (C2).",
        listing=Listing.of(
            texts,
            ["Text", "Level", *map(str.capitalize, ranged), "Score", "Flags", "Opening"],
            lambda row: [
                _name(row),
                *(row[name] for name in ("level", *ranged)),
                f"{row['score']:.2f}",
                row.get("flags"),
                row["opening"],
            ],
            words=(0, 3 + len(ranged), 4 + len(ranged)),
            prose=4 + len(ranged),
        ),
        in_terminal=() if verdict == "at" else range(3 + len(ranged)),
    )
