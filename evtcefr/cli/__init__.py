"""The command line. A command imports what it needs when it runs, so that ``--help`` is quick."""

import io
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from evtcefr import terminal
from evtcefr.cli.adapt import adapt
from evtcefr.cli.align import align
from evtcefr.cli.audit import audit
from evtcefr.cli.calibrate import calibrate
from evtcefr.cli.coverage import coverage
from evtcefr.cli.evaluate import evaluate
from evtcefr.cli.label import label
from evtcefr.cli.models import models
from evtcefr.cli.options import spelt_out
from evtcefr.cli.predict import predict
from evtcefr.cli.progress import progress
from evtcefr.cli.quickstart import quickstart
from evtcefr.cli.serve import serve
from evtcefr.cli.train import train
from evtcefr.errors import EvtCefrError
from evtcefr.versions import __version__

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (
    quickstart,
    models,
    predict,
    label,
    evaluate,
    adapt,
    train,
    serve,
    coverage,
    progress,
    align,
    calibrate,
):
    app.command()(spelt_out(command))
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


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: with 2 after a user's mistake, 1 after a failure, 130 after Ctrl-C."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows, for one, has no κ
    terminal.show_notes()
    try:
        app(arguments, prog_name="evtcefr")
    except EvtCefrError as error:
        terminal.stderr.print(terminal.printable(f"Error: {error}"), style="red", soft_wrap=True)
        sys.exit(error.exit_status)
