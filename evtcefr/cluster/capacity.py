"""What a cluster has, and what it can scale up to."""

import logging
import os
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import yaml

from evtcefr.cluster.ray_internals import HEAD_NODE, started_the_head
from evtcefr.errors import UserError

if TYPE_CHECKING:
    from evtcefr.storage.locations import Location

log = logging.getLogger(__name__)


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
    """False on Kubernetes, whose autoscaler does not tell Ray how far it may go."""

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
            task = ray.remote(num_cpus=cpus, num_gpus=gpus, max_retries=0)(_nothing)
            waiting = [task.remote() for _ in range(count)]
        elif not self.embedded and count > Node.of(ray.available_resources()).holds(cpus, gpus):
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
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        places: list[dict[str, Any]] = [
            {"scheduling_strategy": NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)}
            for node in _running_nodes()
        ]
        if gpus and not any(node.gpus for node in self.running):
            places.append({"num_gpus": gpus})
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

    running = tuple(Node.of(node["Resources"]) for node in _running_nodes())
    if started_the_head():
        return Cluster(running, running, embedded=True)
    on_head = ray.remote(num_cpus=0, resources={HEAD_NODE: 0.001})(_launcher_config)
    at_most = launcher_nodes(ray.get(on_head.remote())) or running
    return Cluster(running, at_most, limits_known="KUBERNETES_SERVICE_HOST" not in os.environ)


def launcher_nodes(config: Mapping[str, Any]) -> tuple[Node, ...]:
    """The most nodes that a ``ray up`` config allows, those with the most GPUs first."""
    kinds = config.get("available_node_types")
    if not kinds:
        return ()
    limit = config.get("max_workers", sum(kind.get("max_workers", 0) for kind in kinds.values()))
    workers: Counter[Node] = Counter()
    for name, kind in kinds.items():
        default = 0 if name == config["head_node_type"] else limit
        workers[Node.of(kind.get("resources", {}))] += kind.get("max_workers", default)
    largest_first = sorted(workers.elements(), key=lambda node: (node.gpus, node.cpus), reverse=True)
    return (*largest_first[:limit], Node.of(kinds[config["head_node_type"]].get("resources", {})))


def _size(cpus: float, gpus: float) -> str:
    return f"{cpus:g} CPU" + (f" and {gpus:g} GPU" if gpus else "")


def _nothing() -> None:
    pass


def _running_nodes() -> Iterable[dict[str, Any]]:
    import ray

    return [node for node in ray.nodes() if node["Alive"]]


def _launcher_config() -> dict[str, Any]:
    file = Path.home() / "ray_bootstrap_config.yaml"
    return (yaml.safe_load(file.read_text()) or {}) if file.exists() else {}


def _answer(probe: "Location", name: str) -> str | None:
    try:
        if not (probe / "driver").exists():
            return "it does not see what the driver wrote there"
        (probe / name).write_bytes((probe / "driver").read_bytes())
    except OSError as error:
        return str(error)
    return None
