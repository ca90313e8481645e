"""Run a job's workers on Ray Train, and pass on what they report."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import ray
from ray.actor import ActorHandle
from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.torch import TorchTrainer
from ray.util.queue import Queue
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from evtcefr.cluster.failures import cause_of
from evtcefr.cluster.ray_internals import controller_sent_to, end_training
from evtcefr.errors import EvtCefrError, RunError
from evtcefr.front_end import option
from evtcefr.training.events import Event, Finished
from evtcefr.training.job import FeatureJob, Job
from evtcefr.training.launch.process_group import PrivateTorchConfig, join_group_of_one
from evtcefr.training.launch.sizing import ThisProcess

log = logging.getLogger(__name__)

MAX_RESTARTS = 3


def run_workers(job: Job | FeatureJob, config: ScalingConfig, listen: Callable[[Event], None]) -> Finished:
    """`listen` is called in the caller's own thread, which is where MLflow, for one, keeps its active run."""
    finished: list[Finished] = []

    def relay(event: Event) -> None:
        if isinstance(event, EvtCefrError):
            raise event
        if isinstance(event, Finished):
            finished.append(event)
        listen(event)

    if isinstance(config, ThisProcess):
        _run_here(job, relay)
    else:
        _run_on_ray_train(job, config, relay)
    return finished[-1]


def _run_here(job: Job | FeatureJob, listen: Callable[[Event], None]) -> None:
    from evtcefr.training.launch.worker import work

    join_group_of_one()
    work(job, listen)


def _run_on_ray_train(job: Job | FeatureJob, config: ScalingConfig, listen: Callable[[Event], None]) -> None:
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
            callbacks=[controller_sent_to(mailbox.put)],
        ),
    )
    failures: list[Exception] = []

    def fit() -> None:
        try:
            trainer.fit()
        except Exception as error:
            failures.append(error)
        with suppress(ray.exceptions.RayError):
            mailbox.put(None)

    # Outside the main thread, Ray Train also leaves Ctrl-C alone, on which it would exit with status 0.
    fitting = threading.Thread(target=fit, daemon=True)
    fitting.start()
    controller = None
    try:
        while (message := mailbox.get()) is not None:
            if isinstance(message, ActorHandle):
                controller = message
            else:
                listen(message)
        if failures:
            raise failures[0]
    except (TrainingFailedError, ray.exceptions.RayError) as error:
        log.debug("Ray Train failed.", exc_info=True)
        raise _failure(error) from None
    finally:
        if controller is not None:
            end_training(controller)
        ray.kill(mailbox.actor)
        fitting.join()


def _work(config: dict[str, Any]) -> None:
    from evtcefr.training.launch.worker import work

    try:
        work(config["job"], config["mailbox"].put)
    except EvtCefrError as error:
        config["mailbox"].put(error)


def _failure(error: Exception) -> RunError:
    causes = list(getattr(error, "worker_failures", {}).values()) or [error]
    return RunError(
        f"Training failed, and Ray gave up restarting it: {cause_of(causes[0])}\nThe run's ray.log has the "
        f"details. Once the cause is gone, repeat the command with {option('resume', True)}."
    )
