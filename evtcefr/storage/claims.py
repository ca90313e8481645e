"""A command's claim on its output, so that no two commands write there at once.

An object store has no locks. So a command leaves a mark and then looks for others' marks, and of two that
start together at least one sees the other. It renews its mark while it runs. The mark of a killed process
does not count: on the same machine that is seen at once, and on another when the mark is no longer renewed.
"""

import json
import logging
import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass

import psutil

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location

log = logging.getLogger(__name__)

RENEWAL_S, EXPIRY_S = 3.0, 30.0
_TRIES = 5


@dataclass(frozen=True)
class Holder:
    host: str
    pid: int
    started: float
    """When the process began, since its id may be given to another."""
    work: str | None
    """Commands that do the same work, with the same result, may share an output."""

    def is_running(self) -> bool | None:
        """None if this machine cannot tell."""
        if self.host != _host():
            return None
        try:
            process = psutil.Process(self.pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                return False
            return True if abs(process.create_time() - self.started) < 2 else None
        except psutil.NoSuchProcess:
            return False
        except psutil.AccessDenied:
            return None


class Claim:
    def __init__(self, out: Location, folder: Location, prefix: str, work: str | None) -> None:
        self._out, self._folder, self._prefix = out, folder, prefix
        self._mark = folder / f"{prefix}{uuid.uuid4().hex[:12]}"
        self._holder = Holder(_host(), os.getpid(), psutil.Process().create_time(), work)

    @contextmanager
    def held(self) -> Iterator[None]:
        released = threading.Event()
        renewing = threading.Thread(target=self._renew_until, args=(released,), daemon=True)
        try:
            self._take()
            renewing.start()
            yield
        finally:
            released.set()
            if renewing.is_alive():
                renewing.join()
            with suppress(OSError):
                self._mark.remove()

    def check(self) -> None:
        if not self._mark.exists():
            raise UserError(
                f"Another command took over {self._out} while this one stood still, or it was deleted. "
                "Choose another --out."
            )

    def _take(self) -> None:
        for _ in range(_TRIES):
            self._write()
            rival = next(filter(None, map(self._live_holder, self._other_marks())), None)
            if rival is None:
                return
            # It may be starting too. Each steps back for a random while, and one then comes first.
            self._mark.remove()
            time.sleep(random.SystemRandom().uniform(0.05, 0.4))
        assert rival is not None
        raise UserError(
            f"Another evtcefr command is writing to {self._out} (process {rival.pid} on "
            f"{rival.host.partition(' ')[0]}). Wait for it, stop it, or choose another --out."
        )

    def _other_marks(self) -> list[Location]:
        marks = (each for each in self._folder.children() if each.name.startswith(self._prefix))
        return [each for each in marks if each != self._mark and not each.name.endswith(".tmp")]

    def _live_holder(self, mark: Location) -> Holder | None:
        try:
            holder = Holder(**json.loads(mark.read_bytes()))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError):  # as after a power cut
            holder = Holder("another machine", 0, 0, None)
        if (is_running := holder.is_running()) is None and not self._shares_with(holder):
            is_running = self._is_renewed(mark)
        if is_running is False:
            mark.remove()
        return holder if is_running and not self._shares_with(holder) else None

    def _shares_with(self, holder: Holder) -> bool:
        return holder.work is not None and holder.work == self._holder.work

    def _is_renewed(self, mark: Location) -> bool:
        """Both times are the storage's own, so the machines' clocks need not agree."""
        first = mark.info().mtime_ns
        if first is None:
            return False
        for waited in range(round(EXPIRY_S / RENEWAL_S) + 2):
            if (renewed := mark.info().mtime_ns) != first:
                return renewed is not None
            if self._mark.info().mtime_ns - first > EXPIRY_S * 1e9:
                break
            if waited == 2:
                log.info(
                    "Waiting up to %d seconds to see whether a command still uses %s.", EXPIRY_S, self._out
                )
            time.sleep(RENEWAL_S)
            self._write()
        return False

    def _write(self) -> None:
        self._mark.write_json(asdict(self._holder))

    def _renew_until(self, released: threading.Event) -> None:
        while not released.wait(RENEWAL_S):
            with suppress(OSError):  # the next renewal may get through
                if not self._mark.exists():
                    return
                self._write()


def _host() -> str:
    """Containers may share a name and not their process ids."""
    with suppress(OSError):
        return f"{socket.gethostname()} {os.readlink('/proc/self/ns/pid')}"
    return socket.gethostname()
