"""Plain text, Word and PDF files: a text a line, or an essay a file."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.notes import warn
from evtcefr.tables.cells import batch_of, in_batches, text_table
from evtcefr.tables.content import is_code
from evtcefr.tables.formats.pdf_essay import pdf_text
from evtcefr.tables.formats.word import WordFile
from evtcefr.tables.header import SAMPLE_ROWS, could_be_names, names_texts
from evtcefr.tables.inputs import PLACE, InputFile
from evtcefr.tables.limits import MAX_RECORD_CHARACTERS
from evtcefr.tables.text import TextFile

_R_HEADER = re.compile(r'"[\w.]+"(?: "[\w.]+")*')


def read_lines(file: InputFile) -> pa.RecordBatchReader:
    schema = pa.schema({"text": pa.string(), PLACE: pa.int64()})

    def rows() -> Iterator[dict[str, Any]]:
        numbered = enumerate(map(str.strip, TextFile(file).lines()), 1)
        for index, (number, line) in enumerate(each for each in numbered if each[1]):
            if index == 1 and file.asked.unit == "text" and file.asked.input_format is None:
                warn(
                    f"Each line of {file} is rated as a text of its own. To rate the file whole, as one "
                    f"essay, add {option('input_format', 'essay')}."
                )
            yield {"text": line, PLACE: number}

    batches = in_batches(rows(), lambda row: len(row["text"]))
    return pa.RecordBatchReader.from_batches(schema, (batch_of(batch, schema) for batch in batches))


def read_essay(file: InputFile) -> pa.RecordBatchReader:
    def row() -> Iterator[dict[str, str]]:
        if file.location.suffix == ".docx" or file.asked.input_format == "docx":
            text = WordFile(file.location).text()
        elif file.location.suffix == ".pdf":
            text = _text_of_pdf(file)
        else:
            text = TextFile(file).read(MAX_RECORD_CHARACTERS)
            if file.asked.input_format is None and is_table(text.split("\n", 2 * SAMPLE_ROWS)):
                raise UserError(
                    f"{file} looks like a table, such as a tab-separated one, and not like an essay. Say "
                    f"which these files are, with {option('input_format', 'csv')} or "
                    f"{option('input_format', 'essay')}."
                )
        yield {"file": file.name, "text": text.strip()}

    return text_table(["file", "text"], row())


def _text_of_pdf(file: InputFile) -> str:
    """One scan among a class's essays leaves its row empty, and does not stop the others."""
    try:
        return pdf_text(file.location)
    except UserError as error:
        if file.location == file.asked.location:
            raise
        warn(f"{error} Its row is left without a text.")
        return ""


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
