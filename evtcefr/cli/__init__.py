"""The command line. A command imports what it needs when it runs, so that ``--help`` is quick."""

import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

from evtcefr import terminal
from evtcefr.cli.adapt import adapt
from evtcefr.cli.align import align
from evtcefr.cli.audit import audit
from evtcefr.cli.calibrate import calibrate
from evtcefr.cli.codebook import codebook
from evtcefr.cli.coverage import coverage
from evtcefr.cli.evaluate import evaluate
from evtcefr.cli.export import export
from evtcefr.cli.items import items
from evtcefr.cli.label import label
from evtcefr.cli.models import models
from evtcefr.cli.once import OptionsOnce
from evtcefr.cli.options import spelt_out
from evtcefr.cli.predict import predict
from evtcefr.cli.progress import progress
from evtcefr.cli.quickstart import quickstart
from evtcefr.cli.rate import rate
from evtcefr.cli.screen import screen
from evtcefr.cli.serve import serve
from evtcefr.cli.similar import similar
from evtcefr.cli.train import train
from evtcefr.errors import EvtCefrError
from evtcefr.front_end import COMMAND_LINE, speaking_to
from evtcefr.versions import __version__

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (
    quickstart,
    models,
    predict,
    label,
    items,
    coverage,
    similar,
    screen,
    rate,
    progress,
    align,
    evaluate,
    adapt,
    calibrate,
    codebook,
    train,
    export,
    serve,
):
    app.command(cls=OptionsOnce)(spelt_out(command))
app.add_typer(audit, name="audit")


def _print_version(asked: bool) -> None:
    if asked:
        terminal.say(f"evtcefr {__version__}")
        raise typer.Exit


@app.callback()
def _evtcefr(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Tag questionnaire items with their Expectancy-Value Theory construct (EVT), and rate English writing
    from A1 to C2 (CEFR).
    """


def run() -> None:
    """The program. Its imports make a million objects that last, which Python need not check or free."""
    gc.set_threshold(100_000)
    try:
        main()
    finally:
        gc.freeze()


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Its status is 2 after a mistake, 1 after a failure, and 130 or 143 if it was stopped."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows, for one, has no κ
    terminal.show_notes()
    try:
        with _sigterm_as_ctrl_c(), speaking_to(COMMAND_LINE):
            # On Windows, Typer would expand a glob into several arguments, even one in quotes.
            app(arguments, prog_name="evtcefr", windows_expand_args=False)
    except EvtCefrError as error:
        terminal.stderr.print(terminal.printable(f"Error: {error}"), style="red", soft_wrap=True)
        sys.exit(error.exit_status)


@contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    """Schedulers stop a job with SIGTERM, and the command must then tidy up as it does after Ctrl-C."""
    received = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # a scheduler may send it twice, and the second must not cut the tidying short
            raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    earlier = signal.signal(signal.SIGTERM, interrupt) if is_main else None
    try:
        yield
    except (SystemExit, KeyboardInterrupt) as stop:
        if received and (isinstance(stop, KeyboardInterrupt) or stop.code):
            sys.exit(128 + signal.SIGTERM)
        raise
    finally:
        if earlier is not None:
            signal.signal(signal.SIGTERM, earlier)
