"""Real servers on loopback, and clients for them."""

import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import requests

from tests.ray_nodes import BIN, free_port, kill_tree, wait_until

# No key from the caller's shell. At Ray's default priority, replicas take minutes to start under load.
VARIABLES = {"EVTCEFR_API_KEY": "", "RAY_worker_niceness": "0"}
KEY = "key-for-this-test-only"


class Server:
    """A running application, whose Ray descends from `process`."""

    def __init__(self, port, process):
        self.port, self.url, self.process = port, f"http://127.0.0.1:{port}", process
        self.headers = {}

    def request(self, method, path, headers=(), **options):
        headers = {**self.headers, **dict(headers)}
        return requests.request(method, self.url + path, headers=headers, timeout=300, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, json=None, **options):
        return self.request("POST", path, json=json, **options)

    def model(self, task):
        return next(model for model in self.get("/v1/models").json()["models"] if model["task"] == task)

    def processes(self):
        return [psutil.Process(self.process.pid), *psutil.Process(self.process.pid).children(recursive=True)]

    def replicas(self, deployment):
        found = []
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                if f"ServeReplica:evtcefr:{deployment}" in " ".join(process.cmdline()):
                    found.append(process)
        return found

    @contextmanager
    def stalled(self, deployment):
        """Pause its replicas, as if a batch took as long as the block does."""
        replicas = self.replicas(deployment)
        assert replicas
        try:
            for replica in replicas:
                replica.suspend()
            yield
        finally:
            for replica in replicas:
                replica.resume()

    @contextmanager
    def load(self, task, texts, *, clients=8):
        """Keep asking while the block runs. Gives the growing list of replies."""
        replies, stop = [], threading.Event()

        def ask():
            while not stop.wait(0.02):
                replies.append(self.post(f"/v1/{task}", {"texts": texts}))

        with ThreadPoolExecutor(clients) as pool:
            running = [pool.submit(ask) for _ in range(clients)]
            try:
                yield replies
            finally:
                stop.set()
        for client in running:
            client.result()


class Command(Server):
    """``evtcefr serve``, in a process group of its own as a terminal would start it."""

    def __init__(self, port, process, output_file):
        super().__init__(port, process)
        self._output_file = output_file

    @property
    def output(self):
        return self._output_file.read_text()

    def printed(self, name):
        return next(line for line in self.output.splitlines() if line.startswith(f"{name}: ")).split(": ")[1]

    def wait_until_ready(self):
        wait_until(lambda: "Ready" in self.output or self.process.poll() is not None, what="the server")
        assert self.process.poll() is None, self.output

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def everything_logged(self):
        files = [file for file in Path(self.printed("Logs")).parent.rglob("*") if file.is_file()]
        return self.output + "".join(file.read_text(errors="replace") for file in files)


@contextmanager
def serve_command(folder, *options, **variables):
    port, output_file = free_port(), folder / "output.txt"
    with output_file.open("w") as output:
        process = subprocess.Popen(
            [BIN / "evtcefr", "serve", "--port", str(port), *map(str, options)],
            env={**os.environ, **VARIABLES, **variables},
            stdout=output,
            stderr=output,
            start_new_session=True,
            # A test runner that was started in the background ignores Ctrl-C, and would pass that on.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    try:
        yield Command(port, process, output_file)
    finally:
        if process.poll() is None:
            kill_tree(process.pid)
        process.wait()


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found
