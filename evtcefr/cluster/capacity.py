"""What a cluster has, and what it can scale up to."""

import logging
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from evtcefr.cluster.autoscaler import autoscaler_config
from evtcefr.cluster.ray_internals import HEAD_NODE, free_resources_by_node, own_resources, started_the_head
from evtcefr.errors import UserError

if TYPE_CHECKING:
    from evtcefr.storage.locations import Location

log = logging.getLogger(__name__)

# By default, a task that a Ray Tune trial starts may use only what is reserved for that trial.
_ANYWHERE: Final = "DEFAULT"
# A KubeRay group with no limit has that of a 32-bit number.
_MOST_NODES_OF_A_KIND = 1000
_SECONDS_BETWEEN_LOOKS = 5


class Node(NamedTuple):
    cpus: float
    gpus: float

    @classmethod
    def of(cls, resources: Mapping[str, float]) -> "Node":
        return cls(resources.get("CPU", 0), resources.get("GPU", 0))

    def holds(self, cpus: float, gpus: float) -> int:
        """How many workers of that size fit. Ray never spreads a fraction over two GPUs."""
        by_gpus = self.gpus * int(1 / gpus + 1e-9) if 0 < gpus < 1 else self.gpus // gpus if gpus else 1e9
        return int(min(self.cpus / cpus + 1e-9 if cpus else 1e9, by_gpus))


@dataclass(frozen=True)
class Cluster:
    running: tuple[Node, ...]
    at_most: tuple[Node, ...]
    """The nodes once the autoscaler has added all that it may."""
    embedded: bool = False
    limits_known: bool = True
    """False on Kubernetes without KubeRay's autoscaler, where something else may add nodes."""
    free: tuple[Node, ...] | None = None
    """What other work leaves of each running node. None if it leaves all."""
    own: Node | None = None
    """What Ray has reserved for this process, as it does for a task, an actor or a Ray Tune trial."""

    @property
    def cpus(self) -> int:
        return int(sum(node.cpus for node in self.at_most))

    @property
    def gpus(self) -> int:
        return int(sum(node.gpus for node in self.at_most))

    def holds(self, *, cpus: float, gpus: float = 0) -> int:
        return sum(node.holds(cpus, gpus) for node in self.at_most)

    def holds_now(self, *, cpus: float, gpus: float = 0) -> int:
        return sum(node.holds(cpus, gpus) for node in self.running)

    def cpu_shares(self, *, gpus: float) -> list[float]:
        """For each node with GPUs, the CPUs that are left for each worker if all of its GPUs are in use."""
        return [node.cpus / node.holds(0, gpus) for node in self.at_most if node.gpus]

    def unused(self) -> "Cluster":
        """The cluster without what other work holds of it."""
        free = self.running if self.free is None else self.free
        to_come = Counter(self.at_most) - Counter(self.running)
        return replace(self, running=free, at_most=(*free, *to_come.elements()), free=None)

    def with_room_for(self, count: int, *, cpus: float, gpus: float = 0) -> "Cluster":
        """Wait until other work leaves room for `count` such workers, and describe the cluster then."""

        def is_full(cluster: Cluster) -> bool:
            return cluster.unused().holds(cpus=cpus, gpus=gpus) < count <= cluster.holds(cpus=cpus, gpus=gpus)

        cluster = self
        if is_full(cluster):
            log.info("Waiting for other work on the cluster to free %d × (%s).", count, _size(cpus, gpus))
        while is_full(cluster):
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            cluster = survey()
        return cluster

    def most_cpus(self, count: int, *, gpus: float = 0, up_to: int) -> int:
        """The most CPUs with which each of `count` workers fits beside other work, and at least one."""
        unused = self.unused()
        return next((cpus for cpus in range(up_to, 1, -1) if unused.holds(cpus=cpus, gpus=gpus) >= count), 1)

    def require(self, count: int, *, cpus: float, gpus: float = 0) -> None:
        """Refuse `count` workers of that size if they can never run."""
        size = _size(cpus, gpus)
        possible = self.holds(cpus=cpus, gpus=gpus)
        if count > possible and self.limits_known:
            place = "this machine" if self.embedded else "the cluster"
            raise UserError(
                f"{count} × ({size}) can never run here: {place} "
                f"has at most {self.cpus} CPUs and {self.gpus} GPUs, room for {possible}. Ask for fewer or "
                "smaller workers."
            )

    @contextmanager
    def starting(self, count: int, *, cpus: float, gpus: float = 0) -> Iterator[None]:
        """Ask the autoscaler for all the nodes of `count` workers, while the block tries the first of them.

        The request is a waiting task for each worker, so it ends with the job and disturbs no other job's.
        """
        import ray

        size, waiting = _size(cpus, gpus), []
        if count > self.holds_now(cpus=cpus, gpus=gpus):
            log.info(
                "Waiting for the autoscaler to add nodes for %d × (%s). That can take minutes.", count, size
            )
            task = ray.remote(num_cpus=cpus, num_gpus=gpus, max_retries=0, scheduling_strategy=_ANYWHERE)
            nothing = task(_nothing)
            waiting = [nothing.remote() for _ in range(count)]
        elif count > self.unused().holds_now(cpus=cpus, gpus=gpus):
            log.info("Waiting for other work on the cluster to free %d × (%s).", count, size)
        try:
            yield
        finally:
            for each in waiting:
                ray.cancel(each)

    def check_storage(self, folder: "Location", *, gpus: float = 0) -> None:
        """Refuse a folder that the workers cannot read and write as the driver does.

        It is tried from every running node and, with `gpus`, from a GPU node, started if need be.
        """
        if self.embedded:
            return
        import ray

        places = [on_node(node["NodeID"]) for node in running_nodes()]
        if gpus and not any(node.gpus for node in self.running):
            places.append({"num_gpus": gpus, "scheduling_strategy": _ANYWHERE})
        probe = folder / f"_storage-check-{uuid.uuid4().hex[:8]}"
        try:
            (probe / "driver").write_bytes(b"evtcefr")
            answer = ray.remote(num_cpus=0)(_answer)
            faults = ray.get(
                [answer.options(**place).remote(probe, str(index)) for index, place in enumerate(places)]
            )
        except OSError as error:
            raise UserError(f"Cannot write to {folder}: {error}") from error
        finally:
            with suppress(OSError):
                probe.remove()
        if fault := next(filter(None, faults), None):
            raise UserError(
                f"A worker cannot use {folder}: {fault}. "
                "Give an s3:// address, or a path that every node shares."
            )


