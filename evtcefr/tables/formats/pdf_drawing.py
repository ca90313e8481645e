"""What each page of a PDF draws, within the limits for a page. This is all that is asked of pdfminer.

pdfplumber's pages and PDFium both build a whole page before its size can be checked, and neither gives the
name of a glyph that the file maps to no letter.
"""

import io
import math
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pdfminer.ascii85 import ascii85decode
from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LTChar, LTContainer, LTCurve, LTImage
from pdfminer.pdfdocument import PDFDocument
from pdfminer.pdffont import PDFFont, PDFUnicodeNotDefined
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import (
    LITERALS_ASCII85_DECODE,
    LITERALS_FLATE_DECODE,
    PDFStream,
    dict_value,
    list_value,
    resolve1,
    stream_value,
)
from pdfminer.psparser import LIT
from pdfminer.utils import Matrix, Rect, decode_text

from evtcefr.errors import UserError
from evtcefr.tables.limits import (
    MAX_DOCUMENT_BYTES,
    MAX_PDF_PAGE_BYTES,
    MAX_PDF_PAGE_CHARACTERS,
    MAX_PDF_PAGES,
    MIB,
)

_LEAST_STREAM_BYTES = 256
"""What a stream counts for, however short it is, since one drawing may call another over and over."""
_MULTILINE = 1 << 12
_HIDDEN = 1 << 1
_MOST_PARENTS = 16


class Glyph(NamedTuple):
    text: str
    """Empty if the file does not say which letter it is."""
    code: int
    box: Rect
    degrees: float
    """The direction of writing, anticlockwise from the usual one."""
    font: str
    is_pale: bool


class Typed(NamedTuple):
    """A form's text field, or a text box that somebody has laid over the page."""

    text: str
    is_a_field: bool
    is_multiline: bool


@dataclass
class Drawing:
    """Places are in points, from the page's left and bottom."""

    number: int
    box: Rect = (0, 0, 0, 0)
    glyphs: list[Glyph] = field(default_factory=list)
    shapes: list[LTCurve] = field(default_factory=list)
    picture_area: float = 0
    typed: list[Typed] = field(default_factory=list)


def drawings(content: bytes, name: str) -> Iterator[Drawing]:
    pages = list(PDFPage.create_pages(_Document(content, name)))
    if len(pages) > MAX_PDF_PAGES:
        raise UserError(f"{name} has {len(pages):,} pages, and the limit is {MAX_PDF_PAGES}. Split it.")
    fonts = PDFResourceManager()
    for number, page in enumerate(pages, 1):
        device = _Device(fonts, Drawing(number, typed=_typed_on(page)), name)
        _Interpreter(fonts, device).process_page(page)
        layout = device.get_result()
        device.drawing.box = layout.bbox
        for each in _leaves(layout):
            if isinstance(each, LTCurve):
                device.drawing.shapes.append(each)
            elif isinstance(each, LTImage):
                device.drawing.picture_area += each.width * each.height
        yield device.drawing


class _Document(PDFDocument):
    """pdfminer unpacks a stream whole, so each is measured first."""

    def __init__(self, content: bytes, name: str) -> None:
        self._name = name
        self._measured = set[int]()
        super().__init__(PDFParser(io.BytesIO(content)))

    def getobj(self, objid: int) -> object:
        found = super().getobj(objid)
        if isinstance(found, PDFStream) and objid not in self._measured:
            self._measured.add(objid)
            is_a_picture = found.get("Subtype") is LIT("Image")  # which is never unpacked
            if not is_a_picture and _unpacked_size(found) > MAX_DOCUMENT_BYTES:
                raise UserError(
                    f"A part of {self._name} unpacks to more than the limit of {MAX_DOCUMENT_BYTES // MIB} "
                    "MiB. Open it, and print it to a new PDF."
                )
        return found


def _unpacked_size(stream: PDFStream) -> int:
    """Exact up to the limit for a document."""
    data = stream.rawdata or b""
    if stream.decipher and stream.objid is not None and stream.genno is not None:
        data = stream.decipher(stream.objid, stream.genno, data, stream.attrs)
    with suppress(zlib.error):  # pdfminer rescues what it can of a damaged stream
        for kind, _ in stream.get_filters():
            if kind in LITERALS_ASCII85_DECODE:
                data = ascii85decode(data)
            elif kind in LITERALS_FLATE_DECODE and len(data) <= MAX_DOCUMENT_BYTES:
                data = zlib.decompressobj().decompress(data, MAX_DOCUMENT_BYTES + 1)
    return len(data)


