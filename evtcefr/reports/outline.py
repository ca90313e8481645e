"""The outline of an analysis's report, which the page and the terminal each draw in their own way."""

import itertools
import re
import string
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median
from typing import Any, NamedTuple, Self

import pyarrow as pa

from evtcefr import terminal
from evtcefr.reports.html import in_a_frame, render_page
from evtcefr.reports.paper import Paper

Tables = Mapping[str, pa.Table]
Row = Mapping[str, Any]
"""A row of a table, by column name."""

ROWS_ON_A_PAGE, _ROWS_IN_A_TERMINAL = 1000, 12
_CHARACTERS_OF_PROSE, _CHARACTERS_OF_A_NAME = 400, 200
_CHARACTERS_OF_A_NARROW_CELL = 20


class Tile(NamedTuple):
    title: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Marked:
    """A text in pieces, of which every second one is highlighted."""

    pieces: Sequence[str]

    @classmethod
    def words(cls, text: str, words: Iterable[str]) -> Self:
        """`text` with these whole words highlighted."""
        text, wanted = (
            terminal.shortened(text, _CHARACTERS_OF_PROSE),
            "|".join(map(re.escape, filter(None, words))),
        )
        return cls(re.split(rf"(?<!\w)({wanted})(?!\w)", text) if wanted else [text])

    @classmethod
    def spans(cls, text: str, spans: Iterable[tuple[int, int]]) -> Self:
        """`text` with these stretches highlighted. They must not overlap."""
        ends = [0, *(end for span in sorted(spans) for end in span), len(text)]
        return cls([text[start:stop] for start, stop in itertools.pairwise(ends)])

    def __str__(self) -> str:
        return "".join(self.pieces)


@dataclass(frozen=True)
class Statistic:
    """A cell that holds a figure, with what a reader needs to judge it."""

    value: str
    detail: str = ""
    """Shown small under the value, and left out in a terminal."""
    note: str | None = None
    """Shown under the table, once for all the cells that have it."""
    is_flagged: bool = False

    def __str__(self) -> str:
        return f"▲ {self.value}" if self.is_flagged else self.value


@dataclass(frozen=True)
class Listing:
    """A table of finished cells. Its columns are numbers, unless their index is given below."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    total: int = 0
    """How many rows the table has that these are taken from. A terminal shows only the first of those."""
    words: Sequence[int] = (0,)
    prose: Sequence[int] = ()
    """Those of `words` that share what width is left."""
    shaded: Sequence[int] = ()
    """Counts, as a heat map: each is shaded by its size within its row."""
    marked: Sequence[int] = ()
    """Columns in which any entry needs attention."""
    is_grid: bool = False
    """Whether it only makes sense as a grid, and so is not stacked on a phone."""
    stressed: Collection[int] = ()
    """The rows that need attention."""
    bold: Collection[int] = ()
    """The rows that the others are there to be compared with."""
    legend: str = ""
    """What the table cannot be read without. It stands under it, in a terminal too."""

    @classmethod
    def of(
        cls,
        table: pa.Table,
        header: Sequence[str],
        cells: Callable[[Row], Sequence[Any]],
        *,
        attention: Callable[[Row], object] = lambda _: False,
        whole: Collection[int] = (),
        **kinds: Any,
    ) -> Self:
        """The first rows of `table`. An empty cell shows a dash, and a long one its beginning.

        The columns `whole` are findings themselves, and are never cut.
        """

        def shown(index: int, cell: Any) -> Any:
            most = _CHARACTERS_OF_PROSE if index in kinds.get("prose", ()) else _CHARACTERS_OF_A_NAME
            cell = terminal.shortened(cell, most) if isinstance(cell, str) and index not in whole else cell
            return "–" if cell in (None, "") else cell

        first = table.slice(0, ROWS_ON_A_PAGE).to_pylist()
        rows = [[shown(*each) for each in enumerate(cells(row))] for row in first]
        return cls(
            header, rows, len(table), stressed={i for i, row in enumerate(first) if attention(row)}, **kinds
        )

    def most_in(self, row: Sequence[Any]) -> int:
        return max(row[index] for index in self.shaded)

    @cached_property
    def wide(self) -> set[int]:
        """Those of `words` that would wrap at a word or two a line, once the prose has taken its share."""
        if not self.prose:
            return set()
        return {
            index
            for index, column in enumerate(zip(*self.rows, strict=False))
            if index in self.words
            and median(len(str(cell)) for cell in column) > _CHARACTERS_OF_A_NARROW_CELL
        }

    @cached_property
    def letters(self) -> dict[str, str]:
        """The letter that stands for each note of the cells."""
        return {note: string.ascii_lowercase[index] for index, note in enumerate(_notes_in(self.rows))}

    def as_text(self, cell: Any) -> str:
        """A cell in one line of plain text. The letter of its note goes first, so that digits line up."""
        text = " ".join(str(cell).split())
        return f"({self.letters[cell.note]}) {text}" if isinstance(cell, Statistic) and cell.note else text

    def notes_as_text(self, rows: Iterable[Sequence[Any]]) -> list[str]:
        """The notes that the cells of `rows` refer to."""
        return sorted(f"({self.letters[note]}) {note}" for note in _notes_in(rows))


def _notes_in(rows: Iterable[Sequence[Any]]) -> list[str]:
    notes = (cell.note for row in rows for cell in row if isinstance(cell, Statistic))
    return list(dict.fromkeys(filter(None, notes)))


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
    passages: Sequence[tuple[str, Marked]] = ()
    """Whole texts, each under its caption."""
    side_by_side: bool = False
    """Whether a narrow `listing` stands beside the one chart, and not under it."""


@dataclass(frozen=True)
class Page:
    kind: str
    title: str
    lead: str
    tiles: Sequence[Tile]
    sections: Sequence[Section]
    notices: Sequence[str] = ()
    """What holds for every report of this kind, and must not be missed."""
    paper: Paper | None = None
    facts: Mapping[str, str] = field(default_factory=dict)
    """Lines for the record at the page's end, after those that every report has."""

    def html(self, warnings: Sequence[str], facts: Mapping[str, str], guesses: Sequence[str] = ()) -> bytes:
        notices = [*warnings, *self.notices]
        return render_page(
            "findings.html", page=self, notices=notices, facts={**facts, **self.facts}, guesses=guesses
        )

    def for_a_notebook(self, warnings: Sequence[str]) -> str:
        return in_a_frame(self.html(warnings, {}))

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
    first = listing.rows[:_ROWS_IN_A_TERMINAL] if listing.total else listing.rows
    cells = [[row[index] for index in columns] for row in first]
    rows = ([terminal.shortened(listing.as_text(cell), 48) for cell in row] for row in cells)
    left = [place for place, index in enumerate(columns) if index in listing.words]
    terminal.say()
    terminal.stdout.print(terminal.table([listing.header[index] for index in columns], rows, left=left))
    if listing.total > len(first):
        terminal.say(f"… and {listing.total - len(first):,} more.")
    for line in filter(None, [*listing.notes_as_text(cells), listing.legend]):
        terminal.say(line)
