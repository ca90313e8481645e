"""The outline of an analysis's report, which the page and the terminal each draw in their own way."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import pyarrow as pa

from evtcefr import terminal
from evtcefr.reports.html import render_page

Tables = Mapping[str, pa.Table]
Row = Mapping[str, Any]
"""A row of a table, by column name."""

_ROWS_ON_A_PAGE, _ROWS_IN_A_TERMINAL = 100, 12
_CHARACTERS_OF_PROSE, _CHARACTERS_OF_A_NAME = 400, 200


class Tile(NamedTuple):
    title: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Listing:
    """A table of finished cells. Its columns are numbers, unless their index is given below."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    total: int = 0
    """How many rows there are, if these are only the first."""
    words: Sequence[int] = (0,)
    prose: int | None = None
    """The one of `words` that takes what width is left."""
    shaded: Sequence[int] = ()
    """Counts, as a heat map: each is shaded by its size within its row."""

    @classmethod
    def of(
        cls, table: pa.Table, header: Sequence[str], cells: Callable[[Row], Sequence[Any]], **kinds: Any
    ) -> Self:
        """The first rows of `table`. An empty cell shows a dash, and a long one its beginning."""

        def shown(index: int, cell: Any) -> Any:
            most = _CHARACTERS_OF_PROSE if index == kinds.get("prose") else _CHARACTERS_OF_A_NAME
            return (
                "–"
                if cell in (None, "")
                else terminal.shortened(cell, most)
                if isinstance(cell, str)
                else cell
            )

        rows = map(cells, table.slice(0, _ROWS_ON_A_PAGE).to_pylist())
        return cls(header, [[shown(*each) for each in enumerate(row)] for row in rows], len(table), **kinds)

    def most_in(self, row: Sequence[Any]) -> int:
        return max(row[index] for index in self.shaded)


@dataclass(frozen=True)
class Section:
    heading: str
    explanation: str
    finding: str = ""
    listing: Listing | None = None
    charts: Mapping[str, str] = field(default_factory=dict)
    """By their captions."""
    in_terminal: Sequence[int] = ()
    """The columns of `listing` that the terminal shows."""
    panels: Mapping[str, str] = field(default_factory=dict)
    """Small charts of one kind, by their captions."""


@dataclass(frozen=True)
class Page:
    kind: str
    title: str
    lead: str
    tiles: Sequence[Tile]
    sections: Sequence[Section]
    notices: Sequence[str] = ()
    """What holds for every report of this kind, and must not be missed."""

    def html(self, warnings: Sequence[str], facts: Mapping[str, str]) -> bytes:
        return render_page("findings.html", page=self, notices=[*warnings, *self.notices], facts=facts)

    def show(self) -> None:
        terminal.say(self.lead + "\n" * bool(self.tiles))
        for tile in self.tiles:
            terminal.say(f"{tile.title}: {tile.value}" + (tile.detail and f" ({tile.detail})"))
        for section in self.sections:
            listing = section.listing if section.in_terminal else None
            if section.finding or (listing and listing.rows):
                terminal.say("\n" + (section.finding or f"{section.heading}:"))
            if listing and listing.rows:
                _print(listing, section.in_terminal)
        for notice in self.notices:
            terminal.say(f"\n{notice}")


def _print(listing: Listing, columns: Sequence[int]) -> None:
    rows = (
        [terminal.shortened(" ".join(str(row[index]).split()), 48) for index in columns]
        for row in listing.rows[:_ROWS_IN_A_TERMINAL]
    )
    left = [place for place, index in enumerate(columns) if index in listing.words]
    terminal.say()
    terminal.stdout.print(terminal.table([listing.header[index] for index in columns], rows, left=left))
    if (more := max(listing.total, len(listing.rows)) - _ROWS_IN_A_TERMINAL) > 0:
        terminal.say(f"… and {more:,} more.")
