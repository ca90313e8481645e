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
from evtcefr.front_end import option
from evtcefr.storage.locations import Location, json_bytes

log = logging.getLogger(__name__)

# Seconds between renewals, and until a mark expires. An object store bills each write, and may keep it.
LOCAL_TIMES, REMOTE_TIMES = (3.0, 30.0), (60.0, 150.0)
_TRIES = 5


@dataclass(frozen=True)
class Holder:
    host: str
    pid: int
    started: float
    """When the process began, since its id may be given to another."""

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
    """It can be sent to a Ray worker, which then checks it."""

    def __init__(self, out: Location, hidden: Location) -> None:
        self._out, self._prefix = out, f"{hidden.name}.claim-"
        self._mark = self._new_mark(hidden.parent)
        self._holder = Holder(_host(), os.getpid(), psutil.Process().create_time())
        self._renewal_s, self._expiry_s = LOCAL_TIMES if out.is_local else REMOTE_TIMES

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
                f"Another command took over {self._out}, or it was deleted, or a worker does not share that "
                f"folder. Choose another {option('out')}."
            )

    def _take(self) -> None:
        for attempt in range(_TRIES):
            # A new name each time, since a rival may be about to remove the last one as expired.
            self._mark = self._new_mark(self._mark.parent)
            self._write()
            rivals = self._rivals()
            if not rivals:
                return
            now = self._mark.info().mtime_ns
            self._mark.remove()
            # A rival may be starting too. Each steps back for a random while, and one then comes first.
            time.sleep(random.SystemRandom().uniform(0.05, 0.4))
            for mark, holder in rivals.items():
                if attempt == _TRIES - 1 or self._is_kept(mark, holder, now):
                    raise UserError(
                        f"Another evtcefr command is writing to {self._out} (process {holder.pid} on "
                        f"{holder.host.partition(' ')[0]}). Wait for it, stop it, or choose another "
                        f"{option('out')}."
                    )

    def _new_mark(self, folder: Location) -> Location:
        return folder / f"{self._prefix}{uuid.uuid4().hex[:12]}"

    def _rivals(self) -> dict[Location, Holder]:
        found = {}
        for mark in self._mark.parent.children():
            if mark.name.startswith(self._prefix) and mark != self._mark:
                try:
                    found[mark] = Holder(**json.loads(mark.read_bytes()))
                except FileNotFoundError:
                    continue
                except (ValueError, TypeError):  # as after a power cut
                    found[mark] = Holder("another machine", 0, 0)
        return found

    def _is_kept(self, mark: Location, holder: Holder, now: int) -> bool:
        """Whether a running command keeps `mark`. That of a killed one is removed."""
        if (is_running := holder.is_running()) is None:
            is_running = self._is_renewed(mark, now)
        if not is_running:
            mark.remove()
        return is_running and mark.exists()

    def _is_renewed(self, mark: Location, now: int) -> bool:
        """Both times are the storage's own, so the machines' clocks need not agree."""
        if (first := mark.info().mtime_ns) is None:
            return False
        left = min(self._expiry_s, self._expiry_s - (now - first) / 1e9)
        if left > 0:
            log.info("Waiting up to %d seconds to see whether a command still uses %s.", left, self._out)
        deadline = time.monotonic() + left
        while (renewed := mark.info().mtime_ns) == first and time.monotonic() < deadline:
            time.sleep(self._renewal_s / 10)
        return renewed not in (first, None)

    def _write(self) -> None:
        """In place, since a draft would triple the writes. Whoever reads half a mark waits for the next."""
        with self._mark.writing() as stream:
            stream.write(json_bytes(asdict(self._holder)))

    def _renew_until(self, released: threading.Event) -> None:
        while not released.wait(self._renewal_s):
            with suppress(OSError):  # the next renewal may get through
                if not self._mark.exists():
                    return
                self._write()


def _host() -> str:
    """Containers may share a name and not their process ids."""
    with suppress(OSError):
        return f"{socket.gethostname()} {os.readlink('/proc/self/ns/pid')}"
    return socket.gethostname()
