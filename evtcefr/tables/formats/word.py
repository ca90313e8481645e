"""The text of a Word file as its writer sees it: with all changes accepted, and without what is hidden."""

import email
import email.policy
import posixpath
import zipfile
from collections.abc import Iterator
from typing import cast
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location
from evtcefr.tables.formats.markup import html_text
from evtcefr.tables.formats.rich_text import rich_text
from evtcefr.tables.limits import MAX_DOCUMENT_BYTES, check_archive, read_whole
from evtcefr.tables.text import encoding_of

_SIGNS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Formatting, text that tracked changes removed, the second copy of a text box, and a phonetic guide.
_NOT_TEXT = {"pPr", "rPr", "sdtPr", "del", "moveFrom", "Fallback", "rt"}
_MOST_STYLE_PARENTS = 20


class WordFile:
    def __init__(self, file: Location) -> None:
        archive = check_archive(file, read_whole(file, MAX_DOCUMENT_BYTES), MAX_DOCUMENT_BYTES)

        def part(name: str) -> Element | None:
            # Word on the web calls the body document2.xml.
            found = next((each for each in archive.namelist() if each.startswith(f"word/{name}")), None)
            return None if found is None else parse_xml(archive.read(found))

        if (document := part("document")) is None:
            raise UserError(
                f"{file.name} is not a Word document. Open it and save it again as .docx or .txt."
            )
        self.document = document
        if document.find(".//{*}altChunk") is not None:
            _fill_in_embedded_parts(document, part("_rels/document"), archive)
        styles = part("styles.")
        self.numbering = part("numbering.")
        self._styles = {} if styles is None else {attribute(each, "styleId"): each for each in styles}

    def text(self, element: Element | None = None) -> str:
        """That of `element`, or of the body, a paragraph a line. Headers and comments are left out."""
        return "".join(self._pieces(self.document if element is None else element, None))

    def is_text(self, element: Element) -> bool:
        is_placeholder = name_of(element) == "sdt" and is_on(element.find("{*}sdtPr/{*}showingPlcHdr"))
        return name_of(element) not in _NOT_TEXT and not is_placeholder

    def setting(self, name: str, run: Element, paragraph: Element | None) -> Element | None:
        """A run's own formatting of this `name`, or else that of its style or of its paragraph's."""
        path = f"{{*}}rPr/{{*}}{name}"
        found = [run.find(path), self.inherited(path, run.find("{*}rPr/{*}rStyle"))]
        found += [] if paragraph is None else [self.inherited(path, paragraph.find("{*}pPr/{*}pStyle"))]
        return next((each for each in found if each is not None), None)

    def inherited(self, path: str, reference: Element | None) -> Element | None:
        """What the style that `reference` names has at `path`, itself or from its parent styles."""
        for _ in range(_MOST_STYLE_PARENTS):
            if reference is None or (style := self._styles.get(attribute(reference, "val"))) is None:
                break
            if (found := style.find(path)) is not None:
                return found
            reference = style.find("{*}basedOn")
        return None

    def _pieces(self, element: Element, paragraph: Element | None) -> Iterator[str]:
        name = name_of(element)
        if not self.is_text(element) or (name == "r" and is_on(self.setting("vanish", element, paragraph))):
            return
        yield (element.text or "") if name == "t" else _SIGNS.get(name, "")
        if name == "p":
            paragraph = Element("p")  # its settings alone, which are quick to search for each run
            paragraph.extend(element.findall("{*}pPr"))
        for child in element:
            yield from self._pieces(child, paragraph)
        if name == "p":
            yield "\n"


def _fill_in_embedded_parts(document: Element, links: Element | None, archive: zipfile.ZipFile) -> None:
    """Online editors store the text as a part in another format, which Word makes into paragraphs."""
    targets = {link.get("Id"): link.get("Target", "") for link in ([] if links is None else links)}
    unread = {name for name in archive.namelist() if "/media/" not in name}  # those that the limit counts
    for parent in document.findall(".//{*}altChunk/.."):
        children = []
        for child in parent:
            if name_of(child) != "altChunk":
                children.append(child)
                continue
            name = posixpath.normpath(posixpath.join("/word", targets.get(attribute(child, "id"), "")))[1:]
            if name not in unread:
                raise ValueError("a part that it embeds is missing")
            unread.remove(name)
            children += map(_paragraph, _embedded_text(name, archive.read(name)).splitlines())
        parent[:] = children


def _embedded_text(name: str, content: bytes) -> str:
    suffix = posixpath.splitext(name)[1].lower()
    if content.startswith(b"PK"):
        raise ValueError("it embeds another Word file, which Word merges when you save it")
    if content.startswith(rb"{\rtf"):
        return rich_text(content)
    if suffix in (".mht", ".mhtml") or content.lstrip().upper().startswith(b"MIME-VERSION"):
        page = email.message_from_bytes(content.lstrip(), policy=email.policy.default).get_body(("html",))
        if page is None:
            raise ValueError("a web page that it embeds is damaged")
        content = cast(bytes, page.get_payload(decode=True))
    text = content.decode(encoding_of(content))
    return text if suffix == ".txt" else html_text(text)


def _paragraph(text: str) -> Element:
    paragraph = Element("p")
    ElementTree.SubElement(ElementTree.SubElement(paragraph, "r"), "t").text = text
    return paragraph


def parse_xml(content: bytes) -> Element:
    return ElementTree.fromstring(content, ElementTree.XMLParser(target=_WithoutEntities()))


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def attribute(element: Element, name: str) -> str | None:
    return next((value for key, value in element.attrib.items() if key.rpartition("}")[2] == name), None)


def is_on(setting: Element | None) -> bool:
    return setting is not None and attribute(setting, "val") not in ("0", "false", "off")


class _WithoutEntities(ElementTree.TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise ValueError("it declares XML entities, which no word processor does and which are not expanded")
