"""The Ray Data actor pool. Only unit numbers pass through Ray: an actor reads, labels and writes its unit."""

import logging
import os
import threading
import warnings
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import ray
import ray.data
from ray.exceptions import RayError

from evtcefr.cluster.failures import cause_of
from evtcefr.cluster.native_messages import native_messages_hidden
from evtcefr.errors import EvtCefrError, RunError, UserError
from evtcefr.front_end import FrontEnd, current_front_end, speaking_to
from evtcefr.inference.columns import label_batch
from evtcefr.inference.devices import ONLY_DECLARED, workers_device
from evtcefr.inference.int8_check import Int8Check
from evtcefr.inference.precision import resolve_precision
from evtcefr.labeling.corpus import Corpus
from evtcefr.labeling.folder import OutputFolder
from evtcefr.labeling.pool import Pool
from evtcefr.labeling.shards import Shard, ShardReader, check_unchanged
from evtcefr.labeling.workers import GO_ON, RETRIES
from evtcefr.model_store.model_info import ModelInfo, describe_model
from evtcefr.storage.manifests import Part
from evtcefr.terminal import ProgressBar

if TYPE_CHECKING:
    from evtcefr.inference.predictor import Predictor

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Work:
    """All that an actor needs to know."""

    run: str
    units: Sequence[Part]
    corpus: Corpus
    shards: Mapping[str, Shard]
    folder: OutputFolder
    model: str
    model_fingerprint: str
    precision: str
    front_end: FrontEnd = field(default_factory=current_front_end)


class Labeler:
    """An actor. A fault that we can explain is returned, since Ray would bury it in its own tracebacks."""

    def __init__(self, work: Work, pool: Pool) -> None:
        self._work, self._reader = work, ShardReader(work.corpus, work.shards)
        self._reported, self._pool = Int8Check(), pool
        self._reading, self._reporting = threading.Lock(), threading.Lock()  # its feeders share both
        self._fault: EvtCefrError | None = None
        try:
            with speaking_to(work.front_end):
                self._predictor = load_predictor(_check_access(work), work.precision, pool)
        except EvtCefrError as error:
            self._fault = error

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[Any]]:
        (unit,) = batch["unit"].tolist()
        with speaking_to(self._work.front_end):
            fault = self._fault or self._label(unit)
        with self._reporting:
            earlier, check = (
                self._reported,
                replace(self._reported if self._fault else self._predictor.int8_check),
            )
            self._reported = check
        outcome = {
            "unit": unit,
            "fault": str(fault or ""),
            "users_fault": isinstance(fault, UserError),
            "checked": check.checked - earlier.checked,
            "changed": check.changed - earlier.changed,
            "lacks_its_gpu": bool(self._pool.gpus)
            and not self._fault
            and self._predictor.device.type == "cpu",
        }
        return {name: [value] for name, value in outcome.items()}

    def _label(self, unit: int) -> EvtCefrError | None:
        work = self._work
        part = work.units[unit]
        file = work.folder.location / part.path
        try:
            if not file.exists():
                with self._reading:
                    table = self._reader.read(part.spans)
                work.folder.write_part(part.path, label_batch(self._predictor, table, work.corpus.settings))
        except EvtCefrError as error:
            return error
        except OSError as error:
            return RunError(f"Cannot write {file}: {error}. {GO_ON}")
        return None


def _check_access(work: Work) -> ModelInfo:
    """Try the output, the input and the model from this node, which may only just have joined."""
    ray_context = ray.get_runtime_context()
    actor = {
        "node": ray_context.get_node_id(),
        "address": ray.util.get_node_ip_address(),
        "gpus": ray_context.get_accelerator_ids().get("GPU", []),
    }
    try:
        work.folder.claim.check()
        work.folder.record_actor(work.run, actor)
        check_unchanged(next(iter(work.shards.values())).stored)
        return same_model(work.model, work.model_fingerprint)
    except OSError as error:
        raise UserError(
            f"The worker at {actor['address']} cannot use the storage: {error}. Give every node access to it."
        ) from error


def same_model(source: str, fingerprint: str) -> ModelInfo:
    """As this node finds it."""
    info = describe_model(source)
    if info.fingerprint != fingerprint:
        raise UserError(f"A worker finds another model at {source} than the run began with.")
    return info


