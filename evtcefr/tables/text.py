"""A file's bytes as text, in the encoding that the user names or else that chardet finds."""

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

import chardet

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.notes import note
from evtcefr.tables.inputs import InputFile
from evtcefr.tables.limits import MAX_RECORD_CHARACTERS, MIB, Unpacked

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
# What Excel and Notepad write, by the system's language. With cp1250 or cp1254 here, chardet misreads cp1252.
_CODE_PAGES = {
    "cp1251": "Windows-1251", "cp1252": "Windows-1252", "cp1253": "Windows-1253", "cp1255": "Windows-1255",
    "cp1256": "Windows-1256", "mac-roman": "Mac Roman", "cp932": "Shift-JIS", "gb18030": "GB 18030",
    "cp949": "Korean Windows", "big5hkscs": "Big5",
}  # fmt: skip
_HEAD_BYTES = 8 * MIB
_ANOTHER_SCRIPT = re.compile(rb"[\x80-\x9f\xa1-\xff]{4}")  # but not a row of no-break spaces
_OUT_OF_PLACE = re.compile("[a-z][À-ÖØ-ÞŠŽŒŸ\u0370-\u06ff]")  # a capital or another alphabet: "donÕt"
_BYTES_JUDGED = 16 << 10
_UNDECODED = "\udfff"  # no decoder gives half of a surrogate pair

codecs.register_error("evtcefr-mark", lambda error: (_UNDECODED, getattr(error, "end", 0)))


def encoding_of(content: bytes, code_pages: Sequence[str] = tuple(_CODE_PAGES)) -> str:
    """Decode strictly with it: content that chardet takes for no text, such as "BMI,…", counts as UTF-8."""
    evidence = _evidence(content)
    possible = [name for name in code_pages if not _is_garbled(evidence[:_BYTES_JUDGED], name)]
    if _is_mostly_utf8(evidence):  # a stray byte is to be refused, and must not garble all other letters
        possible = []
    found = chardet.detect(
        evidence,
        max_bytes=_HEAD_BYTES,
        include_encodings=(*_UNICODE, *possible),
        no_match_encoding="utf-8",
        compat_names=False,
    )["encoding"]
    return "utf-8" if found is None or found == "ascii" else found


def _evidence(content: bytes) -> bytes:
    """`content` with long stretches of ASCII cut short, since English essays would outweigh the few names.

    An accented letter is judged by the words around it, and a word in another script by itself.
    """
    kept = 4 if _ANOTHER_SCRIPT.search(content) else 64

    def ends(found: re.Match[bytes]) -> bytes:
        odd = len(found[0]) % 2  # UTF-16 must keep its pairs of bytes
        return found[0][: kept + odd] + found[0][-kept:]

    return re.sub(rb"[\t-~]{%d,}" % (2 * kept + 1), ends, content)


def _is_garbled(content: bytes, code_page: str) -> bool:
    """Nearly any bytes decode in a code page, so a wrong one raises no error."""
    text = content.decode(code_page, "replace")
    return 10 * len(_OUT_OF_PLACE.findall(text)) > _count_beyond_ascii(text)


def _is_mostly_utf8(content: bytes) -> bool:
    """In a code page, hardly any letters happen to be valid UTF-8."""
    text = content.decode(errors="evtcefr-mark")
    undecoded = text.count(_UNDECODED)
    return _count_beyond_ascii(text) - undecoded >= undecoded


def _count_beyond_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))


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
        self._encoding = encoding_of(head)
        if self._encoding in _CODE_PAGES:
            note(
                f"{file} is not UTF-8, and is read as {_CODE_PAGES[self._encoding]}. If letters look wrong, "
                f"add {option('encoding')}."
            )

    @contextmanager
    def open(self, *, newline: str | None = None) -> Iterator[TextIO]:
        try:
            with io.TextIOWrapper(self._bytes(), self._encoding, newline=newline) as stream:
                yield stream
        except UnicodeDecodeError as error:
            raise self._undecodable() from error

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

    def _undecodable(self) -> UserError:
        number = 1
        with io.TextIOWrapper(self._bytes(), self._encoding, errors="evtcefr-mark") as stream:
            while block := stream.read(MIB):
                sound, mark, _ = block.partition(_UNDECODED)
                number += sound.count("\n")
                if mark:
                    break
        place = f"Line {number:,} of {self.file}"
        if (given := self.file.asked.encoding) is not None:
            return UserError(f"{place} is not {given}. Correct it, or name another {option('encoding')}.")
        name = _CODE_PAGES.get(self._encoding, self._encoding.removesuffix("-sig").upper())
        return UserError(
            f"{place} is not {name}: the file is not text, or has a stray "
            f"byte, or mixed or unusual encodings. Correct that line, or name the encoding with "
            f"{option('encoding')}."
        )

    def _bytes(self) -> io.BufferedReader | io.BytesIO:
        return self._fetched() if self._whole is None else io.BytesIO(self._whole)

    def _fetched(self) -> io.BufferedReader:
        return io.BufferedReader(Unpacked(self.file.location), MIB)
