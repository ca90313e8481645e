"""The report of ``evtcefr align``."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from evtcefr.analysis.align.result import Alignment
from evtcefr.reports import charts
from evtcefr.reports.outline import Listing, Marked, Page, Row, Section, Tables, Tile
from evtcefr.reports.wording import count, flags_in_words, percent
from evtcefr.tasks.cefr.levels import described_level
from evtcefr.terminal import shortened

_NOTICE = (
    "A model only approximates how hard a text is to read: it knows nothing of the topic, pictures or task. "
    "cefr-reading is made for this job. A model of learners' writing, such as cefr, rates any long prose "
    "without errors high."
)


def alignment_page(result: Alignment, tables: Tables, passages: Mapping[int, Marked]) -> Page:
    levels, rated, texts = result.levels, sum(result.verdicts.values()), tables["texts"]
    target = "–".join(dict.fromkeys([result.target[0], result.target[-1]]))
    tiles = [
        Tile("Target", target, count(rated, "text")),
        *(
            Tile(name.capitalize(), f"{n:,}", percent(n / rated if rated else None))
            for name, n in result.verdicts.items()
        ),
    ]
    chart = charts.bars(
        list(levels), list(levels.values()), [level in result.target for level in levels], title="Texts"
    )
    sections = [
        Section("Levels", "The target is in blue.", charts={"The number of texts at each level": chart}),
        *(_texts(verdict, target, texts) for verdict in ("at", "above", "below") if result.verdicts[verdict]),
    ]
    if passages:
        rows = texts.filter(pc.field("verdict") == "above").slice(0, len(passages)).to_pylist()
        why = Section(
            "What makes them hard",
            f"In the {count(len(rows), 'hardest text')}, the marked sentences are those that the model "
            "rates highest when it reads each alone. Simplify those first, and rate the text again.",
            passages=[(f"{_name(row)}: {_level(row)}", passages[row["row"]]) for row in rows],
        )
        sections.insert(3 if result.verdicts["at"] else 2, why)
    if "paragraphs" in tables:
        sections.append(_paragraphs(result, tables["paragraphs"], rated))
    if len(unrated := texts.filter(pc.field("verdict").is_null())):
        listing = Listing.of(
            unrated,
            ["Text", "Why", "Opening"],
            lambda row: [_name(row), flags_in_words(row.get("flags")), row["opening"]],
            words=range(3),
            prose=(1, 2),
        )
        sections.append(Section("Not rated", "These are in none of the counts.", listing=listing))
    lead = f"The texts in {result.basis.source}, against a target of {target}."
    return Page("Alignment", "Texts against a target level", lead, tiles, sections, [_NOTICE])


def _name(row: Row) -> str:
    return shortened(row["name"] or f"row {row['sheet_row']:,}", 200)


def _level(row: Row) -> str:
    level = described_level(row["level"], row["score"])
    return f"{level}, set by hand" if row.get("set_by_hand") else level


def _texts(verdict: str, target: str, texts: pa.Table) -> Section:
    texts = texts.filter(pc.field("verdict") == verdict)
    ranged = ["range"] if "range" in texts.column_names else []
    return Section(
        f"{verdict.capitalize()} {target}",
        f"The {'easiest' if verdict == 'below' else 'hardest'} first. “Low” and “high” are the outer "
        "thirds of a level. A rare word has fewer than about three uses in a million words of English.",
        listing=Listing.of(
            texts[::-1] if verdict == "below" else texts,
            ["Text", "Level", *map(str.capitalize, ranged), "Rare words", "Opening"],
            lambda row: [
                _name(row),
                _level(row),
                *(row[name] for name in ranged),
                row["rare_words"],
                row["opening"],
            ],
            words=range(5),
            prose=(2 + len(ranged), 3 + len(ranged)),
        ),
        in_terminal=range(2 + len(ranged)),
    )


def _paragraphs(result: Alignment, paragraphs: pa.Table, rated: int) -> Section:
    of_which = "all texts" if result.paragraphs_of == rated else f"the {result.paragraphs_of:,} hardest texts"
    return Section(
        "The hardest paragraphs",
        f"Each paragraph of {of_which} was rated on its own, apart from those too short or not in English. "
        "Compare a paragraph with other paragraphs, and not with its whole text.",
        listing=Listing.of(
            paragraphs,
            ["Text", "Paragraph", "Level", "Wording"],
            lambda row: [_name(row), row["paragraph"], _level(row), row["text"]],
            words=(0, 2, 3),
            prose=(3,),
        ),
        in_terminal=(0, 1, 2),
    )
