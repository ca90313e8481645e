"""The exceptions that evtcefr raises on purpose."""


class EvtCefrError(Exception):
    """Its message is complete in itself: the command line prints it without a traceback."""

    exit_status = 1


class UserError(EvtCefrError):
    """A mistake in the input or the settings. The message names the cause and the remedy."""

    exit_status = 2


class RunError(EvtCefrError):
    """Work that was asked for correctly and failed, such as a loss that stopped being finite."""
