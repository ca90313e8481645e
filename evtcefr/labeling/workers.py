"""Work on files that needs no model, done by Ray tasks, so that no data passes through the driver."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from evtcefr.cluster import Cluster
from evtcefr.cluster.failures import cause_of
from evtcefr.errors import EvtCefrError, RunError, UserError
from evtcefr.front_end import FrontEnd, current_front_end, speaking_to
from evtcefr.notes import Notes, note, taking_notes, warn
from evtcefr.storage.stamps import Stamped
from evtcefr.tables.limits import MIB
from evtcefr.tables.opening import for_each
from evtcefr.terminal import ProgressBar

T = TypeVar("T")

RETRIES = 20
"""Enough for a run on spot instances, yet work that kills every worker does not do so for ever."""
GO_ON = "The finished parts are kept, and the same command goes on from them."
TASK_BYTES = 64 * MIB

_LIGHT_BYTES = 2 * MIB  # read from a disk in less time than a worker takes to start
_BYTES_TO_OPEN_A_FILE = 16 << 10
_TASKS_A_CPU = 4


@dataclass(frozen=True)
class Job(Generic[T]):
    call: Callable[[], T]
    file: Stamped
    """One that it uses. If a worker's disk lacks that, the driver does the job."""
    size: int | None
    """About how many bytes it reads."""

    @property
    def cost(self) -> int:
        return (self.size or 0) + _BYTES_TO_OPEN_A_FILE


class Workers:
    def __init__(self, join: Callable[[], Cluster]) -> None:
        """`join` starts or joins Ray. It is called when that is first needed, which may be never."""
        self._join = join
        self.were_needed = False

    @cached_property
    def cluster(self) -> Cluster:
        self.were_needed = True
        return self._join()

    def run(self, title: str, jobs: Sequence[Job[T]]) -> list[T]:
        """The result of each job, in order. Their notes and errors are the caller's own."""
        if all(job.file.location.is_local for job in jobs) and sum(job.cost for job in jobs) <= _LIGHT_BYTES:
            return _do(jobs)
        cpus = self.cluster.holds_now(cpus=1) or self.cluster.cpus or 1
        return _on_ray(title, list(_in_batches(jobs, _TASKS_A_CPU * cpus)))


def _in_batches(jobs: Sequence[Job[T]], wanted: int) -> Iterator[list[Job[T]]]:
    most = min(sum(job.cost for job in jobs) / wanted, TASK_BYTES)
    batch: list[Job[T]] = []
    cost = 0
    for job in jobs:
        if batch and cost + job.cost > most:
            yield batch
            batch = []
            cost = 0
        batch.append(job)
        cost += job.cost
    yield batch


def _on_ray(title: str, batches: list[list[Job[T]]]) -> list[T]:
    """No more tasks at once than there are CPUs, since waiting ones would make a cluster add GPU nodes."""
    import ray
    from ray.exceptions import RayError

    task: Any = ray.remote(num_cpus=1, max_retries=RETRIES)(_on_a_worker)
    waiting = deque(enumerate(batches))
    running: dict[Any, int] = {}
    done: dict[int, tuple[list[T], Notes]] = {}
    try:
        with ProgressBar(title, unit="tasks", total=len(batches)) as bar:
            while waiting or running:
                cpus = max(int(ray.cluster_resources().get("CPU", 0)), 1)
                while waiting and len(running) < cpus:
                    index, batch = waiting.popleft()
                    running[task.remote(batch, current_front_end())] = index
                (ready,), _ = ray.wait(list(running))
                index = running.pop(ready)
                found, notes = ray.get(ready)
                if isinstance(found, EvtCefrError):
                    raise found
                done[index] = _do(batches[index]) if found is None else found, notes
                bar.advance(1)
    except RayError as error:
        raise RunError(f"{title} failed: {cause_of(error)}\n{GO_ON}") from error
    finally:
        for each in running:
            ray.cancel(each)

    results: list[T] = []
    for index in range(len(batches)):
        found, notes = done[index]
        results += found
        for guess in notes.guesses:
            note(guess)
        for warning in notes.warnings:
            warn(warning)
    return results


def _on_a_worker(jobs: list[Job[T]], front_end: FrontEnd) -> tuple[list[T] | EvtCefrError | None, Notes]:
    """A fault that we can explain is returned, since Ray would bury it in its own tracebacks."""
    with speaking_to(front_end), taking_notes() as notes:
        if jobs[0].file.location.is_local and not jobs[0].file.is_unchanged():
            return None, notes
        try:
            return _do(jobs), notes
        except EvtCefrError as error:
            return error, notes
        except OSError as error:
            return UserError(f"A worker cannot use the storage: {error}. {GO_ON}"), notes


def _do(jobs: Sequence[Job[T]]) -> list[T]:
    return list(for_each(lambda job: job.call(), jobs))
