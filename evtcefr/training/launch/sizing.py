"""How many workers train, and what each one takes of the cluster."""

from math import inf

from ray.train import ScalingConfig

from evtcefr.cluster import Cluster
from evtcefr.cluster.capacity import Node
from evtcefr.errors import UserError
from evtcefr.front_end import option

_CPUS_FOR_A_GPU = 4
# With fewer tokens in a step, a GPU spends longer on exchanging gradients than on computing them.
_TOKENS_FOR_A_GPU = 2048


class ThisProcess(ScalingConfig):
    """A Ray Tune trial, or any other task or actor, is itself the one worker, on what is reserved for it."""


def scaling(
    cluster: Cluster, workers: int | None, *, use_gpus: bool, step_tokens: float = inf
) -> ScalingConfig:
    """By default as many free GPUs as a step of `step_tokens` keeps busy, else one worker.

    Workers are sized from what other work leaves, since a server, for one, never gives its share back.
    Ray gives each worker as many threads as it has CPUs.
    """
    gpus = int(use_gpus)
    cluster.require(workers or 1, cpus=1, gpus=gpus)
    if cluster.own is not None:
        return _in_trial(cluster, cluster.own, workers or 1, gpus)
    cluster = cluster.with_room_for(workers or 1, cpus=1, gpus=gpus)
    if workers is None and use_gpus:
        workers = int(min(cluster.unused().holds(cpus=1, gpus=1), step_tokens / _TOKENS_FOR_A_GPU))
    workers = workers or 1
    up_to = _cpus_beside_a_gpu(cluster) if use_gpus else int(max(node.cpus for node in cluster.at_most))
    return _config(workers, cluster.most_cpus(workers, gpus=gpus, up_to=up_to), gpus)


def _cpus_beside_a_gpu(cluster: Cluster) -> int:
    """No more than a GPU's share of its node, or the cluster would add nodes while other GPUs stand idle."""
    return min(_CPUS_FOR_A_GPU, int(max(cluster.cpu_shares(gpus=1), default=_CPUS_FOR_A_GPU)))


def _in_trial(cluster: Cluster, trial: Node, workers: int, gpus: int) -> ScalingConfig:
    """Tune starts trials until they hold every CPU, so a worker that waited for one would wait for ever."""
    if workers == 1 and trial.gpus <= 1 and bool(trial.gpus) == bool(gpus):
        return ThisProcess(resources_per_worker={"CPU": 0, "GPU": 0})
    if gpus and trial.gpus:
        raise UserError(
            "A trial can train on one GPU of its own. For more, reserve none for the trial, and give their "
            f"number as {option('workers')}."
        )
    if gpus:
        return _config(workers, cpus=0, gpus=1)
    if cluster.unused().holds(cpus=1) < workers:
        raise UserError(
            f"Beside the trials, the cluster has no room for {workers} workers. Lower Tune's "
            f"max_concurrent_trials, or leave out {option('workers')} to train on the trial's own CPUs."
        )
    return _config(workers, cpus=1, gpus=0)


def _config(workers: int, cpus: int, gpus: int) -> ScalingConfig:
    return ScalingConfig(
        num_workers=workers, use_gpu=bool(gpus), resources_per_worker={"CPU": cpus, "GPU": gpus}
    )
