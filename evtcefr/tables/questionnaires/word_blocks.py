"""A Word file's paragraphs and tables as blocks."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from evtcefr.tables.formats.word import WordFile, attribute, is_on, name_of
from evtcefr.tables.questionnaires import phrases
from evtcefr.tables.questionnaires.blocks import Block, block_of, blocks_of_table

_MARKERS = {"bullet": "bullet", "lowerLetter": "letter", "upperLetter": "letter", "none": None}


class _Level(NamedTuple):
    kind: str
    """Lists of one kind count on from each other, unless one restarts."""
    format: str
    """Such as "decimal" or "bullet"."""
    start: int
    restarts: bool


def word_blocks(word: WordFile) -> list[Block]:
    return list(_Reader(word).blocks_in(word.document))


class _Reader:
    def __init__(self, word: WordFile) -> None:
        self._word = word
        self._levels = dict(_list_levels(word.numbering))
        self._counts = defaultdict[str, dict[str, int]](dict)
        self._begun = set[tuple[str, str]]()

    def blocks_in(self, container: Element) -> Iterator[Block]:
        earlier: Block | None = None
        for element in self._parts(container, ("p", "tbl")):
            for block in self._table(element) if name_of(element) == "tbl" else self._paragraph(element):
                if earlier and not block.text and block.is_rated:
                    earlier.is_over_a_scale = True
                elif earlier and _goes_on(earlier, block):
                    earlier.text = f"{earlier.text} {block.text}"
                    earlier.is_rated = block.is_rated
                elif block.text:
                    if earlier:
                        yield earlier
                    earlier = block
        if earlier:
            yield earlier

    def _parts(self, element: Element, names: tuple[str, ...]) -> Iterator[Element]:
        for child in filter(self._word.is_text, element):
            yield from [child] if name_of(child) in names else self._parts(child, names)

    def _paragraph(self, paragraph: Element) -> Iterator[Block]:
        """A line break may begin another item. Only the first line has the automatic number."""
        style = paragraph.find("{*}pPr/{*}pStyle")
        runs = [run for run in paragraph.iterfind(".//{*}r") if "".join(run.itertext()).strip()]
        is_heading = style is not None and (attribute(style, "val") or "").startswith(("Heading", "Title"))
        is_bold = is_heading or (
            bool(runs) and all(is_on(self._word.setting("b", run, None)) for run in runs)
        )
        lines = [line for line in self._word.text(paragraph).splitlines() if line.strip()]
        marker, number = self._numbering(paragraph, style)
        if marker and not lines:
            lines = [""]
        for line in lines:
            yield block_of(line, marker=marker, number=number, is_bold=is_bold)
            marker = None
            number = ""

    def _numbering(self, paragraph: Element, style: Element | None) -> tuple[str | None, str]:
        listing = paragraph.find("{*}pPr/{*}numPr")
        listing = self._word.inherited("{*}pPr/{*}numPr", style) if listing is None else listing
        list_id = _value(listing, "numId", "0")
        if list_id == "0":
            return None, ""
        depth = _value(listing, "ilvl", "0")
        level = self._levels.get((list_id, depth), _Level(list_id, "decimal", 1, restarts=False))
        counts = self._counts[level.kind]
        if depth not in counts or (level.restarts and (list_id, depth) not in self._begun):
            counts[depth] = level.start
        else:
            counts[depth] += 1
        self._begun.add((list_id, depth))
        for deeper in [each for each in counts if each > depth]:
            del counts[deeper]
        marker = _MARKERS.get(level.format, "number")
        return marker, str(counts[depth]) if marker == "number" else ""

    def _table(self, table: Element) -> Iterator[Block]:
        cells = [list(self._parts(row, ("tc",))) for row in self._parts(table, ("tr",))]
        if all(len(row) == 1 for row in cells) or table.find(".//{*}tc/{*}tbl") is not None:
            # The table is only a frame around other content.
            yield from (block for row in cells for cell in row for block in self.blocks_in(cell))
        else:
            yield from blocks_of_table([list(map(self._cell, row)) for row in cells])

    def _cell(self, cell: Element) -> Block:
        lines = [block for each in self._parts(cell, ("p",)) for block in self._paragraph(each)] or [
            Block("")
        ]
        lines[0].text = " ".join(filter(None, (line.text for line in lines)))
        lines[0].marker = next(filter(None, (line.marker for line in lines)), None)
        lines[0].is_rated = any(line.is_rated for line in lines)
        return lines[0]


def _goes_on(earlier: Block, block: Block) -> bool:
    """Whether somebody has wrapped a line by pressing Enter."""
    is_open = not (
        earlier.is_rated or phrases.ends_a_sentence(earlier.text) or earlier.text.endswith((":", "…"))
    )
    return is_open and not block.marker and block.text[:1].islower()


def _list_levels(numbering: Element | None) -> Iterator[tuple[tuple[str, str], _Level]]:
    """By a list's id and a level's."""
    if numbering is None:
        return
    kinds = {attribute(each, "abstractNumId"): each for each in numbering.iterfind("{*}abstractNum")}
    for each in numbering.iterfind("{*}num"):
        kind = _value(each, "abstractNumId", "")
        overrides = {attribute(override, "ilvl"): override for override in each.iterfind("{*}lvlOverride")}
        for level in kinds[kind].iterfind("{*}lvl") if kind in kinds else ():
            depth = attribute(level, "ilvl") or "0"
            restart = _value(overrides.get(depth), "startOverride", "")
            start = restart or _value(level, "start", "1")
            found = _Level(kind, _value(level, "numFmt", ""), int(start), bool(restart))
            yield (attribute(each, "numId") or "", depth), found


def _value(parent: Element | None, name: str, default: str) -> str:
    child = None if parent is None else parent.find(f"{{*}}{name}")
    return default if child is None else attribute(child, "val") or default
