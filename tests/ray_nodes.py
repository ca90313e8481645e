"""A real Ray cluster on loopback, started node by node."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from evtcefr.cluster.embedded import private_environment

BIN = Path(sys.executable).parent

# `ray start` adds no worker to a cluster that is kept on loopback. This starts the same processes.
_WORKER = """
import signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams

ports = dict(min_worker_port=0, max_worker_port=0, dashboard_agent_listen_port=0)
sizes = dict(num_cpus=int(sys.argv[2]), num_gpus=int(sys.argv[3]), object_store_memory=100 << 20)
node = Node(RayParams(gcs_address=sys.argv[1], node_ip_address="127.0.0.1", **ports, **sizes))
print("Ray runtime started")
signal.pause()
"""


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def loopback_certificate(folder):
    """The files of a new certificate for 127.0.0.1 and of its key."""
    certificate, key = str(folder / "loopback.crt"), str(folder / "loopback.key")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key


def wait_until(condition, *, seconds=180, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill_tree(pid):
    with suppress(psutil.NoSuchProcess):
        processes = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()


class Nodes:
    """`environment` is what a client needs; `dashboard` is the address for ``ray job`` and ``serve``."""

    def __init__(self, folder, stack, variables):
        self.folder, self._stack, self._count = folder, stack, 0
        self.address, self.dashboard = f"127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}"
        self.environment = {
            **os.environ,
            **private_environment(folder),
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            **variables,
        }

    def start(self, *options, **variables):
        """Start the head, and return its process once it answers."""
        command = [
            *(BIN / "ray", "start", "--head", "--block", "--disable-usage-stats"),
            f"--port={self.address.split(':')[1]}",
            f"--dashboard-port={self.dashboard.split(':')[2]}",
            "--dashboard-host=127.0.0.1",
            "--node-ip-address=127.0.0.1",
            f"--temp-dir={self.folder / 'ray'}",
            f"--object-store-memory={100 << 20}",
            f"--dashboard-agent-listen-port={free_port()}",
            "--min-worker-port=0",
            "--max-worker-port=0",
        ]
        process = self._launch([*command, *options], variables)
        wait_until(self._dashboard_answers, what="the dashboard")
        return process

    def start_worker(self, *, cpus, gpus, **variables):
        """Add a node with that many declared CPUs and GPUs, and return its process once it has joined."""
        return self._launch([sys.executable, "-c", _WORKER, self.address, str(cpus), str(gpus)], variables)

    def _launch(self, command, variables):
        self._count += 1
        log = self.folder / f"node-{self._count}.log"
        process = subprocess.Popen(
            command,
            env={**self.environment, "PYTHONUNBUFFERED": "1", **variables},
            cwd=self.folder,
            stdout=self._stack.enter_context(log.open("w")),
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self._stack.callback(process.wait)
        self._stack.callback(kill_tree, process.pid)
        wait_until(lambda: "Ray runtime started" in log.read_text() or process.poll() is not None, what="Ray")
        assert process.poll() is None, log.read_text()
        return process

    def run(self, *command, **options):
        """Run a program of this environment, such as ``ray`` or ``serve``, as a client of the cluster."""
        options = {"env": self.environment, "capture_output": True, "text": True, "timeout": 600, **options}
        return subprocess.run([BIN / command[0], *map(str, command[1:])], check=False, **options)

    def _dashboard_answers(self):
        token = self.environment["RAY_AUTH_TOKEN"]
        request = urllib.request.Request(
            f"{self.dashboard}/api/version", headers={"Authorization": f"Bearer {token}"}
        )
        try:
            with urllib.request.urlopen(request, timeout=30):
                return True
        except (urllib.error.URLError, OSError):
            return False


@contextmanager
def ray_nodes(**variables):
    """No node runs until `Nodes.start`. All end with the block. Every node and client gets `variables`."""
    # Not pytest's folder: the path of a Unix socket must be short.
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder,
        ExitStack() as stack,
    ):
        yield Nodes(Path(folder), stack, variables)
