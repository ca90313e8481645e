"""A Ray of our own, which listens on loopback, contacts nobody, and leaves no process behind."""

import functools
import os
import secrets
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from evtcefr.cluster.overrides import environment_set
from evtcefr.cluster.ray_internals import agent_on_a_free_port, kept_on_loopback

_HOME = "USERPROFILE" if os.name == "nt" else "HOME"
_NO_METADATA = "AWS_EC2_METADATA_DISABLED"


def private_environment(home: Path) -> dict[str, str]:
    """The variables under which a Ray head keeps to this machine. `home` is an empty folder.

    Even with usage statistics off, the head asks the clouds' metadata addresses where it runs, unless its
    home folder holds a cluster launcher's config. So it is given a home that does.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        _HOME: str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",  # `ray start` reports even that it is disabled
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: take 127.0.0.1 as the node's address
        "HF_HUB_DISABLE_TELEMETRY": "1",
        _NO_METADATA: os.environ.get(_NO_METADATA, "true"),
        "GLOO_SOCKET_IFNAME": "lo",
        "NCCL_SOCKET_IFNAME": "lo",
    }


@contextmanager
def embedded_ray(*, uses_s3: bool = False, **options: Any) -> Iterator[None]:
    """Start Ray with `options` for ``ray.init``, and stop it when the block ends.

    If it `uses_s3`, its workers may ask the metadata address for an instance role, as the driver does.
    """
    import ray

    # Workers get the real home back, with its caches and credentials.
    runtime_env = {"env_vars": {_HOME: str(Path.home())}}
    if uses_s3:
        runtime_env["env_vars"][_NO_METADATA] = os.environ.get(_NO_METADATA, "false")
    # Ray would count all of a shared machine's cores, and not those that a scheduler such as Slurm gave us.
    if hasattr(os, "sched_getaffinity") and (cores := len(os.sched_getaffinity(0))) != os.cpu_count():
        options = {"num_cpus": cores, **options}
    earlier = set(psutil.Process().children())
    ours: set[psutil.Process] | None = None
    with tempfile.TemporaryDirectory(prefix="evtcefr-ray-") as home, kept_on_loopback():
        try:
            with environment_set({**private_environment(Path(home)), **_token()}), agent_on_a_free_port():
                ray.init(address="local", runtime_env=runtime_env, **options)
            ours = set(psutil.Process().children()) - earlier
            yield
        finally:
            # Ray stops its daemons, but a busy worker can outlive them, as can all after Ctrl-C at start-up.
            processes = _with_descendants(
                set(psutil.Process().children()) - earlier if ours is None else ours
            )
            try:
                ray.shutdown()
            finally:
                _end(processes)


@functools.cache
def _token() -> dict[str, str]:
    """A secret that stays out of files. Ray keeps the first that a process uses, so there is just one."""
    if "RAY_AUTH_TOKEN" in os.environ or "RAY_AUTH_TOKEN_PATH" in os.environ:
        return {}
    stored = Path.home() / ".ray" / "auth_token"
    return (
        {"RAY_AUTH_TOKEN_PATH": str(stored)} if stored.exists() else {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
    )


def _with_descendants(parents: set[psutil.Process]) -> list[psutil.Process]:
    processes = list(parents)
    for parent in parents:
        with suppress(psutil.NoSuchProcess):
            processes += parent.children(recursive=True)
    return processes


def _end(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=1)
