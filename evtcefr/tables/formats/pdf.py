"""A PDF's text layer as upright lines of placed words, without watermarks, running heads and page numbers."""

import itertools
import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import TYPE_CHECKING, Any, NamedTuple

from evtcefr.errors import UserError
from evtcefr.notes import note, warn
from evtcefr.storage.locations import Location
from evtcefr.tables.columns import listed
from evtcefr.tables.limits import MAX_DOCUMENT_BYTES, read_whole

if TYPE_CHECKING:
    from evtcefr.tables.formats.pdf_drawing import Drawing, Glyph, Typed

UNREAD = "\ufffd"
"""Stands for a glyph in a word, where the file does not say which letters it is."""
_MARGIN = 0.1
_MOST_SKEW_DEGREES = 8
_MOST_STAMP_LETTERS = 100
_MOST_SYMBOLS = 15
"""A page with more kinds of unknown glyphs has a whole alphabet of them."""
_HUGE = 2.5
"""Times the page's usual size of type."""
_BOLD = re.compile("bold|black|heavy|cmbx|medi$", re.IGNORECASE)
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"})
# Windows' PDF printer maps the ligatures of Word's font to unrelated letters.
_CALIBRI_LIGATURES = {"Ɵ": "ti", "Ʃ": "tt", "ƫ": "tti", "ƞ": "tf", "Ō": "ft"}


class Word(NamedTuple):
    """Places are in points, from the page's left and top."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    is_bold: bool

    @property
    def size(self) -> float:
        return self.bottom - self.top


@dataclass(frozen=True)
class Page:
    """What a page has in one direction of writing, turned upright."""

    number: int
    width: float
    height: float
    lines: list[list[Word]]
    rules: list[tuple[float, float, float]]
    """Each horizontal line's place from the top, its left end and its right end."""
    marks: list[tuple[float, float, float]]
    """Each vertical line's or circle's place from the left, its top and its bottom."""


@dataclass
class Pdf:
    pages: list[Page] = field(default_factory=list)
    typed: list["Typed"] = field(default_factory=list)
    # The numbers of pages:
    unread: list[int] = field(default_factory=list)
    with_watermarks: list[int] = field(default_factory=list)
    with_turned_lines: list[int] = field(default_factory=list)


def read_pdf(file: Location) -> Pdf:
    from pdfminer.pdfdocument import PDFEncryptionError

    from evtcefr.tables.formats.pdf_drawing import drawings

    logging.getLogger("pdfminer").setLevel(logging.ERROR)  # it warns of every oddity, and may quote the text
    content = read_whole(file, MAX_DOCUMENT_BYTES)
    pdf = Pdf()
    try:
        for drawing in drawings(content, file.name):
            _add(pdf, drawing)
    except UserError:
        raise
    except PDFEncryptionError as error:
        raise UserError(f"{file.name} is locked with a password. Save a copy without one.") from error
    except Exception as error:  # a damaged file makes the parser fail in many ways
        raise UserError(
            f"{file.name} is damaged, or is no PDF. Open it, and print it to a new PDF."
        ) from error
    if not pdf.pages and not any(each.text.strip() for each in pdf.typed):
        raise UserError(
            f"{file.name} has no text layer that can be read: it seems to be scanned. Run OCR on it first."
        )
    _remove_running_heads(pdf.pages)
    _report(pdf, file.name)
    return pdf


def text_of(words: list[Word]) -> str:
    return " ".join(word.text for word in words)


def unwrapped(lines: list[str]) -> str:
    """The lines as one. A hyphen at a line's end goes, unless it follows a word such as "self"."""
    joined = re.sub(
        r"\b(self|well|non|long|short|part|full)-\n", r"\1-", "\n".join(lines), flags=re.IGNORECASE
    )
    return re.sub(r"(?<=[a-z])[-\xad]\n(?=[a-z])", "", joined).replace("\n", " ")


