"""Remove a folder once every process that holds this one's input has ended, however it ended.

It is run by its path, so that it imports nothing of evtcefr: ``python -I sweeper.py FOLDER``.
"""

import os
import shutil
import signal
import sys

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # A forced stop kills all of the server's descendants, and an orphan is none of them.
    if not hasattr(os, "fork") or os.fork() == 0:
        while sys.stdin.buffer.read(1 << 16):
            pass
        shutil.rmtree(sys.argv[1], ignore_errors=True)
