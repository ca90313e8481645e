"""A Word file's paragraphs and tables as blocks."""

from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from evtcefr.tables.formats.word import WordFile, attribute, is_on, name_of
from evtcefr.tables.questionnaires import phrases
from evtcefr.tables.questionnaires.blocks import Block, block_of, blocks_of_table

_MARKERS = {"bullet": "bullet", "lowerLetter": "letter", "upperLetter": "letter", "none": None}


def word_blocks(word: WordFile) -> list[Block]:
    return list(_Reader(word).blocks_in(word.document))


class _Reader:
    def __init__(self, word: WordFile) -> None:
        self._word = word
        self._formats = _list_formats(word.numbering)
        self._counts = Counter[tuple[str, str]]()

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
        values = {
            name_of(each): attribute(each, "val") or "0" for each in (() if listing is None else listing)
        }
        if (key := (values.get("numId", "0"), values.get("ilvl", "0")))[0] == "0":
            return None, ""
        self._counts[key] += 1
        marker = _MARKERS.get(self._formats.get(key, ""), "number")
        return marker, str(self._counts[key]) if marker == "number" else ""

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


def _list_formats(numbering: Element | None) -> dict[tuple[str, str], str]:
    """By a list's id and a level's: "decimal", "bullet" and so on."""
    if numbering is None:
        return {}
    levels = {
        attribute(kind, "abstractNumId"): {
            attribute(level, "ilvl") or "0": attribute(form, "val") or ""
            for level in kind.iterfind("{*}lvl")
            for form in level.iterfind("{*}numFmt")
        }
        for kind in numbering.iterfind("{*}abstractNum")
    }
    return {
        (attribute(each, "numId") or "", level): form
        for each in numbering.iterfind("{*}num")
        for kind in each.iterfind("{*}abstractNumId")
        for level, form in levels.get(attribute(kind, "val"), {}).items()
    }
