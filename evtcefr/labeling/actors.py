"""The Ray Data actor pool. Only unit numbers pass through Ray: an actor reads, labels and writes its unit."""

import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass
from itertools import chain
from typing import Any

import ray
import ray.data
from ray.exceptions import RayError

from evtcefr.errors import EvtCefrError, RunError, UserError
from evtcefr.inference.columns import label_batch
from evtcefr.inference.precision import resolve_precision
from evtcefr.labeling.corpus import Corpus
from evtcefr.labeling.folder import OutputFolder
from evtcefr.labeling.pool import Pool
from evtcefr.labeling.shards import Shard, ShardReader
from evtcefr.tasks.model_info import describe_model

# Enough for a run on spot instances, yet a unit that kills every actor does not do so for ever.
_RETRIES = 20


@dataclass(frozen=True)
class Work:
    """All that an actor needs to know."""

    run: str
    corpus: Corpus
    shards: Sequence[Shard]
    units: Sequence[range]
    folder: OutputFolder
    model: str
    model_fingerprint: str
    precision: str


class Labeler:
    """An actor. A fault that we can explain is returned, since Ray would bury it in its own tracebacks."""

    def __init__(self, work: Work, pool: Pool) -> None:
        threads = max(1, int(pool.cpus))
        os.environ["RAYON_NUM_THREADS"] = str(threads)  # the tokenizer's
        import torch

        from evtcefr.inference.predictor import Predictor

        torch.set_num_threads(threads)
        self._work, self._reader = work, ShardReader(work.corpus, work.shards)
        self._fault: EvtCefrError | None = None
        try:
            info = describe_model(work.model)
            if info.fingerprint != work.model_fingerprint:
                raise UserError(f"A worker finds another model at {work.model} than the run began with.")
            self._predictor = Predictor(info, precision=work.precision, device=_device(pool))
        except EvtCefrError as error:
            self._fault = error

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[Any]]:
        (unit,) = batch["unit"].tolist()
        fault = self._fault or self._label(unit)
        return {"unit": [unit], "fault": [str(fault or "")], "users_fault": [isinstance(fault, UserError)]}

    def _label(self, unit: int) -> EvtCefrError | None:
        work = self._work
        part = work.folder.part(work.run, unit)
        try:
            if not part.exists():
                table = self._reader.read(work.units[unit])
                work.folder.write_part(
                    work.run, unit, label_batch(self._predictor, table, work.corpus.settings)
                )
        except (EvtCefrError, OSError) as error:
            # The same command, running twice, may have finished and cleared away the staged input.
            if not part.exists():
                return error if isinstance(error, EvtCefrError) else RunError(f"Cannot write {part}: {error}")
        return None


def workers_precision(pool: Pool) -> str:
    """What ``auto`` means where the actors run, which the driver's own hardware does not tell."""
    ask = ray.remote(num_cpus=pool.cpus, num_gpus=pool.gpus, max_calls=1)(resolve_precision)
    return ray.get(ask.remote("auto", _device(pool)))


def run_pool(work: Work, pool: Pool, units: Sequence[int]) -> Iterator[int]:
    """Label `units`, and give each one's number when its part is written."""
    batches = _dataset(work, pool, units).iter_batches(
        batch_size=None, batch_format="pyarrow", prefetch_batches=0
    )
    outcomes = (outcome for batch in batches for outcome in batch.to_pylist())
    try:
        with _native_messages_hidden():
            first = next(outcomes)
        for outcome in chain([first], outcomes):
            if outcome["fault"]:
                raise (UserError if outcome["users_fault"] else RunError)(outcome["fault"])
            yield outcome["unit"]
    except RayError as error:
        raise RunError(
            f"Labeling failed: {str(error).strip().splitlines()[-1]}\nThe finished parts are kept, and the "
            f"same command goes on from them. Ray's log is {work.folder.log_file}."
        ) from error
    finally:
        outcomes.close()  # stops the pool


def _dataset(work: Work, pool: Pool, units: Sequence[int]) -> ray.data.Dataset:
    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.execution_no_progress_timeout_s = -1  # a cluster may be slow to grow, and a CPU slow to label
    with ray.data.DataContext.current(context), warnings.catch_warnings():
        # Ray Data would try for ever, and has no newer way to set a limit.
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
        numbers = ray.data.from_items([{"unit": unit} for unit in units], override_num_blocks=len(units))
        return numbers.map_batches(
            Labeler,
            fn_constructor_args=(work, pool),
            batch_size=1,
            compute=ray.data.ActorPoolStrategy(
                min_size=min(pool.min_actors, len(units)),
                max_size=min(pool.max_actors, len(units)),
                max_tasks_in_flight_per_actor=2,
            ),
            num_cpus=pool.cpus,
            num_gpus=pool.gpus,
            max_restarts=_RETRIES,
            max_task_retries=_RETRIES,
        )


@contextmanager
def _native_messages_hidden() -> Iterator[None]:
    """As any pool starts, Ray's C++ core prints a false alarm straight to the terminal (Ray issue 53727).

    Python's own messages still get through, and the core keeps its own in Ray's log folder.
    """
    with open(os.dup(2), "w", buffering=1, errors="replace") as terminal, open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            with redirect_stderr(terminal if sys.stderr is sys.__stderr__ else sys.stderr):
                yield
        finally:
            os.dup2(terminal.fileno(), 2)


def _device(pool: Pool) -> str:
    return "auto" if pool.gpus else "cpu"
