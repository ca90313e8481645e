"""The text of an OpenDocument file (.odt), with all changes accepted, and without comments or footnotes."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location
from evtcefr.tables.formats.word import attribute, name_of, parse_xml
from evtcefr.tables.limits import MAX_DOCUMENT_BYTES, check_archive, read_whole

_SIGNS = {"s": " ", "tab": "\t", "line-break": "\n"}
_PARAGRAPHS = ("p", "h")
# Among them are a picture's title and description, and the number that a list shows before its item.
_NOT_TEXT = {
    "tracked-changes", "annotation", "note", "title", "desc", "binary-data", "number", "ruby-text", "forms",
    "hidden-text", "placeholder",
}  # fmt: skip
_WHITE_SPACE = re.compile(r"[ \t\r\n]+")


def open_document_text(file: Location) -> str:
    archive = check_archive(file, read_whole(file, MAX_DOCUMENT_BYTES), MAX_DOCUMENT_BYTES)
    content = parse_xml(archive.read("content.xml")) if "content.xml" in archive.namelist() else Element("")
    body = content.find("{*}body/{*}text")
    if body is None:
        raise UserError(f"{file.name} is not an OpenDocument text. Save it again as .odt or .docx.")
    hidden = {attribute(style, "name") for style in content.iterfind(".//{*}style") if _hides(style)}
    return "".join(_pieces(body, hidden - {None}, in_paragraph=False))


def _hides(style: Element) -> bool:
    return any(attribute(each, "display") == "none" for each in style.iterfind("{*}text-properties"))


def _pieces(element: Element, hidden: set[str | None], *, in_paragraph: bool) -> Iterator[str]:
    name = name_of(element)
    if name in _NOT_TEXT or attribute(element, "style-name") in hidden:
        return
    in_paragraph = in_paragraph or name in _PARAGRAPHS

    def shown(text: str | None) -> str:
        return _WHITE_SPACE.sub(" ", text) if text and in_paragraph else ""

    yield _SIGNS.get(name) or shown(element.text)
    for child in element:
        yield from _pieces(child, hidden, in_paragraph=in_paragraph)
        yield shown(child.tail)
    if name in _PARAGRAPHS:
        yield "\n"
