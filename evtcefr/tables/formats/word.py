"""The text of a Word file as its writer sees it: with all changes accepted, and without what is hidden."""

from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location
from evtcefr.tables.limits import MAX_DOCUMENT_BYTES, check_archive, read_whole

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
            parser = ElementTree.XMLParser(target=_WithoutEntities())
            return None if found is None else ElementTree.fromstring(archive.read(found), parser)

        if (document := part("document")) is None:
            raise UserError(
                f"{file.name} is not a Word document. Open it and save it again as .docx or .txt."
            )
        self.document = document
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


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def attribute(element: Element, name: str) -> str | None:
    return next((value for key, value in element.attrib.items() if key.rpartition("}")[2] == name), None)


def is_on(setting: Element | None) -> bool:
    return setting is not None and attribute(setting, "val") not in ("0", "false", "off")


class _WithoutEntities(ElementTree.TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise ValueError("it declares XML entities, which Word never does and which are not expanded")
