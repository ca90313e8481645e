"""Which Ray a command works on."""

import logging
import os
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from evtcefr.cluster.capacity import Cluster, on_node, running_nodes, survey
from evtcefr.cluster.embedded import embedded_ray
from evtcefr.cluster.logs import LogFile, diverted_logs
from evtcefr.cluster.lost_nodes import lost_nodes_reported
from evtcefr.cluster.overrides import environment_set
from evtcefr.errors import UserError
from evtcefr.front_end import option

log = logging.getLogger(__name__)


@contextmanager
def ray_session(
    *,
    log_file: LogFile | None = None,
    paths: Iterable[object] = (),
    verbose: bool = False,
    dashboard: bool = False,
    metrics_port: int | None = None,
) -> Iterator[Cluster]:
    """Work on the Ray that this process has joined or ``RAY_ADDRESS`` names, or else on an embedded one.

    Ray's messages go to `log_file` unless `verbose`. Import Ray's libraries first, since each sets up its
    own logging when it is imported. An embedded Ray gets its dashboard and REST interface with `dashboard`,
    and a fixed port for Prometheus with `metrics_port`. `paths` are all that its workers will read or write.
    """
    import ray

    on_sigterm = signal.getsignal(signal.SIGTERM)
    with ExitStack() as stack:
        # Ray Data reads this in the driver, each time, and would else ask a local Prometheus for statistics.
        stack.enter_context(environment_set({"RAY_USAGE_STATS_ENABLED": "0"}))
        if not (verbose or log.isEnabledFor(logging.DEBUG)):
            stack.enter_context(diverted_logs(log_file))
        if ray.is_initialized():
            pass
        elif os.environ.get("RAY_ADDRESS", "local") not in ("", "local"):
            folder = os.getcwd()
            _join(os.environ["RAY_ADDRESS"])
            stack.callback(ray.shutdown)
            if in_ray_job():
                _wait_until_unpacked(folder)
        else:
            log.info("Starting an embedded Ray.")
            stack.enter_context(
                embedded_ray(
                    uses_s3=any(str(path).startswith("s3://") for path in paths),
                    include_dashboard=dashboard,
                    _metrics_export_port=metrics_port,
                    configure_logging=False,
                )
            )
        # Ray has put in handlers of its own, which print a native stack dump.
        if callable(on_sigterm) and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)
        cluster = survey()
        if not cluster.embedded:
            stack.enter_context(lost_nodes_reported())
        yield cluster


def _wait_until_unpacked(folder: str) -> None:
    """Wait until the other nodes on this machine have the job's `folder`, and enter it again.

    When a job joins, each node deletes its copy of the upload and unpacks it anew. Nodes on one machine
    share that copy, so until all are done, this process and its workers may find no code to import.
    """
    import ray

    own = ray.get_runtime_context().get_node_id()
    hosts = {node["NodeID"]: node["NodeManagerHostname"] for node in running_nodes()}
    others = [node for node, host in hosts.items() if host == hosts[own] and node != own]
    # A lambda travels whole, and needs no import. Its worker is not used again, since it saw the old copy.
    nothing = ray.remote(num_cpus=0, max_calls=1)(lambda: None)
    ray.get([nothing.options(**on_node(node)).remote() for node in others])
    os.chdir(folder)


def _join(address: str) -> None:
    import ray
    from ray.exceptions import AuthenticationError

    if address.startswith(("http://", "https://", "ray://")):
        raise UserError(
            f"RAY_ADDRESS is {address}, and a command cannot run there from here. Send it with "
            "`ray job submit --working-dir . -- python jobs/…`, or unset RAY_ADDRESS to work on this machine."
        )
    try:
        ray.init(address=address, configure_logging=False)
    except (ConnectionError, AuthenticationError) as error:
        raise UserError(
            f"Cannot join the Ray cluster at {address}: {str(error).strip().splitlines()[0]} "
            "Check the address and the token, or unset RAY_ADDRESS to work on this machine."
        ) from error


def in_ray_job() -> bool:
    """Whether ``ray job submit`` started this process."""
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def refuse_relative(out: object) -> None:
    """Inside a Ray job, a relative path lies in a temporary folder that is deleted with the job."""
    path = str(out)
    if in_ray_job() and "://" not in path and not os.path.isabs(os.path.expanduser(path)):
        raise UserError(
            f"{option('out')} {path} is relative, so it would vanish with the job's temporary folder. "
            "Give an s3:// address, or an absolute path that every node shares."
        )
