"""The report of ``evtcefr similar``."""

from collections import Counter

import pyarrow.compute as pc

from evtcefr.analysis.similar.result import Similarity
from evtcefr.reports.outline import Listing, Page, Row, Section, Tables, Tile
from evtcefr.reports.wording import count
from evtcefr.texts.places import place_of

_MOST_ON_THE_MAP = 10


def similarity_page(result: Similarity, tables: Tables) -> Page:
    tiles = [
        Tile("Items with a match", f"{result.items_with_a_match:,}", f"of {result.basis.rows:,}"),
        Tile("Pairs within an instrument", f"{result.pairs_within:,}"),
    ]
    sections = [_pairs("within", result, tables)]
    if result.instruments > 1:
        tiles.append(
            Tile(
                "Pairs between instruments",
                f"{result.pairs_between:,}",
                count(result.instruments, "instrument"),
            )
        )
        sections = [_map(tables), _pairs("between", result, tables), *sections]
    lead = (
        f"Items of {result.basis.source} whose similarity is {result.min_similarity:g} or more, by "
        f"{result.encoder}."
    )
    notice = (
        "Similarity runs from about 0 (unrelated) to 1 (the same words). An item that was adapted to another "
        "subject scores about 0.9. An item and its opposite may be similar too. Read a pair before you drop "
        "an item."
    )
    return Page("Similar items", "Items that say nearly the same", lead, tiles, sections, [notice])


def _map(tables: Tables) -> Section:
    between = tables["instruments"].filter(pc.field("instrument") != pc.field("other")).to_pylist()
    shared = {(row["instrument"], row["other"]): row["with_a_match"] for row in between}
    totals = Counter[str]()
    for (name, _), items in shared.items():
        totals[name] += items
    names = [name for name, _ in totals.most_common(_MOST_ON_THE_MAP)]
    rows = [
        [f"{number}. {name}", *(shared.get((name, other), 0) for other in names)]
        for number, name in enumerate(names, 1)
    ]
    which = f"These are the {len(names)} instruments that share most. " if len(totals) > len(names) else ""
    return Section(
        "Which instruments share items",
        f"{which}A cell counts the row's items that have a match in the instrument of the column's number.",
        f"{len(totals):,} instruments share items with another."
        if totals
        else "No two instruments share an item.",
        Listing(
            ["Instrument", *map(str, range(1, len(names) + 1))],
            rows,
            shaded=range(1, len(names) + 1),
            is_grid=True,
        ),
    )


def _pairs(kind: str, result: Similarity, tables: Tables) -> Section:
    def place(row: Row, side: str) -> str:
        where = place_of(row, f"_{side}")
        return f"{row[f'instrument_{side}']}, {where}" if result.instruments > 1 else where

    pairs = tables["pairs"].filter(pc.field("kind") == kind)
    return Section(
        "Between instruments" if kind == "between" else "Within an instrument",
        "The most similar come first." if len(pairs) else "There is no such pair.",
        listing=Listing.of(
            pairs,
            ["Item", "From", "Similar item", "From", "Similarity"],
            lambda row: [
                row["text_1"],
                place(row, "1"),
                row["text_2"],
                place(row, "2"),
                f"{row['similarity']:.2f}",
            ],
            words=(0, 1, 2, 3),
            prose=(0, 2),
        ),
        in_terminal=(0, 2, 4),
    )