def _add(pdf: Pdf, drawing: "Drawing") -> None:
    pdf.typed += drawing.typed
    by_turns, slanted = _by_quarter_turns(drawing.glyphs)
    upright = [glyph for glyphs in by_turns.values() for glyph in glyphs]
    letters = sum(glyph.text.isalpha() for glyph in upright)
    if _is_unreadable(drawing, upright, letters):
        pdf.unread.append(drawing.number)
    elif slanted:
        pdf.with_watermarks.append(drawing.number)
    if not letters:
        return
    main = max(by_turns, key=lambda turns: len(by_turns[turns]))
    for turns, glyphs in sorted(by_turns.items()):
        view = _View(drawing, turns)
        lines, has_a_watermark = _lines_without_watermark([view.character(glyph) for glyph in glyphs])
        if has_a_watermark:
            pdf.with_watermarks.append(drawing.number)
        # Beside the main direction, a few turned words are the heads of columns or a stamp in the margin.
        long_lines = sum(len(line) > 4 for line in lines)
        if turns == main or long_lines > 2:
            pdf.pages.append(view.page(lines))
        elif long_lines:
            pdf.with_turned_lines.append(drawing.number)


def _by_quarter_turns(glyphs: list["Glyph"]) -> tuple[dict[int, list["Glyph"]], list["Glyph"]]:
    """The glyphs by their direction of writing, and those that follow no edge of the page."""
    by_turns = defaultdict(list)
    slanted = []
    for glyph in glyphs:
        turns = round(glyph.degrees / 90)
        if abs(glyph.degrees - 90 * turns) > _MOST_SKEW_DEGREES:
            slanted.append(glyph)
        else:
            by_turns[turns % 4].append(glyph)
    return by_turns, slanted


def _is_unreadable(drawing: "Drawing", upright: list["Glyph"], letters: int) -> bool:
    """Whether the page shows much that its text layer does not give. A scan may bear a stamp or a number."""
    if len({glyph.code for glyph in upright if not glyph.text}) > _MOST_SYMBOLS:
        return True
    _, _, width, height = drawing.box
    is_a_picture = drawing.picture_area > (0.3 if letters else 0.02) * width * height
    is_outlined = sum(len(shape.pts) > 8 for shape in drawing.shapes) > _MOST_STAMP_LETTERS
    is_askew = len(drawing.glyphs) - len(upright) > _MOST_STAMP_LETTERS
    return letters < _MOST_STAMP_LETTERS and (is_a_picture or is_outlined or is_askew)


