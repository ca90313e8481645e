"""`train` in a Ray that the user has work of their own on."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import ray
from ray import tune

import evtcefr
from evtcefr.cluster import ray_session
from evtcefr.cluster.embedded import embedded_ray
from evtcefr.tables.writing import write_table
from evtcefr.tasks import EVT
from tests import tiny
from tests.labeling.corpora import numbered_texts
from tests.ray_nodes import wait_until

SWEEP = Path(__file__).parents[2] / "jobs" / "sweep.py"
pytestmark = [pytest.mark.ray, pytest.mark.cluster]


@pytest.fixture
def run(tmp_path):
    """The arguments of a small run, but for its folder."""
    write_table(numbered_texts(120).append_column("label", [np.tile(EVT.labels, 20)]), tmp_path / "items.csv")
    settings = {"encoder": str(tiny.encoder(tmp_path / "encoder", "bert")), "epochs": 2}
    return {"recipe": "evt-small", "data": tmp_path / "items.csv", "settings": settings}


def epochs(folder):
    return json.loads((folder / "run.json").read_text())["epochs"]


def test_training_beside_a_server_tells_its_caller_each_epoch_and_stops_if_the_caller_fails(run, tmp_path):
    heard, threads = [], set()

    def listen(figures):
        heard.append(figures)
        threads.add(threading.current_thread())

    def fail(figures):
        raise KeyError("the caller's own")

    def free_cpus():
        return ray.available_resources().get("CPU", 0)

    with ray_session() as cluster:
        server = ray.util.placement_group([{"CPU": 0.25}])
        ray.get(server.ready())
        wait_until(lambda: free_cpus() < cluster.cpus)
        evtcefr.train(**run, out=tmp_path / "run", on_epoch=listen)

        run["settings"] |= {"epochs": 100_000, "patience": None}
        with pytest.raises(KeyError, match="the caller's own"):
            evtcefr.train(**run, out=tmp_path / "endless", on_epoch=fail)
        wait_until(lambda: free_cpus() == cluster.cpus - 0.25, seconds=60, what="the worker to end")

    assert threads == {threading.current_thread()}
    assert heard == [
        {"epoch": each["number"], "step": each["step"], "loss": each["loss"], **each["metrics"]}
        for each in epochs(tmp_path / "run")
    ]


def test_a_trial_starts_gpu_workers_although_it_holds_every_cpu(run, tmp_path):
    def trial(config):
        evtcefr.train(**run, out=tmp_path / "run", on_epoch=tune.report)

    with embedded_ray(num_cpus=1, num_gpus=1, include_dashboard=False):
        (result,) = tune.Tuner(trial, run_config=tune.RunConfig(storage_path=tmp_path / "tune")).fit()
    assert result.error is None
    assert list(result.metrics_dataframe["loss"]) == pytest.approx(
        [each["loss"] for each in epochs(tmp_path / "run")]
    )
    assert json.loads((tmp_path / "run" / "run.json").read_text())["workers"][0]["gpu_ids"] == ["0"]


def test_a_sweep_ranks_its_runs_on_the_validation_rows_and_is_not_trained_twice(run, tmp_path):
    options = ["--data", "items.csv", "--out", "sweep", "--try", "learning_rate=1e-6,1e-2"]
    options += [f"--set={key}={value}" for key, value in run["settings"].items()]

    def ranking():
        done = subprocess.run(
            [sys.executable, SWEEP, "evt-small", *options],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return [line.split() for line in done.stdout.partition("best first:\n")[2].splitlines()]

    found, expected = ranking(), []
    for rate in ("1e-6", "1e-2"):
        folder = tmp_path / "sweep" / f"learning_rate={rate}"
        assert json.loads((folder / "run.json").read_text())["recipe"]["learning_rate"] == float(rate)
        expected.append((max(each["metrics"]["kappa"] for each in epochs(folder)), str(folder)))
    assert found == [[f"{kappa:.3f}", folder] for kappa, folder in sorted(expected, reverse=True)]

    written = {file: file.stat().st_mtime_ns for file in tmp_path.glob("sweep/*/model/*")}
    assert ranking() == found
    assert {file: file.stat().st_mtime_ns for file in written} == written
