"""`ray job submit` to a head and two worker nodes, whose runs and labels lie on an S3 server."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pytest
import safetensors.torch
import torch

from evtcefr.storage.locations import locate
from evtcefr.tables.opening import read_table
from evtcefr.tables.writing import write_table
from evtcefr.tasks import EVT
from tests import tiny
from tests.ray_nodes import ray_nodes, wait_until

ROOT = Path(__file__).parents[2]
ROWS = 150
pytestmark = [pytest.mark.ray, pytest.mark.cluster]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A user's copy, with an environment and a run that must stay at home."""
    copy = tmp_path_factory.mktemp("checkout")
    for name in ("evtcefr", "jobs"):
        shutil.copytree(ROOT / name, copy / name)
    for name in (".gitignore", ".rayignore"):
        shutil.copy(ROOT / name, copy)
    for name in (".venv/private.txt", "runs/evt/private.txt"):
        (copy / name).parent.mkdir(parents=True)
        (copy / name).write_text("private")
    return copy


@pytest.fixture(scope="module")
def cluster(s3_bucket, tmp_path_factory):
    # This comes after a job's upload on the path, and before the installed package.
    decoy = tmp_path_factory.mktemp("decoy")
    (decoy / "evtcefr.py").write_text("raise ImportError('evtcefr was not uploaded')")
    with ray_nodes(PYTHONPATH=str(decoy), OMP_NUM_THREADS="1", **s3_bucket.environment) as nodes:
        nodes.start("--num-cpus=1", "--num-gpus=0")
        nodes.workers = [
            nodes.start_worker(
                cpus=2, gpus=1, CUDA_VISIBLE_DEVICES=gpu, XDG_CACHE_HOME=str(nodes.folder / gpu)
            )
            for gpu in ("70", "71")  # declared, and on no real machine
        ]
        yield nodes


@pytest.fixture(scope="module")
def submit(cluster, checkout):
    def run(script, *arguments):
        options = ["--address", cluster.dashboard, "--working-dir", "."]
        command = ["ray", "job", "submit", *options, "--", "python", f"jobs/{script}.py", *arguments]
        return cluster.run(
            *command, cwd=checkout, capture_output=False, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )

    return run


@pytest.fixture(scope="module")
def bucket(s3_bucket):
    folder = locate(f"{s3_bucket.uri}/jobs")
    labels = np.random.default_rng(0).choice(EVT.labels, ROWS)
    write_table(pa.table({"text": tiny.sentences(ROWS), "label": labels}), folder / "items.parquet")
    return folder


@pytest.fixture(scope="module")
def train(submit, bucket, tmp_path_factory):
    encoder = tiny.encoder(tmp_path_factory.mktemp("encoder"), "mpnet")
    settings = [f"encoder={encoder}", "epochs=3", "batch_size=8", "checkpoint_steps=7", "zero_stage=2"]
    options = ["--data", bucket / "items.parquet", "--workers", 2, *(f"--set={each}" for each in settings)]
    return lambda name, *more: submit("train", "evt", "--out", bucket / name, *options, *more)


@pytest.fixture(scope="module")
def run(train, bucket):
    done = train("run")
    assert done.returncode == 0, done.stdout
    assert "\x1b[2K" not in done.stdout  # no progress bar in a log
    return bucket / "run"


_READS_ITS_FOLDER = """
import os, time
from evtcefr.cluster.session import ray_session

with ray_session():
    os.getcwd()
    unpacked = os.stat(__file__).st_mtime_ns
    time.sleep(3)
    assert os.stat(__file__).st_mtime_ns == unpacked
"""


def test_a_job_goes_on_only_when_the_nodes_of_its_machine_have_unpacked_it(cluster, checkout, tmp_path):
    shutil.copytree(checkout / "evtcefr", tmp_path / "evtcefr")
    (tmp_path / "job.py").write_text(_READS_ITS_FOLDER)
    options = ["--address", cluster.dashboard, "--working-dir", "."]
    done = cluster.run("ray", "job", "submit", *options, "--", "python", "job.py", cwd=tmp_path)
    assert done.returncode == 0, done.stdout


def test_training_gives_each_worker_its_own_gpu(run):
    record = (run / "run.json").read_json()
    assert (record["status"], record["restarts"]) == ("finished", 0)
    assert sorted(worker["gpu_ids"] for worker in record["workers"]) == [["70"], ["71"]]
    assert len({worker["node"] for worker in record["workers"]}) == 2
    validation_rows = sum(record["data"]["rows"]["validation"].values())
    assert [epoch["validation_rows"] for epoch in record["epochs"]] == [validation_rows] * 3


def test_the_upload_leaves_out_environments_and_runs(run, cluster):
    uploaded = [
        each.name for each in cluster.folder.glob("ray/session_2*/runtime_resources/working_dir_files/**/*")
    ]
    assert "train.py" in uploaded
    assert "private.txt" not in uploaded


def test_a_worker_killed_in_mid_epoch_changes_nothing(run, train, bucket, cluster):
    def rank():
        children = psutil.Process(cluster.workers[1].pid).children(recursive=True)
        return next(each for each in children if "RayTrainWorker" in each.name() + "".join(each.cmdline()))

    checkpoint = bucket / "killed" / "checkpoints" / "step-00000021"  # an epoch has 16 steps
    with ThreadPoolExecutor() as background:
        job = background.submit(train, "killed")
        wait_until(lambda: job.done() or (checkpoint / "state.json").exists(), seconds=600)
        rank().kill()
        assert job.result().returncode == 0, job.result().stdout

    assert "Going on from step" in job.result().stdout
    assert (bucket / "killed" / "run.json").read_json()["restarts"] == 1
    found, expected = (
        safetensors.torch.load((each / "model" / "model.safetensors").read_bytes())
        for each in (bucket / "killed", run)
    )
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


def test_labeling_and_evaluation_run_as_jobs(run, submit, bucket):
    done = submit("label", bucket / "items.parquet", "--model", run, "--out", bucket / "labelled")
    assert done.returncode == 0, done.stdout
    labelled = read_table(bucket / "labelled")
    assert sorted(labelled["text"].to_pylist()) == sorted(tiny.sentences(ROWS))
    (actor, *_) = (bucket / "labelled" / "_manifest.json").read_json()["actors"]
    assert actor["gpus"] in (["70"], ["71"])

    done = submit("evaluate", bucket / "items.parquet", "--model", run, "--out", bucket / "evaluation")
    assert done.returncode == 0, done.stdout
    metrics = json.loads((bucket / "evaluation" / "metrics.json").read_bytes())
    splits = read_table(run / "splits.csv")["split"].to_pylist()
    unseen = labelled.filter([split != "train" for split in splits])
    agreeing = np.mean(np.array(unseen["label"]) == np.array(unseen["evt_label"]))
    assert (metrics["n"], metrics["rows"]["trained_on"]) == (len(unseen), ROWS - len(unseen))
    assert metrics["metrics"]["accuracy"]["value"] == pytest.approx(agreeing)


def test_a_relative_out_fails_the_job_with_the_cause_in_its_last_lines(submit):
    done = submit("train", "evt", "--out", "runs/evt")
    assert done.returncode != 0
    assert "would vanish with the job" in "\n".join(done.stdout.splitlines()[-5:])
