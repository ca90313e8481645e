"""Run the application until Ctrl-C or SIGTERM, and then drain it."""

import errno
import logging
import os
import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import ray
from ray import serve
from ray.exceptions import RayError
from ray.serve.handle import DeploymentHandle

from evtcefr.cluster import ray_session
from evtcefr.cluster.ray_internals import HEAD_NODE, logs_folder
from evtcefr.errors import RunError, UserError
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.serving.application import assemble, describe_models
from evtcefr.serving.settings import ServeSettings

log = logging.getLogger(__name__)

APPLICATION = "evtcefr"
_CONTROLLER_ENVIRONMENT = {
    "RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH": "evtcefr.serving.proxy.middlewares",
    # Somebody is waiting at the terminal, and would rather hear of the first failure than the third.
    "RAY_SERVE_MAX_PER_REPLICA_RETRY_COUNT": "1",
    # Serve kills a proxy that takes 5 seconds to start, or 10 to answer, as it can on a busy machine.
    "RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S": "120",
    "RAY_SERVE_PROXY_HEALTH_CHECK_TIMEOUT_S": "60",
}


@dataclass(frozen=True)
class Server:
    url: str
    metrics_url: str
    logs: str
    models: dict[str, ModelInfo]


@contextmanager
def running(
    settings: ServeSettings, *, host: str, port: int, metrics_port: int | None = None, verbose: bool = False
) -> Iterator[Server]:
    """Serve while the block runs. When it ends, the requests already taken are answered first."""
    _check_address(host, port, flag="--port")
    if metrics_port:
        _check_address("127.0.0.1", metrics_port, flag="--metrics-port")
    infos = describe_models(settings)
    # Prometheus cannot know an embedded Ray's token. Its metrics hold no texts and stay on loopback.
    os.environ.setdefault("RAY_AUTH_SKIP_METRICS", "1")
    with ray_session(
        paths=[info.source for info in infos.values()], verbose=verbose, metrics_port=metrics_port
    ) as cluster:
        application = assemble(settings, infos, cluster)
        if (status := serve.status()).proxies or status.applications:
            raise UserError(
                "Ray Serve already runs on this cluster. Change it with `serve deploy`, or end it with "
                "`serve shutdown`."
            )
        log.info("Loading the model%s.", "s" * (len(infos) > 1))
        try:
            ingress = _start(application, host, port, verbose=verbose)
            try:
                yield _describe(host, port, infos)
            finally:
                log.info("Finishing the requests already taken. Ctrl-C stops at once.")
                with suppress(RayError):
                    ingress.broadcast("drain").results()
                serve.delete(APPLICATION)
        finally:
            if not cluster.embedded:
                serve.shutdown()


def _start(application: serve.Application, host: str, port: int, *, verbose: bool) -> DeploymentHandle:
    logging_config = {"enable_access_log": verbose}
    try:
        serve.start(
            proxy_location="HeadOnly",
            http_options={"host": host, "port": port},
            logging_config=logging_config,
            controller_options={"runtime_env": {"env_vars": _CONTROLLER_ENVIRONMENT}},
        )
        return serve.run(application, name=APPLICATION, logging_config=logging_config)
    except (RayError, TimeoutError) as error:
        raise RunError(
            "The server did not start, since one of Ray's processes ended or took too long. The machine may "
            f"be too busy, or short of memory. Try again; the logs are in {logs_folder()}/serve."
        ) from error
    except RuntimeError as error:
        raise _failure() or RunError(f"The server did not start: {error}") from error


def watch() -> None:
    """Until Ctrl-C or SIGTERM, say when a model cannot start, as it may when scaled up from zero."""
    said = set()
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(2)
            if (failure := _failure()) and str(failure) not in said:
                said.add(str(failure))
                log.warning("%s", failure)


def _check_address(host: str, port: int, *, flag: str) -> None:
    # Ray's proxy binds with SO_REUSEPORT, so two servers would share a port's requests in silence.
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UserError(
                f"Port {port} is taken. End what uses it, or name another with {flag}."
            ) from error
        raise UserError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Check --host and {flag}."
        ) from error


def _describe(host: str, port: int, infos: dict[str, ModelInfo]) -> Server:
    head = next(node for node in ray.nodes() if HEAD_NODE in node["Resources"])
    shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return Server(
        url=f"http://[{shown}]:{port}" if ":" in shown else f"http://{shown}:{port}",
        metrics_url=f"http://{head['NodeManagerAddress']}:{head['MetricsExportPort']}/metrics",
        logs=f"{logs_folder()}/serve",
        models=infos,
    )


def _failure() -> UserError | RunError | None:
    """Why a deployment cannot start, from the last line of the traceback that Serve keeps."""
    application = serve.status().applications.get(APPLICATION)
    for name, deployment in application.deployments.items() if application else ():
        if deployment.status_trigger == "REPLICA_STARTUP_FAILED":
            causes = re.findall(r"^([\w.]+(?:Error|Exception)): (.+)", deployment.message, flags=re.MULTILINE)
            kind, cause = causes[-1] if causes else ("", deployment.message)
            return (UserError if kind.endswith(".UserError") else RunError)(f"Cannot start {name}: {cause}")
    return None
