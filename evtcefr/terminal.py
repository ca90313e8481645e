"""What a person sees: results on standard output; notes, warnings and progress on standard error.

Library code speaks through ``logging.getLogger(__name__)`` and `ProgressBar`. Both stay silent, warnings
aside, until the ``evtcefr`` logger is set to INFO, as the command line does.
"""

import html
import logging
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from itertools import islice
from typing import Self

from rich import box, progress
from rich.console import Console
from rich.table import Table

log = logging.getLogger("evtcefr")

# Markup is off: a user's "[bold]" or ":smile:" is text.
stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_SECONDS_BETWEEN_LINES = 15
ROWS_IN_A_NOTEBOOK = 30


def printable(text: str) -> str:
    """`text` without the control characters through which it could command a terminal."""
    return _CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", text)


def shortened(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[: characters - 1]}…"


def say(text: str = "") -> None:
    """Print a result, unwrapped, so that paths and commands can be copied."""
    stdout.print(printable(text), soft_wrap=True)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], *, left: Sequence[int] = (0,)) -> Table:
    """A table in the house style. Columns align right, except those numbered in `left`."""
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(header):
        drawn.add_column(printable(name), justify="left" if index in left else "right", overflow="fold")
    for row in rows:
        drawn.add_row(*map(printable, row))
    return drawn


def html_table(header: Sequence[str], rows: Iterable[Iterable[object]], total: int) -> str:
    """The first rows of a table, for a notebook."""

    def line(tag: str, cells: Iterable[object]) -> str:
        shown = (html.escape(shortened("" if each is None else str(each), 200)) for each in cells)
        return "<tr>" + "".join(f'<{tag} style="text-align: left">{each}</{tag}>' for each in shown) + "</tr>"

    body = "".join(line("td", row) for row in islice(rows, ROWS_IN_A_NOTEBOOK))
    more = f"<p>… and {total - ROWS_IN_A_NOTEBOOK:,} more.</p>" * (total > ROWS_IN_A_NOTEBOOK)
    # The classes keep MathJax from reading a user's dollar signs as formulas.
    return (
        '<table class="tex2jax_ignore '
        f'mathjax_ignore"><thead>{line("th", header)}</thead><tbody>{body}</tbody></table>{more}'
    )


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warning = record.levelno >= logging.WARNING
        text = printable(("Warning: " if warning else "") + record.getMessage())
        stderr.print(text, style="yellow" if warning else None, soft_wrap=True)


def show_notes() -> None:
    """Send evtcefr's notes, warnings and progress to standard error."""
    log.handlers = [_StderrHandler()]
    log.setLevel(logging.INFO)
    log.propagate = False


@contextmanager
def only_notes_of(speaker: logging.Logger, *, unless: bool = False) -> Iterator[None]:
    """Hide all other notes, warnings and progress, for a command that runs several others."""
    levels = {each: each.level for each in (log, speaker)}
    if not unless:
        speaker.setLevel(speaker.getEffectiveLevel())
        log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        for each, level in levels.items():
            each.setLevel(level)


class ProgressBar:
    """Count, rate and time left: a bar on a terminal, and an occasional plain line in a job's log."""

    def __init__(self, title: str, *, unit: str, total: int | None, done: int = 0) -> None:
        self._title, self._unit, self._total = title, unit, total
        self._done = self._done_at_start = done
        self._started = self._last_line = time.monotonic()
        self._live = stderr.is_terminal and log.isEnabledFor(logging.INFO)
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=20),
            progress.TextColumn("{task.fields[status]}", markup=False),
            console=stderr,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task(title, total=total, completed=done, status="starting")

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bar.stop()

    def restart(self, done: int) -> None:
        """Measure the rate from now and from `done`, leaving out start-up and earlier work."""
        self._done = self._done_at_start = done
        self._started = time.monotonic()

    def advance(self, count: int, detail: str = "") -> None:
        self._done += count
        now = time.monotonic()
        rate = (self._done - self._done_at_start) / max(now - self._started, 1e-9)
        of_total = "" if self._total is None else f" of {self._total:,}"
        parts = [f"{self._done:,}{of_total} {self._unit}", f"{rate:,.{2 if rate < 10 else 0}f}/s"]
        if self._total is not None and rate > 0:
            parts.append(f"{timedelta(seconds=round((self._total - self._done) / rate))} left")
        self.show(", ".join(filter(None, [*parts, detail])))

    def show(self, status: str) -> None:
        self._bar.update(self._task, completed=self._done, status=status)
        if not self._live and (now := time.monotonic()) - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            log.info("%s: %s", self._title, status)