def survey() -> Cluster:
    """Describe the cluster that this process has joined."""
    import ray

    nodes, free_by_node = running_nodes(), free_resources_by_node()
    running = tuple(Node.of(node["Resources"]) for node in nodes)
    free = tuple(Node.of(free_by_node.get(node["NodeID"], node["Resources"])) for node in nodes)
    if started_the_head():
        return Cluster(running, running, embedded=True, free=free)
    on_head = ray.remote(num_cpus=0, resources={HEAD_NODE: 0.001}, scheduling_strategy=_ANYWHERE)
    config = ray.get(on_head(autoscaler_config).remote())
    at_most = launcher_nodes(config or {}) or running
    own = own_resources()
    return Cluster(
        running, at_most, limits_known=config is not None, free=free, own=Node.of(own) if own else None
    )


def launcher_nodes(config: Mapping[str, Any]) -> tuple[Node, ...]:
    """The most nodes that an autoscaler's config allows, those with the most GPUs first."""
    kinds = config.get("available_node_types")
    if not kinds:
        return ()
    limit = config.get("max_workers", sum(kind.get("max_workers", 0) for kind in kinds.values()))
    workers: Counter[Node] = Counter()
    for name, kind in kinds.items():
        default = 0 if name == config["head_node_type"] else limit
        most = min(kind.get("max_workers", default), _MOST_NODES_OF_A_KIND)
        workers[Node.of(kind.get("resources", {}))] += most
    largest_first = sorted(workers.elements(), key=lambda node: (node.gpus, node.cpus), reverse=True)
    return (*largest_first[:limit], Node.of(kinds[config["head_node_type"]].get("resources", {})))


def _size(cpus: float, gpus: float) -> str:
    return f"{cpus:g} CPU" + (f" and {gpus:g} GPU" if gpus else "")


def _nothing() -> None:
    pass


def running_nodes() -> list[dict[str, Any]]:
    import ray

    return [node for node in ray.nodes() if node["Alive"]]


def on_node(node_id: str) -> dict[str, Any]:
    """The options of a task that runs on that node, or on any other if it has gone."""
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    return {"scheduling_strategy": NodeAffinitySchedulingStrategy(node_id, soft=True)}


def _answer(probe: "Location", name: str) -> str | None:
    try:
        if not (probe / "driver").exists():
            return "it does not see what the driver wrote there"
        (probe / name).write_bytes((probe / "driver").read_bytes())
    except OSError as error:
        return str(error)
    return None
