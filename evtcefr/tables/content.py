"""What a column holds, judged from its first cells: sentences, codes, or the same few values."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median
from typing import Any, Self

_CHARACTERS_READ = 4000
_PROSE_WORDS = 3
_CODE = re.compile(
    r"(?:[^\W\d]{1,12}[ .:#-]{0,2})?\d[\w.:/-]{0,24}(?: ?\(?[rR]\)?)?|\w{1,24}_\w{0,24}|[A-Z]{1,8}"
)


def words_in(cell: Any) -> int:
    """Numbers do not count, so a date is no sentence."""
    words = cell[:_CHARACTERS_READ].split() if isinstance(cell, str) else ()
    return sum(any(map(str.isalpha, word)) for word in words)


def is_code(cell: Any) -> bool:
    """Whether a cell is a number, or is like INT1, mot_3 or Item 12."""
    return not isinstance(cell, str) or _CODE.fullmatch(cell.strip()) is not None


@dataclass(frozen=True)
class Content:
    filled: int
    distinct: int
    words: float
    """In the median cell that is not empty."""
    codes: int

    @classmethod
    def of(cls, cells: Iterable[Any]) -> Self:
        filled = [cell for cell in cells if cell is not None and (not isinstance(cell, str) or cell.strip())]
        words = median(map(words_in, filled)) if filled else 0
        return cls(len(filled), len(set(filled)), words, sum(map(is_code, filled)))

    @property
    def is_prose(self) -> bool:
        return self.words >= _PROSE_WORDS

    @property
    def is_codes(self) -> bool:
        return self.codes > 0.7 * self.filled

    @property
    def is_repeated(self) -> bool:
        """Like a prompt that many students answered, or the choices of a rating scale."""
        return 0 < 2 * self.distinct <= self.filled

    @property
    def is_varied_prose(self) -> bool:
        return self.is_prose and not self.is_repeated
