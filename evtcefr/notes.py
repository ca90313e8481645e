"""What a command guessed, and what it left out. The terminal, the report and the JSON all get it from here.

A file may be read several times in one command, and each thing is said once.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Notes:
    guesses: list[str] = field(default_factory=list)
    """How the input was understood."""
    warnings: list[str] = field(default_factory=list)
    """What a reader of the results must know, such as what they leave out."""


_current: ContextVar[Notes | None] = ContextVar("notes", default=None)


@contextmanager
def taking_notes() -> Iterator[Notes]:
    """Collect one command's notes. As a decorator, it does so anew for each call."""
    token = _current.set(notes := Notes())
    try:
        yield notes
    finally:
        _current.reset(token)


def notes_so_far() -> Notes:
    notes = _current.get() or Notes()
    return Notes(list(notes.guesses), list(notes.warnings))


def note(guess: str) -> None:
    _say(guess, logging.INFO, (_current.get() or Notes()).guesses)


def warn(warning: str) -> None:
    _say(warning, logging.WARNING, (_current.get() or Notes()).warnings)


def _say(message: str, level: int, said: list[str]) -> None:
    if message not in said:
        said.append(message)
        log.log(level, "%s", message)
