"""How much a file may make a reader hold or unpack."""

import io
import zipfile
from typing import Any

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location

CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
MIB = 1 << 20
BATCH_ROWS = 8192
BATCH_BYTES = 8 * MIB
MAX_RECORD_CHARACTERS = 16_000_000
"""A line, a cell, an essay or one EFCAMDAT writing."""
MAX_JSON_CHARACTERS = 256_000_000
"""A JSON document, which unlike JSON Lines is held whole."""
MAX_WORKBOOK_BYTES = 1024 * MIB
MAX_WORKBOOK_CELLS = 50_000_000
MAX_REPEATED_BYTES = 256 * MIB
"""What a workbook's shared texts add to a sheet, beyond one copy of each."""
MAX_JSON_DEPTH = 100
MAX_DOCUMENT_BYTES = 64 * MIB
MAX_ARCHIVE_FILES = 100_000
MAX_ARCHIVE_BYTES = 2048 * MIB
"""What is unpacked of a ZIP archive: its files of the kinds that can be read."""
MAX_PDF_PAGES = 200
MAX_PDF_PAGE_CHARACTERS = 50_000
MAX_PDF_PAGE_BYTES = 8 * MIB
"""The instructions that draw a page, unpacked. Pictures and fonts do not count."""
MAX_ITEMS_IN_A_FILE = 100_000
MAX_EXPANSION = 200
"""How many times its size a compressed file may unpack to, once it is past `_ALWAYS_UNPACKED`."""
_ALWAYS_UNPACKED = 32 * MIB


def check_expansion(file: Location, packed: int, unpacked: int) -> None:
    if unpacked > max(_ALWAYS_UNPACKED, MAX_EXPANSION * packed):
        raise UserError(
            f"{file.name} unpacks to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If you trust it, save its content as plain CSV or text."
        )


def check_archive(file: Location, content: bytes, most_bytes: int) -> zipfile.ZipFile:
    """The zip archive in `content`, if all but its pictures unpack to at most `most_bytes`."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    # zipfile never gives more of a member than the size that the archive declares.
    unpacked = sum(part.file_size for part in archive.infolist() if "/media/" not in part.filename)
    check_expansion(file, len(content), unpacked)
    if unpacked > most_bytes:
        raise UserError(
            f"{file.name} unpacks to {unpacked // MIB:,} MiB, and the limit is {most_bytes // MIB:,} MiB. "
            "Split it, or save its content as plain CSV or text."
        )
    return archive


def read_whole(file: Location, most_bytes: int) -> bytes:
    if file.info().size > most_bytes:
        raise UserError(f"{file.name} is larger than the limit of {most_bytes // MIB:,} MiB. Split it.")
    return file.read_bytes()


class Unpacked(io.RawIOBase):
    """A file's bytes, unpacked if its name ends in .gz, .bz2 or .zst."""

    def __init__(self, file: Location) -> None:
        self._file = file
        self._packed: pa.NativeFile = file.fs.open_input_file(file.path)
        codec = CODECS.get(file.suffix)
        self._stream = pa.CompressedInputStream(self._packed, codec) if codec else self._packed
        self._given = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._stream.read(len(buffer))
        buffer[: len(chunk)] = chunk
        self._given += len(chunk)
        check_expansion(self._file, self._packed.tell(), self._given)
        return len(chunk)

    def close(self) -> None:
        if hasattr(self, "_stream"):
            self._stream.close()
        super().close()
