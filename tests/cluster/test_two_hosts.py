"""Jobs on two hosts that reach each other, and an S3 server, over a real link. Run on request, as root:

TWO_HOSTS=1 .venv/bin/pytest tests/cluster/test_two_hosts.py
"""

import json
import os
import secrets
import shlex
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import evtcefr
from evtcefr.tables.writing import write_table
from evtcefr.tasks import EVT
from tests import tiny
from tests.cluster.hosts import ADDRESSES, can_be_made, two_hosts, wait_for
from tests.labeling.corpora import assert_same_labels, numbered_texts

SBATCH = Path(__file__).parents[2] / "jobs" / "slurm.sbatch"
HEAD, S3 = f"{ADDRESSES['first']}:6379", f"http://{ADDRESSES['first']}:9000"
LOST = f"Lost the node at {ADDRESSES['second']}"
VARIABLES = {
    "AWS_ENDPOINT_URL": S3,
    "AWS_ENDPOINT_URL_S3": S3,
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_DEFAULT_REGION": "us-east-1",
    "RAY_AUTH_TOKEN": secrets.token_hex(16),
    "OMP_NUM_THREADS": "1",
    "RAY_enable_worker_prestart": "0",
}
# Only the hosts reach the S3 server, so the test asks one of them.
WAIT_FOR_A_FILE = """
import sys, time
from pyarrow import fs

files, folder = fs.FileSystem.from_uri(sys.argv[1])
everything = fs.FileSelector(folder, allow_not_found=True, recursive=True)
while not any(each.base_name.startswith(sys.argv[2]) for each in files.get_file_info(everything)):
    time.sleep(0.5)
"""
DOWNLOAD = (
    "import sys; from evtcefr.storage.locations import locate as at; at(sys.argv[1]).copy_to(at(sys.argv[2]))"
)

pytestmark = [
    pytest.mark.ray,
    pytest.mark.cluster,
    pytest.mark.skipif(not os.environ.get("TWO_HOSTS"), reason="runs only with TWO_HOSTS=1"),
]


@pytest.fixture
def hosts():
    if not can_be_made():
        pytest.skip("needs the right to make network namespaces")
    with two_hosts(**VARIABLES) as made:
        yield made


def start_ray(host, *role):
    size = ["--num-cpus=1", "--num-gpus=0", f"--object-store-memory={100 << 20}"]
    options = [f"--node-ip-address={host.address}", "--block", "--disable-usage-stats"]
    host.start("ray", "start", *role, *size, *options, until="Ray runtime started")


@pytest.fixture
def cluster(hosts):
    first, second = hosts
    first.start("python", "-m", "moto.server", "--host", first.address, "--port", 9000, until="Running on")
    first.run("python", "-c", "import boto3; boto3.client('s3').create_bucket(Bucket='work')")
    head = ["--head", "--port=6379", "--include-dashboard=false"]
    start_ray(first, *head, f"--temp-dir={first.folder / 'ray'}")
    start_ray(second, f"--address={HEAD}")
    return hosts


@pytest.fixture
def training(tmp_path):
    """The arguments for two workers, with ten steps in an epoch."""
    write_table(numbered_texts(120).append_column("label", [np.tile(EVT.labels, 20)]), tmp_path / "items.csv")
    settings = [f"encoder={tiny.encoder(tmp_path / 'encoder', 'bert')}", "batch_size=10", "patience=none"]
    options = ["--data", tmp_path / "items.csv", "--workers", 2, *(f"--set={each}" for each in settings)]
    return ["train", "evt-small", *options]


def test_training_reports_a_cut_link_and_goes_on_when_the_host_is_back(cluster, training, tmp_path):
    first, second = cluster
    job = first.start("evtcefr", *training, "--set=epochs=12", "--out=s3://work/run", RAY_ADDRESS=HEAD)
    first.run("python", "-c", WAIT_FOR_A_FILE, "s3://work/run/checkpoints", "state.json")
    second.set_link("down")
    wait_for(job, LOST)
    assert "Going on" not in job.said()

    second.kill()  # Ray never takes back a node that it has given up
    second.set_link("up")
    start_ray(second, f"--address={HEAD}")
    assert job.wait(600) == 0, job.said()
    first.run("python", "-c", DOWNLOAD, "s3://work/run/run.json", tmp_path / "run.json")
    record = json.loads((tmp_path / "run.json").read_text())
    assert (record["status"], record["restarts"]) == ("finished", 1)
    assert [epoch["number"] for epoch in record["epochs"]] == list(range(1, 13))


def test_labeling_reports_a_killed_host_and_has_every_row_once(cluster, evt_model, tmp_path):
    first, second = cluster
    source = tmp_path / "in.parquet"
    write_table(numbered_texts(30_000), source)
    options = ["--model", evt_model, "--out=s3://work/labels", "--precision=fp32"]
    job = first.start("evtcefr", "label", source, *options, RAY_ADDRESS=HEAD)
    first.run("python", "-c", WAIT_FOR_A_FILE, "s3://work/labels", "part-")
    second.kill()
    assert job.wait(600) == 0, job.said()
    assert LOST in job.said()

    first.run("python", "-c", DOWNLOAD, "s3://work/labels", tmp_path / "labels")
    evtcefr.label(source, model=evt_model, out=tmp_path / "undisturbed.parquet", precision="fp32")
    assert_same_labels(tmp_path / "labels", pq.read_table(tmp_path / "undisturbed.parquet"))


def test_the_slurm_script_trains_on_hosts_whose_own_names_stand_for_loopback(hosts, training, tmp_path):
    first, second = hosts
    stand_ins = {
        "scontrol": (
            'if [ "$2" = hostnames ]; then echo first; echo second; else echo " NodeAddr=$3 Port=1"; fi'
        ),
        "srun": f'shift 2; SLURM_NODEID=1 {shlex.join(second.enter)} "$@" & SLURM_NODEID=0 "$@"',
    }
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    slurm = {
        "PATH": f"{tmp_path}{os.pathsep}{first.environment['PATH']}",
        "SLURM_JOB_ID": "7",
        "SLURM_JOB_NUM_NODES": "2",
        "SLURM_JOB_NODELIST": "first,second",
        "SLURM_CPUS_PER_TASK": "1",
    }
    job = first.start("bash", SBATCH, *training, "--set=epochs=1", "--out", tmp_path / "run", **slurm)
    assert job.wait(600) == 0, job.said()
    record = json.loads((tmp_path / "run" / "run.json").read_text())
    assert len({worker["node"] for worker in record["workers"]}) == 2
