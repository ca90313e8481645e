"""Every use of a part of Ray that is not public. Check each when Ray's version changes."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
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


def free_resources_by_node() -> dict[str, dict[str, float]]:
    from ray._private.state import available_resources_per_node

    return available_resources_per_node()


def own_resources() -> dict[str, float]:
    """Those of the task or actor that this process runs. A driver has none, and may not ask."""
    import ray
    from ray._private.worker import WORKER_MODE, global_worker

    return ray.get_runtime_context().get_assigned_resources() if global_worker.mode == WORKER_MODE else {}


def was_given_up_as_idle(node: Mapping[str, Any]) -> bool:
    """`node` is a dead one of ``ray.nodes()``."""
    from ray.core.generated.common_pb2 import NodeDeathInfo  # type: ignore[attr-defined]

    return node["DeathReason"] == NodeDeathInfo.AUTOSCALER_DRAIN_IDLE


def read_ray_cluster(name: str, namespace: str) -> dict[str, Any]:
    """That RayCluster, from the API of the Kubernetes in which this pod runs."""
    from ray.autoscaler._private.kuberay.node_provider import KubernetesHttpApiClient

    return KubernetesHttpApiClient(namespace).get(f"rayclusters/{name}")


def kuberay_config(ray_cluster: Mapping[str, Any]) -> dict[str, Any]:
    """What Ray's autoscaler makes of a RayCluster."""
    from ray.autoscaler._private.kuberay.autoscaling_config import _derive_autoscaling_config_from_ray_cr

    return _derive_autoscaling_config_from_ray_cr(dict(ray_cluster))


def controller_sent_to(post: Callable[[Any], None]) -> Any:
    """A Ray Train callback that posts the run's controller. `end_training` takes that actor."""
    import ray
    from ray.train.v2._internal.execution.callback import ControllerCallback

    class SendController(ControllerCallback):
        def after_controller_start(self, train_run_context: Any) -> None:
            post(ray.get_runtime_context().current_actor)

    return SendController()


def end_training(controller: Any) -> None:
    """If it were only killed, its workers' CPUs and GPUs would stay reserved on a Ray with no dashboard."""
    import ray

    with suppress(ray.exceptions.RayError):
        ray.get(controller.abort.remote(), timeout=30)
    ray.kill(controller)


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
