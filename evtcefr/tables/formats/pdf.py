"""A PDF's text layer as lines of placed words, without its running heads and page numbers."""

import io
import itertools
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location
from evtcefr.tables.limits import MAX_DOCUMENT_BYTES, MAX_PDF_PAGES, read_whole

_MARGIN = 0.1
_BOLD = re.compile("bold|black|heavy|cmbx|medi$", re.IGNORECASE)
_UNMAPPED = re.compile(r"\(cid:\d+\)")


class Word(NamedTuple):
    """Places are in points, from the page's left and top."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    is_bold: bool


@dataclass(frozen=True)
class Page:
    number: int
    width: float
    height: float
    lines: list[list[Word]]
    rules: list[tuple[float, float, float]]
    """Each horizontal line's place from the top, its left end and its right end."""
    marks: list[tuple[float, float, float]]
    """Each vertical line's or circle's place from the left, its top and its bottom."""


def pdf_pages(file: Location) -> list[Page]:
    import pdfplumber
    from pdfminer.pdfdocument import PDFEncryptionError

    logging.getLogger("pdfminer").setLevel(logging.ERROR)  # it warns of every oddity, and may quote the text
    content = read_whole(file, MAX_DOCUMENT_BYTES)
    pages = []
    try:
        with pdfplumber.open(io.BytesIO(content)) as pdf:
            if len(pdf.pages) > MAX_PDF_PAGES:
                raise UserError(
                    f"{file.name} has {len(pdf.pages):,} pages, and the limit is {MAX_PDF_PAGES}. Split it."
                )
            for page in pdf.pages:
                pages.append(_page(page))
                page.close()
    except UserError:
        raise
    except Exception as error:  # a damaged file makes the parser fail in many ways
        if any(isinstance(each, PDFEncryptionError) for each in (error, *error.args)):
            raise UserError(f"{file.name} is locked with a password. Save a copy without one.") from error
        raise UserError(
            f"{file.name} is damaged, or is no PDF. Open it, and print it to a new PDF."
        ) from error
    if not any(any(map(str.isalpha, word.text)) for page in pages for line in page.lines for word in line):
        raise UserError(f"{file.name} has no text layer: it seems to be scanned. Run OCR on it first.")
    return _without_running_heads(pages)


def pdf_text(file: Location) -> str:
    """A paragraph a line. One ends where the next line is further away than usual."""
    lines = [(line[0].top, text_of(line)) for page in pdf_pages(file) for line in page.lines]
    steps = [after[0] - before[0] for before, after in itertools.pairwise(lines)]
    usual = Counter(round(step) for step in steps).most_common(1)[0][0] if steps else 0
    paragraphs: list[list[str]] = []
    for step, (_, text) in zip([float("inf"), *steps], lines, strict=False):
        if step > 1.3 * usual or not paragraphs:
            paragraphs.append([])
        paragraphs[-1].append(text)
    return "\n".join(map(unwrapped, paragraphs))


def text_of(words: list[Word]) -> str:
    return " ".join(word.text for word in words)


def unwrapped(lines: list[str]) -> str:
    """The lines as one. A hyphen at a line's end goes, unless it follows a word such as "self"."""
    joined = re.sub(
        r"\b(self|well|non|long|short|part|full)-\n", r"\1-", "\n".join(lines), flags=re.IGNORECASE
    )
    return re.sub(r"(?<=[a-z])[-\xad]\n(?=[a-z])", "", joined).replace("\n", " ")


def _page(page: Any) -> Page:
    found = page.extract_words(x_tolerance_ratio=0.13, return_chars=True)
    words = sorted(
        (_word(each) for each in found if each["upright"]), key=lambda word: word.top + word.bottom
    )
    return Page(
        page.page_number,
        float(page.width),
        float(page.height),
        [sorted(line, key=lambda word: word.left) for line in _lines(words)],
        sorted((edge["top"], edge["x0"], edge["x1"]) for edge in page.horizontal_edges),
        [(each["x0"], each["top"], each["bottom"]) for each in (*page.vertical_edges, *page.curves)],
    )


def _word(found: Any) -> Word:
    text = _UNMAPPED.sub("□", unicodedata.normalize("NFC", found["text"]))
    is_bold = bool(_BOLD.search(found["chars"][-1]["fontname"]))
    return Word(text, found["x0"], found["x1"], found["top"], found["bottom"], is_bold)


def _lines(words: list[Word]) -> Iterator[list[Word]]:
    line: list[Word] = []
    for word in words:
        if line and (word.top + word.bottom) - (line[0].top + line[0].bottom) > 0.7 * (
            word.bottom - word.top
        ):
            yield line
            line = []
        line.append(word)
    if line:
        yield line


def _without_running_heads(pages: list[Page]) -> list[Page]:
    def in_margin(page: Page, line: list[Word]) -> str | None:
        is_inside = _MARGIN < line[0].top / page.height < 1 - _MARGIN
        return None if is_inside else re.sub(r"\d+", "0", text_of(line)).lower()

    seen = Counter(text for page in pages for text in {in_margin(page, line) for line in page.lines} if text)
    running = {text for text, count in seen.items() if count > 1 or text in ("0", "page 0", "page 0 of 0")}
    for page in pages:
        page.lines[:] = [line for line in page.lines if in_margin(page, line) not in running]
    return pages