def load_predictor(info: ModelInfo, precision: str, pool: Pool) -> "Predictor":
    threads = max(1, int(pool.cpus))
    os.environ["RAYON_NUM_THREADS"] = str(threads)  # the tokenizer's
    import torch

    from evtcefr.inference.predictor import Predictor

    torch.set_num_threads(threads)
    return Predictor(info, precision=precision, device=workers_device(pool.gpus))


def pool_options(pool: Pool) -> dict[str, Any]:
    """For ``map_batches``."""
    strategy = ray.data.ActorPoolStrategy(
        min_size=pool.min_actors,
        max_size=pool.max_actors,
        max_tasks_in_flight_per_actor=pool.feeders + 1,
        max_concurrent_calls_per_actor=pool.feeders,
        enable_true_multi_threading=True,
    )
    return {"compute": strategy, "num_cpus": pool.cpus, "num_gpus": pool.gpus}


def workers_precision(pool: Pool) -> str:
    """What ``auto`` means where the actors run, which the driver's own hardware does not tell."""
    ask: Any = ray.remote(num_cpus=pool.cpus, num_gpus=pool.gpus, max_calls=1)(_own_precision)
    if isinstance(found := ray.get(ask.remote(pool.gpus)), UserError):
        raise found
    return found


def _own_precision(gpus: float) -> str | UserError:
    try:
        return resolve_precision("auto", workers_device(gpus))
    except UserError as error:
        return error


def label_units(work: Work, pool: Pool, check: Int8Check, *, earlier_rows: int) -> None:
    """What the actors find when they check int8 is added to `check`."""
    rows = sum(unit.rows for unit in work.units)
    size = f"{pool.cpus:g} CPU" + (f" and {pool.gpus:g} GPU" if pool.gpus else "")
    among = "those that match among " if work.corpus.conditions else ""
    log.info(
        "Labeling %s%s rows in %d part(s), on up to %d × (%s).",
        among,
        f"{rows:,}",
        len(work.units),
        pool.max_actors,
        size,
    )
    with (
        ProgressBar("Labeling", unit="rows", total=earlier_rows + rows, done=earlier_rows) as bar,
        closing(_run_pool(work, pool, check)) as finished,
    ):
        # The rate is measured from each actor's first part on, which leaves out the loading of models.
        bar.restart(earlier_rows + sum(work.units[unit].rows for unit in islice(finished, pool.min_actors)))
        for unit in finished:
            bar.advance(work.units[unit].rows)


def _run_pool(work: Work, pool: Pool, check: Int8Check) -> Generator[int, None, None]:
    """Give each unit's number when its part is written."""
    batches: Any = _dataset(work, pool).iter_batches(
        batch_size=None, batch_format="pyarrow", prefetch_batches=0
    )
    outcomes = (outcome for batch in batches for outcome in batch.to_pylist())
    try:
        with native_messages_hidden():
            first = next(outcomes)
        if first["lacks_its_gpu"]:
            log.warning(ONLY_DECLARED)
        for outcome in chain([first], outcomes):
            if outcome["fault"]:
                raise (UserError if outcome["users_fault"] else RunError)(outcome["fault"])
            check.add(outcome["checked"], outcome["changed"])
            yield outcome["unit"]
    except RayError as error:
        raise RunError(
            f"Labeling failed: {cause_of(error)}\n{GO_ON} Ray's log is {work.folder.log_file}."
        ) from error
    finally:
        outcomes.close()  # stops the pool


def _dataset(work: Work, pool: Pool) -> ray.data.Dataset:
    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.execution_no_progress_timeout_s = -1  # a cluster may be slow to grow, and a CPU slow to label
    context.max_consecutive_actor_init_deaths = RETRIES  # a node can be lost while a model loads
    with ray.data.DataContext.current(context), warnings.catch_warnings():
        # Ray Data would try for ever, and has no newer way to set a limit.
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
        units = range(len(work.units))
        numbers = ray.data.from_items([{"unit": unit} for unit in units], override_num_blocks=len(units))
        return numbers.map_batches(
            Labeler,
            fn_constructor_args=(work, pool),
            batch_size=1,
            **pool_options(pool),
            max_restarts=RETRIES,
            max_task_retries=RETRIES,
        )