@dataclass(frozen=True)
class _View:
    """A page, turned so that one direction of writing runs from left to right."""

    drawing: "Drawing"
    turns: int

    def point(self, x: float, y: float) -> tuple[float, float]:
        """From the left and the top."""
        _, _, width, height = self.drawing.box
        return ((x, height - y), (y, x), (width - x, y), (height - y, width - x))[self.turns]

    def box(self, box: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
        """Its left, right, top and bottom."""
        xs, ys = zip(self.point(*box[:2]), self.point(*box[2:]), strict=True)
        return min(xs), max(xs), min(ys), max(ys)

    def character(self, glyph: "Glyph") -> dict[str, Any]:
        """As pdfplumber describes one."""
        left, right, top, bottom = self.box(glyph.box)
        place = {"x0": left, "x1": right, "top": top, "doctop": top, "bottom": bottom, "size": bottom - top}
        return {"text": glyph.text or UNREAD, "upright": True, "glyph": glyph, **place}

    def page(self, lines: list[list[Word]]) -> Page:
        rules = []
        marks = []
        for shape in self.drawing.shapes:
            left, _, top, bottom = self.box(shape.bbox)
            if top < bottom:
                marks.append((left, top, bottom))
            points = [self.point(*each) for each in shape.pts]
            for (x0, y0), (x1, y1) in itertools.pairwise(points + points[:1] if len(points) == 4 else points):
                if abs(y1 - y0) < 0.01:
                    rules.append((y0, min(x0, x1), max(x0, x1)))
                elif abs(x1 - x0) < 0.01:
                    marks.append((x0, min(y0, y1), max(y0, y1)))
        _, width, _, height = self.box(self.drawing.box)
        return Page(self.drawing.number, width, height, lines, sorted(rules), sorted(set(marks)))


def _lines_without_watermark(characters: list[dict[str, Any]]) -> tuple[list[list[Word]], bool]:
    """A level watermark is in huge type, and is pale or lies across the text. Also, whether there is one."""
    huge_size = _HUGE * median(each["size"] for each in characters)
    words = _words([each for each in characters if 0 < each["size"] <= huge_size])
    huge = [each for each in characters if each["size"] > huge_size]
    dark = [each for each in huge if not each["glyph"].is_pale]
    has_a_watermark = len(dark) < len(huge)
    titles = []
    for line in _lines(_words(dark)):
        if any(_covers(each, word) for each in line if len(each.text) > 1 for word in words):
            has_a_watermark = True
        else:
            titles += line
    return list(_lines(words + titles)), has_a_watermark


def _covers(huge: Word, word: Word) -> bool:
    is_level = huge.top < word.top and word.bottom < huge.bottom
    return is_level and word.left < huge.right and huge.left < word.right


def _words(characters: list[dict[str, Any]]) -> list[Word]:
    from pdfplumber.utils import extract_words

    return list(map(_word, extract_words(characters, x_tolerance_ratio=0.13, return_chars=True)))


def _word(found: Any) -> Word:
    characters = found["chars"]
    glyphs = [characters[0]["glyph"]]
    for before, each in itertools.pairwise(characters):
        # Bold type may be faked by drawing twice. pdfplumber's remedy takes quadratic time.
        if each["text"] != before["text"] or each["x0"] - before["x0"] > (each["x1"] - each["x0"]) / 2:
            glyphs.append(each["glyph"])
    lettered = {glyph.font for glyph in glyphs if glyph.text.isalpha()}
    # An unknown glyph of a font of symbols is most often a box to tick.
    texts = [glyph.text or (UNREAD if glyph.font in lettered else "□") for glyph in glyphs]
    if any(map(str.islower, texts)) and texts[0] != "Ō":  # as in Ōsaka
        texts = [_CALIBRI_LIGATURES.get(text, text) for text in texts]
    text = unicodedata.normalize("NFC", "".join(texts).translate(_LIGATURES))
    is_bold = bool(_BOLD.search(glyphs[-1].font))
    return Word(text, found["x0"], found["x1"], found["top"], found["bottom"], is_bold)


def _lines(words: list[Word]) -> Iterator[list[Word]]:
    line: list[Word] = []
    for word in sorted(words, key=lambda word: word.top + word.bottom):
        if line and (word.top + word.bottom) - (line[0].top + line[0].bottom) > 0.7 * word.size:
            yield sorted(line, key=lambda word: word.left)
            line = []
        line.append(word)
    if line:
        yield sorted(line, key=lambda word: word.left)


def _remove_running_heads(pages: list[Page]) -> None:
    def in_margin(page: Page, line: list[Word]) -> str | None:
        is_inside = _MARGIN * page.height < line[0].top < (1 - _MARGIN) * page.height
        return None if is_inside else re.sub(r"\d+", "0", text_of(line)).lower()

    seen = Counter(text for page in pages for text in {in_margin(page, line) for line in page.lines} if text)
    running = {text for text, count in seen.items() if count > 1 or text in ("0", "page 0", "page 0 of 0")}
    for page in pages:
        page.lines[:] = [line for line in page.lines if in_margin(page, line) not in running]


def _report(pdf: Pdf, name: str) -> None:
    def pages(numbers: list[int]) -> str:
        distinct = list(map(str, dict.fromkeys(numbers)))
        return f"{'pages' if len(distinct) > 1 else 'page'} {listed(distinct)} of {name}"

    garbled = [page.number for page in pdf.pages if any(UNREAD in text_of(line) for line in page.lines)]
    if pdf.unread:
        warn(
            f"Could not read {pages(pdf.unread)}, for lack of a text layer. If there is text, run OCR first."
        )
    if garbled:
        warn(f"Some letters on {pages(garbled)} could not be read, and are shown as {UNREAD}.")
    if pdf.with_turned_lines:
        warn(f"Left out a line or two of turned text on {pages(pdf.with_turned_lines)}.")
    if pdf.with_watermarks:
        note(f"Left out a watermark, or other slanted text, on {pages(pdf.with_watermarks)}.")
