"""A file's bytes as text: UTF-8, UTF-16 or Windows-1252, unless the user names an encoding."""

import codecs
import io
from collections.abc import Iterator
from typing import TextIO

import chardet

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.notes import note
from evtcefr.tables.inputs import InputFile
from evtcefr.tables.limits import MAX_RECORD_CHARACTERS, MIB, Unpacked

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_HEAD_BYTES = 8 * MIB


class TextFile:
    """A text file that can be streamed any number of times. A small one is fetched only once."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        with self._fetched() as stream:
            head = stream.read(_HEAD_BYTES + 1)
        self._whole = head if len(head) <= _HEAD_BYTES else None
        if (given := file.asked.encoding) is not None:
            self._encoding = "utf-8-sig" if codecs.lookup(given).name == "utf-8" else given
            return
        found = chardet.detect(head, max_bytes=_HEAD_BYTES, include_encodings=_ENCODINGS, compat_names=False)
        # chardet names no encoding for a table that begins as a binary file does, as with a column "BMI".
        # Decoding is strict, so such a file is still refused if it is not UTF-8.
        self._encoding = "utf-8" if found["encoding"] in (None, "ascii") else found["encoding"]
        if self._encoding == "cp1252":
            note(
                f"{file} is not UTF-8, and is read as Windows-1252. If letters look wrong, add "
                f"{option('encoding')}."
            )

    def open(self, *, newline: str | None = None) -> TextIO:
        stream = self._fetched() if self._whole is None else io.BytesIO(self._whole)
        return io.TextIOWrapper(stream, self._encoding, newline=newline)

    def lines(self, *, most: int = MAX_RECORD_CHARACTERS) -> Iterator[str]:
        """Each line with its own line end."""
        with self.open(newline="") as stream:
            for number, line in enumerate(iter(lambda: stream.readline(most + 1), ""), 1):
                if len(line) > most:
                    raise UserError(
                        f"Line {number:,} of {self.file} is longer than the limit of {most:,} characters. "
                        "Check that the file holds one row a line."
                    )
                yield line

    def read(self, most: int) -> str:
        with self.open() as stream:
            text = stream.read(most + 1)
        if len(text) > most:
            raise UserError(f"{self.file} is longer than the limit of {most:,} characters. Split it.")
        return text

    def _fetched(self) -> io.BufferedReader:
        return io.BufferedReader(Unpacked(self.file.location), MIB)
