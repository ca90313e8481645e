"""As any actor pool starts, Ray's C++ core prints a false alarm straight to the terminal.

See github.com/ray-project/ray/issues/53727. No setting that a driver can change turns it off.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr

_hiding = threading.Lock()


@contextmanager
def native_messages_hidden() -> Iterator[None]:
    """Python's own messages still get through, and the core keeps its own in Ray's log folder."""
    with ExitStack() as stack:
        if _hiding.acquire(blocking=False):  # a second thread would restore the wrong stream
            stack.callback(_hiding.release)
            terminal = stack.enter_context(open(os.dup(2), "w", buffering=1, errors="replace"))
            stack.callback(os.dup2, terminal.fileno(), 2)
            os.dup2(stack.enter_context(open(os.devnull, "w")).fileno(), 2)
            if sys.stderr is sys.__stderr__:
                stack.enter_context(redirect_stderr(terminal))
        yield
