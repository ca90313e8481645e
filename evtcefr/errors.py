"""The exceptions that evtcefr raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager


class EvtCefrError(Exception):
    """The base of the errors that evtcefr raises. The command line prints its message, and no traceback."""

    exit_status = 1


class UserError(EvtCefrError):
    """A mistake in the input or the settings. The message names the cause and the remedy."""

    exit_status = 2


class RunError(EvtCefrError):
    """Work that was asked for correctly and failed, such as a loss that stopped being finite."""


@contextmanager
def writing_to(destination: object) -> Iterator[None]:
    """Turn a failure to write into a message that names the `destination`."""
    try:
        yield
    except OSError as error:
        raise UserError(
            f"Cannot write to {destination}: {error}. Check that there is room and permission, and that no "
            "other program has it open."
        ) from error
