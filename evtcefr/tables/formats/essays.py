"""Plain text and Word files: an item a line, or an essay a file."""

from collections.abc import Iterator
from xml.etree import ElementTree

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location
from evtcefr.tables.cells import text_table
from evtcefr.tables.limits import MAX_DOCUMENT_BYTES, MAX_RECORD_CHARACTERS, check_archive, read_whole
from evtcefr.tables.text import TextFile

_SIGNS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Formatting, text that tracked changes removed, and the second copy of a text box.
_NOT_TEXT = {"pPr", "rPr", "del", "moveFrom", "Fallback"}


def read_lines(file: Location) -> pa.RecordBatchReader:
    lines = filter(None, map(str.strip, TextFile(file).lines()))
    return text_table(["text"], ({"text": line} for line in lines))


def read_essay(file: Location, name: str) -> pa.RecordBatchReader:
    def row() -> Iterator[dict[str, str]]:
        text = _word_text(file) if file.suffix == ".docx" else TextFile(file).read(MAX_RECORD_CHARACTERS)
        yield {"file": name, "text": text.strip()}

    return text_table(["file", "text"], row())


class _WithoutEntities(ElementTree.TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise ValueError("it declares XML entities, which Word never does and which are not expanded")


def _word_text(file: Location) -> str:
    """The body as it reads with all changes accepted, a paragraph a line, without headers or comments."""
    archive = check_archive(file, read_whole(file, MAX_DOCUMENT_BYTES), MAX_DOCUMENT_BYTES)
    # Word on the web calls the body document2.xml.
    body = next((name for name in archive.namelist() if name.startswith("word/document")), None)
    if body is None:
        raise UserError(f"{file} is not a Word document. Open it and save it again as .docx or .txt.")
    parser = ElementTree.XMLParser(target=_WithoutEntities())
    return "".join(_pieces(ElementTree.fromstring(archive.read(body), parser)))


def _pieces(element: ElementTree.Element) -> Iterator[str]:
    tag = element.tag.rpartition("}")[2]
    if tag in _NOT_TEXT:
        return
    yield (element.text or "") if tag == "t" else _SIGNS.get(tag, "")
    for child in element:
        yield from _pieces(child)
    if tag == "p":
        yield "\n"
