"""Two hosts in network namespaces of their own, joined by one link and with no route to anything else.

They share a disk, but for /etc/hosts, in which a host's own name stands for 127.0.1.1 as it does on Debian.
"""

import os
import secrets
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from evtcefr.cluster.embedded import private_environment
from tests.ray_nodes import BIN, wait_until

ADDRESSES = {"first": "192.0.2.1", "second": "192.0.2.2"}  # of a range that is kept for examples
_NEW_NAMESPACES = ["unshare", "--net", "--mount", "--uts"]
# Ray's defaults for a real network must hold here.
_ONLY_FOR_LOOPBACK = ("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME")


def can_be_made():
    trial = (
        "ip link add name one type veth peer name two && mount --bind /dev/null /etc/hosts && command -v "
        "nsenter"
    )
    try:
        return subprocess.run([*_NEW_NAMESPACES, "sh", "-c", trial], capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


class Host:
    """Its namespaces last as long as one sleeping process."""

    def __init__(self, name, folder, stack, variables):
        self.address = ADDRESSES[name]
        self.folder = folder / name
        self._started = []
        self.folder.mkdir()
        names = {"localhost": "127.0.0.1", **ADDRESSES, name: "127.0.1.1"}
        (self.folder / "hosts").write_text("".join(f"{address} {each}\n" for each, address in names.items()))
        set_up = (
            f"hostname {name}; mount --bind {self.folder}/hosts /etc/hosts; ip link set lo up; echo; exec cat"
        )
        holder = subprocess.Popen(
            [*_NEW_NAMESPACES, "sh", "-ec", set_up], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        stack.enter_context(holder)
        assert holder.stdout.readline(), "the namespaces were not made"
        self.pid = holder.pid
        stack.callback(self.kill)
        self.enter = ["nsenter", f"--target={holder.pid}", "--net", "--mount", "--uts", f"--wd={self.folder}"]
        self.environment = {
            **os.environ,
            **private_environment(self.folder),
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "XDG_CACHE_HOME": str(self.folder / "cache"),
            "PYTHONUNBUFFERED": "1",
            **variables,
        }
        for each in _ONLY_FOR_LOOPBACK:
            del self.environment[each]

    def run(self, *command, **variables):
        done = subprocess.run(
            [*self.enter, *map(str, command)],
            env=self.environment | variables,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self, *command, until="", **variables):
        """Return the process when it has printed `until`. Its `said()` gives all that it has printed."""
        log = self.folder / f"{secrets.token_hex(4)}.log"
        with log.open("w") as stream:
            process = subprocess.Popen(
                [*self.enter, *map(str, command)],
                env=self.environment | variables,
                stdout=stream,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        self._started.append(process)
        process.said = log.read_text
        wait_for(process, until)
        return process

    def set_link(self, state):
        self.run("ip", "link", "set", "wire", state)

    def kill(self):
        """End all that runs in this host's network namespace, as a power cut would."""
        own = os.readlink(f"/proc/{self.pid}/ns/net")
        assert own != os.readlink("/proc/self/ns/net")
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                if process.pid != self.pid and os.readlink(f"/proc/{process.pid}/ns/net") == own:
                    process.kill()
        for process in self._started:
            process.wait()


def wait_for(process, words):
    wait_until(lambda: words in process.said() or process.poll() is not None, seconds=600, what=words)
    assert words in process.said(), process.said()


@contextmanager
def two_hosts(**variables):
    # Not pytest's folder: the path of a Unix socket must be short.
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder,
        ExitStack() as stack,
    ):
        first, second = (Host(name, Path(folder), stack, variables) for name in ADDRESSES)
        first.run(
            "ip", "link", "add", "name", "wire", "type", "veth", "peer", "name", "wire", "netns", second.pid
        )
        for host in (first, second):
            host.run("ip", "address", "add", f"{host.address}/24", "dev", "wire")
            host.set_link("up")
        yield first, second
