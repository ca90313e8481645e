"""What a workbook would take in memory, found before it is opened."""

import re
import zipfile
from collections.abc import Iterator

import numpy as np

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location
from evtcefr.tables.limits import MAX_REPEATED_BYTES, MAX_WORKBOOK_CELLS, MIB

_FILLED_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]{0,200}(?<!/)>""")
_SHARED_TEXT = re.compile(rb"""\st=["']s["'][^<>]{0,200}>\s{0,40}<(?:\w{1,9}:)?v>(\d{1,10})<""")
_END_OF_A_TEXT = re.compile(rb"</(?:\w{1,9}:)?si>|<(?:\w{1,9}:)?si/>")
_END_OF_A_ROW = re.compile(rb"(?s:.*)</(?:\w{1,9}:)?(?:row|c|si)>")


def check_size(file: Location, archive: zipfile.ZipFile) -> None:
    """A sheet is held as a full rectangle, and with a copy of a shared text in every cell that shows it."""
    parts = [part for part in archive.infolist() if "/media/" not in part.filename]
    shared = [part for part in parts if "sharedstrings" in part.filename.lower()]
    lengths = _text_lengths(archive, shared[0]) if shared else np.zeros(0, np.int64)
    for part in (each for each in parts if each not in shared):
        letters = set()
        rows = 0
        text_bytes = 0
        for block in _blocks(archive, part):
            cells = _FILLED_CELL.findall(block)
            letters |= {column for column, _ in cells}
            rows = max([rows, *(int(row) for _, row in cells)])
            used = np.array(list(map(int, _SHARED_TEXT.findall(block))), np.int64)
            text_bytes += int(lengths[used[used < len(lengths)]].sum())
        columns = max(map(_column_number, letters), default=0)
        if rows * columns > MAX_WORKBOOK_CELLS:
            raise UserError(
                f"A sheet of {file.name} spans {rows:,} rows and {columns:,} columns, and the limit is "
                f"{MAX_WORKBOOK_CELLS:,} cells. Delete any stray cells far from the table, or save it as CSV."
            )
        if (repeated := text_bytes - int(lengths.sum()) - part.file_size) > MAX_REPEATED_BYTES:
            raise UserError(
                f"A sheet of {file.name} repeats long texts on many rows, {repeated // MIB:,} MiB in all, "
                f"and the limit is {MAX_REPEATED_BYTES // MIB} MiB. Delete that column, or save the sheet "
                "as CSV."
            )


def _text_lengths(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> np.ndarray:
    ends = [0]
    offset = 0
    for block in _blocks(archive, part):
        ends += [offset + found.end() for found in _END_OF_A_TEXT.finditer(block)]
        offset += len(block)
    return np.diff(ends)


def _blocks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """The part's bytes, cut where no cell is divided."""
    rest = b""
    with archive.open(part) as stream:
        while block := stream.read(MIB):
            whole = _END_OF_A_ROW.match(block)
            cut = whole.end() if whole else max(0, len(block) - 512)
            yield rest + block[:cut]
            rest = block[cut:]
    yield rest


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters.upper()[::-1]))