class _Device(PDFPageAggregator):
    def __init__(self, fonts: PDFResourceManager, drawing: Drawing, name: str) -> None:
        super().__init__(fonts)
        self.drawing = drawing
        self._name = name
        self._bytes = 0

    def count(self, stream: PDFStream) -> None:
        self._bytes += max(len(stream.get_data()), _LEAST_STREAM_BYTES)
        if self._bytes > MAX_PDF_PAGE_BYTES:
            raise self._too_full(f"{MAX_PDF_PAGE_BYTES // MIB} MiB of text and drawings")

    def render_char(
        self,
        matrix: Matrix,
        font: PDFFont,
        fontsize: float,
        scaling: float,
        rise: float,
        cid: int,
        ncs: Any,
        graphicstate: Any,
    ) -> float:
        if len(self.drawing.glyphs) == MAX_PDF_PAGE_CHARACTERS:
            raise self._too_full(f"{MAX_PDF_PAGE_CHARACTERS:,} characters")
        width = font.char_width(cid)
        placed = LTChar(
            matrix, font, fontsize, scaling, rise, "", width, font.char_disp(cid), ncs, graphicstate
        )
        forward = fontsize * scaling  # either may be negative
        degrees = math.degrees(math.atan2(matrix[1] * forward, matrix[0] * forward))
        glyph = Glyph(
            _letters(font, cid), cid, placed.bbox, degrees, str(font.fontname), _is_pale(graphicstate.ncolor)
        )
        self.drawing.glyphs.append(glyph)
        return placed.adv

    def _too_full(self, limit: str) -> UserError:
        return UserError(
            f"Page {self.drawing.number} of {self._name} has more than {limit}, the limit for a page. Print "
            "the other pages to a new PDF, or save the text as a Word file."
        )


class _Interpreter(PDFPageInterpreter):
    device: _Device

    def execute(self, streams: Sequence[object]) -> None:
        for stream in streams:
            self.device.count(stream_value(stream))
        super().execute(streams)


def _letters(font: PDFFont, cid: int) -> str:
    """A ligature that is mapped to no letter may still have a name, such as "fi", in the font's encoding."""
    with suppress(PDFUnicodeNotDefined):
        text = font.to_unichr(cid)
        if text.isspace() or not any(each < " " or each in "\ufffd\ufffe\uffff" for each in text):
            return text
    named = unicodedata.normalize("NFKC", getattr(font, "cid2unicode", {}).get(cid, ""))
    return named if len(named) > 1 and named.isalpha() else ""


def _is_pale(colour: object) -> bool:
    """Of a grey or an RGB colour."""
    parts = colour if isinstance(colour, tuple) and len(colour) == 3 else (colour,)
    return all(isinstance(part, int | float) and 0.6 < part < 1 for part in parts)


def _leaves(container: LTContainer[Any]) -> Iterator[object]:
    for each in container:
        yield from _leaves(each) if isinstance(each, LTContainer) else [each]


def _typed_on(page: PDFPage) -> list[Typed]:
    """From the top down. A field's value is whole, where its picture on the page shows only what fits."""
    found = []
    for annotation in map(dict_value, list_value(page.annots or [])):
        is_a_field = _inherited(annotation, "FT") is LIT("Tx")
        is_a_box = resolve1(annotation.get("Subtype")) is LIT("FreeText")
        if not (is_a_field or is_a_box) or (resolve1(annotation.get("F")) or 0) & _HIDDEN:
            continue
        value = _inherited(annotation, "V" if is_a_field else "Contents")
        is_multiline = bool((_inherited(annotation, "Ff") or 0) & _MULTILINE)
        heights = [resolve1(each) for each in list_value(annotation.get("Rect", []))[1::2]]
        found.append((max(heights, default=0), Typed(_decoded(value), is_a_field, is_multiline)))
    return [typed for _, typed in sorted(found, key=lambda pair: -pair[0])]


def _inherited(entries: dict[str, Any], key: str) -> Any:
    for _ in range(_MOST_PARENTS):
        if key in entries:
            return resolve1(entries[key])
        entries = dict_value(entries.get("Parent", {}))
    return None


def _decoded(value: object) -> str:
    data = value.get_data() if isinstance(value, PDFStream) else value
    if not isinstance(data, bytes):
        return ""
    return data.decode("utf-8-sig", "replace") if data.startswith(b"\xef\xbb\xbf") else decode_text(data)
