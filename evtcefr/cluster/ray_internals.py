"""Every use of a part of Ray that is not public. Check each when Ray's version changes."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from ipaddress import ip_address
from typing import Any

from evtcefr.cluster.overrides import attribute_set

HEAD_NODE = "node:__internal_head__"
"""The resource that only the head node has."""


def kept_on_loopback() -> AbstractContextManager[None]:
    """Ray reads the variable for this when it is imported, which may have happened already."""
    from ray._private import ray_constants

    return attribute_set(ray_constants, "ENABLE_RAY_CLUSTER", False)


def agent_on_a_free_port() -> AbstractContextManager[None]:
    """``ray.init`` gives the agent that runs jobs a fixed port. If another Ray holds that, no job starts."""
    from ray._private import parameter

    return attribute_set(parameter, "RayParams", partial(parameter.RayParams, dashboard_agent_listen_port=0))


def keep_jobs_on_this_ray() -> None:
    """Leave this Ray's address in its temporary folder, as ``ray start`` does and ``ray.init`` does not.

    Without it, a submitted job joins any one of the Rays that run on the machine.
    """
    from ray._private.utils import write_ray_address
    from ray._private.worker import global_worker

    write_ray_address(global_worker.node.gcs_address, global_worker.node.get_temp_dir_path())


def workers_output_to(write: Callable[[object, list[str]], None]) -> AbstractContextManager[None]:
    """Give `write` the process id and the lines that a worker printed, in place of the terminal."""
    from ray._private import worker

    return attribute_set(
        worker, "print_to_stdstream", lambda data, *_, **__: write(data.get("pid"), data["lines"])
    )


def started_the_head() -> bool:
    from ray._private.worker import global_worker

    return global_worker.node.head


def logs_folder() -> str:
    from ray._private.worker import global_worker

    return global_worker.node.get_logs_dir_path()


def stopper_of(trainer: Any) -> Callable[[], None]:
    """A function that ends the workers of this Ray Train `trainer`.

    This also keeps Ray's handler of Ctrl-C away, which would exit with status 0 and stay installed.
    """
    import ray

    controllers: list[Any] = []
    trainer._register_sigint_handler = controllers.append

    def stop() -> None:
        for controller in controllers:
            ray.kill(controller)  # the workers are its own, and end with it

    return stop


def keep_replica_on_loopback() -> None:
    """Call this in the constructor of a Serve deployment.

    After the constructor, Serve opens a gRPC port for calls between deployments, on every interface and
    with no setting to say otherwise. Ray's token guards it, but a cluster on loopback should offer the
    network nothing.
    """
    from ray.serve._private import replica
    from ray.util import get_node_ip_address

    address = get_node_ip_address()
    if ip_address(address).is_loopback:
        add_port = replica.add_port_to_grpc_server
        own = f"[{address}]:0" if ":" in address else f"{address}:0"
        replica.add_port_to_grpc_server = lambda server, address: add_port(server, own)
