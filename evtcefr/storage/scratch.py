"""A temporary folder, whose filling up is not blamed on the output."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evtcefr.errors import UserError


@contextmanager
def scratch_folder(*failures: type[Exception]) -> Iterator[Path]:
    """`failures` are what a library raises, besides OSError, when it cannot write there."""
    caught: tuple[type[Exception], ...] = (OSError, *failures)
    try:
        with tempfile.TemporaryDirectory(prefix="evtcefr-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    except caught as error:
        raise UserError(
            f"Cannot write in the temporary folder {tempfile.tempdir or ''}: {error}. Make room there, or "
            "name another in the environment variable TMPDIR."
        ) from error
