"""Plain text and documents: a text a line, or an essay a file."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.tables.cells import batch_of, in_batches
from evtcefr.tables.content import is_code
from evtcefr.tables.formats.markup import html_text
from evtcefr.tables.formats.open_document import open_document_text
from evtcefr.tables.formats.pdf_essay import pdf_text
from evtcefr.tables.formats.rich_text import rich_text
from evtcefr.tables.formats.word import WordFile
from evtcefr.tables.header import SAMPLE_ROWS, could_be_names, names_texts
from evtcefr.tables.inputs import PLACE, InputFile
from evtcefr.tables.limits import MAX_DOCUMENT_BYTES, MAX_RECORD_CHARACTERS, read_whole
from evtcefr.tables.submissions import canvas_page
from evtcefr.tables.text import TextFile

_R_HEADER = re.compile(r'"[\w.]+"(?: "[\w.]+")*')
_ENDS_A_SENTENCE = re.compile(r"[.!?…][\s\"'”’)]*$")
_CANVAS_HEADING = re.compile(r"<h1>[^\n]{0,1000}?</h1>")
# Lines of whole sentences, with no empty line between them, may be a list of texts. Very many are one.
_MAY_BE_A_LIST = 10
_IS_A_LIST = 100
_MOST_WORDS = 10_000
_LINES_JUDGED = 2_000


class LooksLikeATable(UserError):
    """The files of a folder may all be tables, which no row with a cause would make plain."""


def read_lines(file: InputFile) -> pa.RecordBatchReader:
    schema = pa.schema({"text": pa.string(), PLACE: pa.int64()})

    def rows() -> Iterator[dict[str, Any]]:
        numbered = enumerate(map(str.strip, TextFile(file).lines()), 1)
        yield from ({"text": line, PLACE: number} for number, line in numbered if line)

    batches = in_batches(rows(), lambda row: len(row["text"]))
    return pa.RecordBatchReader.from_batches(schema, (batch_of(batch, schema) for batch in batches))


def essay_text(file: InputFile) -> str:
    location = file.location
    match ".docx" if file.asked.input_format == "docx" else location.suffix:
        case ".docx":
            text = WordFile(location).text()
        case ".odt":
            text = open_document_text(location)
        case ".rtf":
            text = rich_text(read_whole(location, MAX_DOCUMENT_BYTES))
        case ".pdf":
            text = pdf_text(location)
        case ".html" | ".htm":
            text = _text_of_page(file)
        case _:
            text = _plain_text(file)
    return text.strip()


def _text_of_page(file: InputFile) -> str:
    page = canvas_page(file.name)
    if page == "link":
        raise UserError(f"{file} holds only the address of a web page. Save that page's text as a file.")
    markup = TextFile(file).read(MAX_RECORD_CHARACTERS)
    # Canvas heads a typed answer with the assignment's title and the student's name.
    return html_text(_CANVAS_HEADING.sub("", markup, count=1) if page == "text" else markup)


def _plain_text(file: InputFile) -> str:
    text = TextFile(file).read(MAX_RECORD_CHARACTERS)
    is_said_to_be_an_essay = file.asked.input_format is not None or "student_name" in file.partition
    if not is_said_to_be_an_essay and is_table(text.split("\n", 2 * SAMPLE_ROWS)):
        raise LooksLikeATable(
            f"{file} looks like a table, such as a tab-separated one, and not like an essay. Say which these "
            f"files are, with {option('input_format', 'csv')} or {option('input_format', 'essay')}."
        )
    return text


def is_one_essay(text: TextFile) -> bool:
    """As against a text a line. Where both are plausible, a `UserError` asks."""
    lines: list[str] = []
    words = 0
    gaps = 0
    is_after_a_gap = False
    for line in islice(text.lines(), _LINES_JUDGED):
        if line.strip():
            gaps += is_after_a_gap and bool(lines)
            words += len(line.split())
            lines.append(line.rstrip()[-10:])
        is_after_a_gap = not line.strip()
        if words > _MOST_WORDS and len(lines) >= _IS_A_LIST:
            break
    are_whole = sum(bool(_ENDS_A_SENTENCE.search(line)) for line in lines) >= 0.6 * len(lines)
    if len(lines) >= _IS_A_LIST and are_whole and not gaps:
        return False
    may_be_a_list = (are_whole and not gaps and len(lines) >= _MAY_BE_A_LIST) or (
        len(lines) >= _IS_A_LIST and (are_whole or not gaps)
    )
    if len(lines) > 1 and (may_be_a_list or words > _MOST_WORDS):
        raise UserError(
            f"{text.file} may be one text, or a list with a text on each line. Say which, with "
            f"{option('input_format', 'essay')} or {option('input_format', 'lines')}."
        )
    return True


def is_table(lines: Iterable[str]) -> bool:
    """Whether a .txt file has a header, or tabs inside nearly all lines. A numbered list is no table."""
    opening = [line.rstrip("\r\n") for line in islice(filter(str.strip, lines), SAMPLE_ROWS)]
    if len(opening) > 1 and _R_HEADER.fullmatch(opening[0]) and opening[1].startswith('"1" '):
        return True
    for separator in "\t,;|":
        names = [name.strip('" ') for name in opening[0].split(separator)] if len(opening) > 1 else []
        is_header = len(names) > 1 and names_texts(names) and could_be_names(names)
        if is_header and separator in opening[1] and (separator == "\t" or f"{separator} " not in opening[0]):
            return True
    rows = [cells for line in opening if len(cells := list(filter(str.strip, line.split("\t")))) > 1]
    is_numbered = all(len(row) == 2 and (is_code(row[0].strip("()[]")) or len(row[0]) < 4) for row in rows)
    return len(rows) > 0.8 * len(opening) and not is_numbered
