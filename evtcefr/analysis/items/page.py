"""The report of ``evtcefr items``."""

import numpy as np
import pyarrow.compute as pc

from evtcefr.analysis.items.result import Extraction
from evtcefr.reports.outline import Listing, Page, Section, Tables, Tile


def extraction_page(result: Extraction, tables: Tables) -> Page:
    items = tables["items"]
    tiles = [
        Tile("Items", f"{len(items):,}", f"{result.doubtful:,} of them doubtful"),
        Tile("Files read", f"{result.files - len(result.failed):,} of {result.files:,}"),
    ]
    doubtful = items.append_column("sheet_row", [np.arange(len(items)) + 2]).filter(
        pc.field("doubt").is_valid()
    )
    sections = [
        Section(
            "Files",
            "Compare each count with the number of items that the instrument should have.",
            listing=Listing.of(
                tables["files"],
                ["File", "Items", "Doubtful", "Problem"],
                lambda row: list(row.values()),
                words=(0, 3),
                prose=(3,),
                attention=lambda row: row["problem"],
            ),
            in_terminal=(0, 1, 2),
        ),
        Section(
            "Rows to check first",
            "The table's column “doubt” marks these too." if result.doubtful else "No row is doubtful.",
            listing=Listing.of(
                doubtful,
                ["Item", "Row", "File", "Why"],
                lambda row: [row[name] for name in ("text", "sheet_row", "file", "doubt")],
                words=(0, 2, 3),
                prose=(0,),
            ),
        ),
    ]
    notice = (
        "Items are found by rules, which can be wrong. Check the table against the files before you go on."
    )
    return Page(
        "Items",
        "The items that were found",
        f"The questionnaires in {result.basis.source}.",
        tiles,
        sections,
        [notice],
    )
