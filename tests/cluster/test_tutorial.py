"""The first cluster job, word for word, with a tiny model and a free port."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from evtcefr.storage.locations import locate
from tests.ray_nodes import BIN, free_port, kill_tree

ROOT = Path(__file__).parents[2]


@pytest.fixture
def another_rays_folder():
    """The traces of an earlier `ray start`: the job agent's port is taken, and Ray finds that cluster."""
    address = f"127.0.0.1:{free_port()}"
    raylet = ["raylet", "-c", "read line", f"--gcs-address={address}"]
    with (
        socket.socket() as listener,
        tempfile.TemporaryDirectory() as folder,  # tmp_path is too long for a socket's name
        subprocess.Popen(raylet, executable="sh", stdin=subprocess.PIPE),
    ):
        with suppress(OSError):  # a real Ray has it
            listener.bind(("127.0.0.1", 52365))
        Path(folder, "ray").mkdir()
        Path(folder, "ray", "ray_current_cluster").write_text(address)
        yield folder


@pytest.mark.ray
@pytest.mark.cluster
def test_the_tutorial_labels_a_corpus_and_trains(evt_model, tmp_path, another_rays_folder):
    port, clone = free_port(), tmp_path / "clone"
    for name, folder in {"jobs": ROOT / "jobs", "examples": ROOT / "examples", "evt": evt_model}.items():
        shutil.copytree(folder, clone / name)
    (clone / ".gitignore").write_text("runs/")
    text = (ROOT / "docs" / "first-cluster-job.md").read_text().replace("8265", str(port))
    first, *second = re.findall(r"```\n(.*?)```", text, re.DOTALL)
    variables = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    variables |= {
        "HOME": str(tmp_path),
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "RAY_TMPDIR": another_rays_folder,
        "RAY_worker_niceness": "0",
    }
    options = {
        "cwd": clone,
        "env": variables,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
    }

    start = f"{first.strip()} {port}".replace("\npython", "\nexec python")
    with subprocess.Popen(["bash", "-ec", start], **options) as cluster:
        try:
            assert any("Ready for jobs" in line for line in cluster.stdout)
            # The tiny model has two layers.
            done = subprocess.run(
                ["bash", "-ec", "".join(second).strip() + " --set frozen_layers=0"], **options
            )
            cluster.terminate()
            last_words, _ = cluster.communicate(timeout=60)
        finally:
            kill_tree(cluster.pid)
    assert (cluster.returncode, "SIGTERM" in last_words) == (0, False), last_words
    assert done.returncode == 0, done.stdout
    assert (clone / "runs" / "corpus" / "report.html").exists()
    assert (
        locate(clone / "runs" / "cluster" / "trial" / "model" / "evtcefr.json").read_json()["task"] == "evt"
    )
