"""A file's bytes as text: UTF-8, UTF-16 with a byte-order mark, or Windows-1252."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from bs4 import BeautifulSoup, UnicodeDammit

from evtcefr.errors import UserError
from evtcefr.tables.limits import MAX_RECORD_CHARACTERS, MIB, Unpacked
from evtcefr.tables.storage import Location

_BLOCK_TAGS = ("br", "div", "h1", "h2", "h3", "h4", "h5", "h6", "li", "p", "td", "th", "tr")


class TextFile:
    """A text file that can be streamed any number of times."""

    def __init__(self, file: Location) -> None:
        self.file = file
        sample = UnicodeDammit(self._first_block_beyond_ascii(), user_encodings=["utf-8", "windows-1252"])
        self._encoding = sample.original_encoding or "utf-8"

    @contextmanager
    def open(self, *, newline: str | None = None) -> Iterator[TextIO]:
        with io.TextIOWrapper(self._bytes(), self._encoding, newline=newline) as stream:
            yield stream

    def lines(self, *, most: int = MAX_RECORD_CHARACTERS) -> Iterator[str]:
        """Each line with its own line end."""
        with self.open(newline="") as stream:
            for number, line in enumerate(iter(lambda: stream.readline(most + 1), ""), 1):
                if len(line) > most:
                    raise UserError(
                        f"Line {number:,} of {self.file} is longer than the limit of {most:,} characters. "
                        "Check that the file holds one row a line."
                    )
                yield line if number > 1 else self._opening(line)

    def read(self, most: int) -> str:
        with self.open() as stream:
            text = stream.read(most + 1)
        if len(text) > most:
            raise UserError(f"{self.file} is longer than the limit of {most:,} characters. Split it.")
        return self._opening(text)

    def _opening(self, text: str) -> str:
        if text[:64].count("\0") > 2:
            raise UserError(f"{self.file} is not the text that its name promises. Save it again as UTF-8.")
        return text.removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}")

    def _bytes(self) -> io.BufferedReader:
        return io.BufferedReader(Unpacked(self.file), MIB)

    def _first_block_beyond_ascii(self) -> bytes:
        """The bytes that show the encoding. Plain ASCII shows none, and is UTF-8 too."""
        with self._bytes() as stream:
            blocks = iter(lambda: stream.read(MIB), b"")
            block = bytearray(next((each for each in blocks if not each.isascii()), b" "))
            # End the block between two characters.
            while block[-1] > 127 and len(block) < MAX_RECORD_CHARACTERS and (more := stream.read(2)):
                block += more
        return bytes(block)


def strip_html(markup: str) -> str:
    """The words that a browser would show, on one line."""
    if "<" in markup or "&" in markup:
        page = BeautifulSoup(f"<div>{markup}</div>", "html.parser")
        for tag in page.find_all(_BLOCK_TAGS):
            tag.insert_before(" ")
            tag.insert_after(" ")
        markup = page.get_text()
    return " ".join(markup.split())
