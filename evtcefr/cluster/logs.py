"""Keep Ray's own messages, and what its workers print, off the terminal."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Protocol

from evtcefr.cluster.overrides import attribute_set
from evtcefr.cluster.ray_internals import workers_output_to


class LogFile(Protocol):
    """The part of a storage location that a log needs."""

    def exists(self) -> bool: ...
    def read_bytes(self) -> bytes: ...
    def write_bytes(self, content: bytes) -> None: ...


@contextmanager
def diverted_logs(destination: LogFile | None) -> Iterator[None]:
    """Add them to `destination` when the block ends. Ray also keeps each process's log in its own folder."""
    with ExitStack() as stack:
        stream = stack.enter_context(tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace"))

        def write_lines(process: object, lines: list[str]) -> None:
            if process == "autoscaler":  # its status, every five seconds
                return
            with suppress(ValueError):  # a last message after the file has closed
                stream.writelines(f"({process}) {line}\n" for line in lines)

        stack.enter_context(workers_output_to(write_lines))
        handler = logging.StreamHandler(stream)
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
        names = [name for name in logging.root.manager.loggerDict if name.split(".")[0] == "ray"]
        for logger in map(logging.getLogger, names):
            if logger.handlers:
                stack.enter_context(attribute_set(logger, "handlers", [handler]))
        try:
            yield
        finally:
            stream.seek(0)
            if destination is not None:
                with suppress(OSError):  # the storage may be why the work failed; that error matters more
                    earlier = destination.read_bytes() if destination.exists() else b""
                    destination.write_bytes(earlier + stream.read().encode())
