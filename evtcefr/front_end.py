"""How a message names an option: as its reader would write it, in Python, a terminal or the web page."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

# A flag is its keyword with hyphens, but for those that are given once for each value.
_FLAGS = {"settings": "set", "rater_columns": "rater-column", "keep_columns": "keep-column"}


@dataclass(frozen=True)
class FrontEnd:
    has_flags: bool = False
    titles: Mapping[str, str] = field(default_factory=dict)
    """What a form calls its fields."""
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    """By an option's usual name, the one that does its job for the input that is being read."""

    def spelling(self, name: str, value: object = None) -> str:
        name = self.stand_ins.get(name, name)
        if name in self.titles:
            title = f"“{self.titles[name]}”"
            return title if value is None or value is True else f"{title} set to {value}"
        if not self.has_flags:
            return f"`{name}`" if value is None else f"`{name}={value!r}`"
        flag = "--" + _FLAGS.get(name, name.replace("_", "-"))
        if value is None or value is True:
            return flag
        if isinstance(value, Mapping):
            return " ".join(f"{flag} {key}={_as_argument(each)}" for key, each in value.items())
        return f"{flag} {_as_argument(value)}"


PYTHON = FrontEnd()
COMMAND_LINE = FrontEnd(has_flags=True)
_current = ContextVar("front_end", default=PYTHON)


def option(name: str, value: object = None) -> str:
    """The option with this keyword, and with its `value` if given: "--header-row 0" or "`header_row=0`"."""
    return _current.get().spelling(name, value)


def setting(key: str, value: object) -> str:
    """One of a recipe's, such as "--set epochs=3"."""
    return option("settings", {key: value})


def either(name: str, values: Iterable[object]) -> str:
    """Such as "--task evt or --task cefr"."""
    return " or ".join(option(name, value) for value in values)


def current_front_end() -> FrontEnd:
    """To hand to a Ray worker, whose errors reach the same reader."""
    return _current.get()


@contextmanager
def speaking_to(front_end: FrontEnd) -> Iterator[None]:
    token = _current.set(front_end)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def standing_in(**names: str) -> Iterator[None]:
    """For a command's second input, whose options have other names than the first one's."""
    with speaking_to(replace(_current.get(), stand_ins=names)):
        yield


def _as_argument(value: object) -> str:
    """A name from a user's file must be safe to paste into a shell."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return shlex.quote(text)
