"""How many actors label a corpus, and what each one takes of the cluster."""

import math
from dataclasses import dataclass, replace

from evtcefr.cluster import Cluster
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.inference.stream import GPU_FEEDERS

# Beyond a few cores, more copies of the model do better than more threads for one.
_MOST_CORES = 4
# Whenever Ray's own processes take a core, all of an actor's threads wait. Another actor goes on.
_FEWEST_ACTORS = 2
_LEAST_SHARE_OF_CORES_USED = 0.8
# What it takes to tokenise for the fastest GPUs.
_MOST_CORES_BESIDE_A_GPU = 8
# In bytes of text. A GPU must repay the loading of a model, and on a new node the minutes of starting that.
_WORK_FOR_A_GPU, _WORK_FOR_A_NEW_GPU = 2 << 20, 64 << 20


@dataclass(frozen=True)
class Pool:
    min_actors: int
    max_actors: int
    cpus: float
    gpus: float

    @property
    def feeders(self) -> int:
        """How many units an actor works on at once."""
        return GPU_FEEDERS if self.gpus else 1


@dataclass(frozen=True)
class PoolSettings:
    """None leaves a setting to the cluster's size."""

    min_actors: int | None = None
    max_actors: int | None = None
    gpus_per_actor: float | None = None
    cpus_per_actor: int | None = None

    def __post_init__(self) -> None:
        for name in ("min_actors", "max_actors", "cpus_per_actor"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise UserError(f"{option(name)} must be at least 1, and cannot be {value}.")
        if (self.min_actors or 1) > (self.max_actors or math.inf):
            raise UserError(
                f"{option('min_actors', self.min_actors)} is more than "
                f"{option('max_actors', self.max_actors)}."
            )
        if self.gpus_per_actor is not None and not (
            self.gpus_per_actor == 0 or 0.01 <= self.gpus_per_actor <= 1
        ):
            raise UserError(
                f"{option('gpus_per_actor')} is an actor's share of one GPU, from 0.01 to 1, or 0 for none, "
                f"and cannot be {self.gpus_per_actor:g}."
            )

    def on(self, cluster: Cluster) -> Pool:
        """By default, a pool that fills the cluster. Actors do their own reading and writing, so no other
        task waits for a CPU.
        """
        gpus = float(cluster.gpus > 0) if self.gpus_per_actor is None else self.gpus_per_actor
        cpus = self.cpus_per_actor or (_cores_beside_gpu(cluster, gpus) if gpus else self._cores(cluster))
        if not self.cpus_per_actor and cluster.unused().holds(cpus=0, gpus=gpus):
            # An actor of a whole node's size would wait for ever beside a server.
            cpus = min(cpus, cluster.most_cpus(1, gpus=gpus, up_to=math.ceil(cpus)))
        most = self.max_actors or max(cluster.holds(cpus=cpus, gpus=gpus), self.min_actors or 1)
        # A GPU pool that starts small does not make an autoscaling cluster grow.
        least = self.min_actors or max(1, min(most, cluster.holds(cpus=cpus, gpus=gpus)))
        return Pool(least, most, cpus, gpus)

    def for_work(self, weight: int, cluster: Cluster) -> "PoolSettings":
        """Unless the user has sized the pool, no more GPUs than text of this `weight` repays."""
        pool = self.on(cluster)
        if self.max_actors or not pool.gpus:
            return self
        at_hand = min(cluster.holds_now(cpus=pool.cpus, gpus=pool.gpus), math.ceil(weight / _WORK_FOR_A_GPU))
        wanted = max(at_hand, math.ceil(weight / _WORK_FOR_A_NEW_GPU), self.min_actors or 1)
        return replace(self, max_actors=min(wanted, pool.max_actors))

    def for_units(self, units: int, cluster: Cluster) -> Pool:
        """No more actors than there are units, so that a small corpus still gets the cores."""
        pool = self.on(cluster)
        if pool.max_actors <= units:
            return pool
        return replace(self, min_actors=min(pool.min_actors, units), max_actors=units).on(cluster)

    def in_precision(self, precision: str) -> "PoolSettings":
        if precision == "int8" and self.gpus_per_actor:
            raise UserError(
                f"{option('precision', 'int8')} runs on CPUs. Leave it out, or leave out "
                f"{option('gpus_per_actor')}."
            )
        return replace(self, gpus_per_actor=0) if precision == "int8" else self

    def _cores(self, cluster: Cluster) -> int:
        """The most cores an actor with which the pool reaches its size, or else fills the cluster."""
        for size in range(_MOST_CORES, 1, -1):
            actors = cluster.holds(cpus=size)
            full = self.max_actors or size * actors >= _LEAST_SHARE_OF_CORES_USED * cluster.cpus
            if full and actors >= (self.max_actors or max(self.min_actors or 0, _FEWEST_ACTORS)):
                return size
        return 1


def _cores_beside_gpu(cluster: Cluster, gpus: float) -> float:
    """As many as leave no GPU unused for want of a CPU. Ray takes whole cores, or a fraction of one."""
    share = min([*cluster.cpu_shares(gpus=gpus), _MOST_CORES_BESIDE_A_GPU])
    return math.floor(share) or math.floor(100 * share) / 100
