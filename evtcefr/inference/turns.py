"""Threads take turns on a model's device, a batch at a time.

While one thread's batches run, the others tokenise and write. A call keeps the device until it is done, so
that the threads do not all finish together and leave it idle. But before each of its batches it lets one much
shorter call through, so a sentence waits behind an essay for one batch at most.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from evtcefr.encoders.transfers import Download

Step = Callable[[], Download]


@dataclass(eq=False)
class _Call:
    steps: Sequence[Step]
    results: list[Download] = field(default_factory=list)
    error: BaseException | None = None
    is_done: bool = False


class Turns:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[_Call] = []
        self._is_busy = False

    def __reduce__(self) -> tuple[type["Turns"], tuple[()]]:
        return Turns, ()  # a copy of a Predictor has a device's turns to itself

    def run(self, steps: Sequence[Step]) -> list[Download]:
        """Each step's result. The steps may be run by the thread that has the device."""
        call = _Call(steps)
        if self._wait_for_turn(call):
            try:
                self._work(call)
            finally:
                with self._changed:
                    self._is_busy = False
                    self._changed.notify_all()
        try:
            if call.error is not None:
                raise call.error
            return call.results
        finally:
            # The error's traceback leads back to the call. That circle would keep the failed batch in memory.
            call.error = None

    def _wait_for_turn(self, call: _Call) -> bool:
        """False if another thread has done the work meanwhile."""
        with self._changed:
            self._waiting.append(call)
            try:
                self._changed.wait_for(
                    lambda: call.is_done or (not self._is_busy and self._waiting[:1] == [call])
                )
                self._is_busy |= not call.is_done
                return not call.is_done
            finally:
                if call in self._waiting:
                    self._waiting.remove(call)
                self._changed.notify_all()

    def _work(self, call: _Call) -> None:
        try:
            for done, step in enumerate(call.steps):
                is_long = len(call.steps) > 1
                if is_long and (shorter := self._take_shorter(max(1, (len(call.steps) - done) // 4))):
                    self._work(shorter)
                call.results.append(step())
        except BaseException as error:  # each caller raises its own
            call.error = error
        with self._changed:
            call.is_done = True
            self._changed.notify_all()

    def _take_shorter(self, most_steps: int) -> _Call | None:
        with self._changed:
            shortest = min(self._waiting, key=lambda call: len(call.steps), default=None)
            if shortest is None or len(shortest.steps) > most_steps:
                return None
            self._waiting.remove(shortest)
            return shortest
