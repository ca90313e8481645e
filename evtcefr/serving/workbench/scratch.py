"""Where an ingress keeps uploads while it works on them. None of them outlasts it."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from filelock import FileLock

_PREFIX, _JOB, _LOCK = "evtcefr-uploads-", "job-", "lock"


class Scratch:
    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
        self._lock = FileLock(self._folder / _LOCK, thread_local=False)
        self._lock.acquire()
        sweeper = subprocess.Popen(
            [sys.executable, "-I", Path(__file__).with_name("sweeper.py"), self._folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        if hasattr(os, "fork"):
            sweeper.wait()  # its child goes on
        assert sweeper.stdin is not None
        self.sink: IO[bytes] = sweeper.stdin
        """What is written here is discarded. The folder is removed when no process has this open."""

    def job_folder(self) -> tempfile.TemporaryDirectory[str]:
        self._folder.mkdir(mode=0o700, exist_ok=True)  # the system may have cleared it away while it was idle
        return tempfile.TemporaryDirectory(prefix=_JOB, dir=self._folder, ignore_cleanup_errors=True)


def remove_abandoned() -> None:
    """What was left when the sweeper too was killed, as by a power cut."""
    for job in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_JOB}*"):
        lock = job.parent / _LOCK
        with suppress(OSError):
            if lock.exists():
                with FileLock(lock, timeout=0):
                    shutil.rmtree(job.parent, ignore_errors=True)
