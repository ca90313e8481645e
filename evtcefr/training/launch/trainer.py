"""Run a job's workers on Ray Train, and pass on what they report."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import Any

import ray
from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.torch import TorchTrainer
from ray.util.queue import Queue
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from evtcefr.cluster import Cluster
from evtcefr.cluster.ray_internals import stopper_of
from evtcefr.errors import EvtCefrError, RunError
from evtcefr.front_end import option
from evtcefr.training.events import Event, Finished
from evtcefr.training.job import FeatureJob, Job
from evtcefr.training.launch.process_group import PrivateTorchConfig

log = logging.getLogger(__name__)

MAX_RESTARTS = 3
_CPUS_FOR_A_GPU = 4
# With fewer tokens in a step, a GPU spends longer on exchanging gradients than on computing them.
_TOKENS_FOR_A_GPU = 2048


def scaling(
    cluster: Cluster, workers: int | None, *, use_gpus: bool, step_tokens: float = inf
) -> ScalingConfig:
    """By default as many GPUs as a step of `step_tokens` keeps busy, else one worker.

    Ray gives each worker as many threads as it has CPUs.
    """
    gpus = int(use_gpus)
    workers = workers or max(1, int(min(gpus * cluster.gpus, step_tokens / _TOKENS_FOR_A_GPU)))
    most = _CPUS_FOR_A_GPU if use_gpus else int(max(node.cpus for node in cluster.at_most))
    cpus = next((cpus for cpus in range(most, 1, -1) if cluster.holds(cpus=cpus, gpus=gpus) >= workers), 1)
    cluster.require(workers, cpus=cpus, gpus=gpus)
    return ScalingConfig(
        num_workers=workers, use_gpu=use_gpus, resources_per_worker={"CPU": cpus, "GPU": gpus}
    )


def run_workers(job: Job | FeatureJob, config: ScalingConfig, listen: Callable[[Event], None]) -> Finished:
    """Lost workers are started again and go on from the last checkpoint. Our own errors are not retried."""
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    mailbox: Any = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": here})
    trainer = TorchTrainer(
        _work,
        train_loop_config={"job": job, "mailbox": mailbox},
        torch_config=PrivateTorchConfig(),
        scaling_config=config,
        run_config=RunConfig(
            name="ray",
            storage_path=job.run.work.path,
            storage_filesystem=job.run.work.fs,
            failure_config=FailureConfig(max_failures=MAX_RESTARTS),
        ),
    )
    stop = stopper_of(trainer)
    outcomes: list[Finished | Exception] = []

    def relay() -> None:
        try:
            while (event := mailbox.get()) is not None:
                if isinstance(event, EvtCefrError):
                    raise event
                if isinstance(event, Finished):
                    outcomes.append(event)
                listen(event)
        except Exception as error:
            outcomes.append(error)
            stop()

    relaying = threading.Thread(target=relay, daemon=True)
    relaying.start()
    try:
        trainer.fit()
    except (TrainingFailedError, ray.exceptions.RayError) as error:
        log.debug("Ray Train failed.", exc_info=True)
        outcomes.append(_failure(error))
    finally:
        stop()
        with suppress(ray.exceptions.RayError):
            mailbox.put(None)
        relaying.join()
        ray.kill(mailbox.actor)
    if isinstance(outcomes[0], Exception):
        raise outcomes[0]
    return outcomes[0]


def _work(config: dict[str, Any]) -> None:
    from evtcefr.training.launch.worker import work

    try:
        work(config["job"], config["mailbox"].put)
    except EvtCefrError as error:
        config["mailbox"].put(error)


def _failure(error: Exception) -> RunError:
    causes = list(getattr(error, "worker_failures", {}).values()) or [error]
    last_line = str(causes[0]).strip().splitlines()[-1]
    return RunError(
        f"Training failed, and Ray gave up restarting it: {last_line}\nThe run's ray.log has the details. "
        f"Once the cause is gone, repeat the command with {option('resume', True)}."
    )
