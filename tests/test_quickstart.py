"""The whole product in its own process, on an embedded Ray, with tiny models under the ready names."""

import ipaddress
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field

import pandas as pd
import psutil
import pytest

from evtcefr.training.recipe import load_recipe
from tests import tiny
from tests.ray_nodes import is_alive, kill_tree

pytestmark = [pytest.mark.ray, pytest.mark.cluster]


@dataclass
class Watched:
    status: int = 0
    output: str = ""
    addresses: set = field(default_factory=set)
    """Every address that one of its processes was seen to listen on or connect to."""
    left_behind: list = field(default_factory=list)


def run_watched(folder, *, interrupt_when=lambda: False):
    watched = Watched()
    unhelped = {
        key: value for key, value in os.environ.items() if not key.startswith(("RAY_", "GLOO_", "AWS_"))
    }
    processes = set()
    with (folder / "output").open("w+") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "evtcefr", "quickstart", "--out", "my runs"],
            cwd=folder,
            env=unhelped,
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        try:
            deadline, interrupted = time.monotonic() + 900, False
            while process.poll() is None:
                assert time.monotonic() < deadline
                with suppress(psutil.NoSuchProcess):
                    processes |= {
                        psutil.Process(process.pid),
                        *psutil.Process(process.pid).children(recursive=True),
                    }
                ids = {each.pid for each in processes}
                for connection in psutil.net_connections("tcp"):
                    if connection.pid in ids:
                        watched.addresses.add((connection.raddr or connection.laddr).ip)
                if not interrupted and (interrupted := interrupt_when()):
                    os.killpg(process.pid, signal.SIGINT)  # as a terminal sends Ctrl-C
                time.sleep(0.4)
            watched.left_behind = [each for each in processes if is_alive(each)]
        finally:
            for each in filter(is_alive, processes):
                kill_tree(each.pid)
        output.seek(0)
        watched.status, watched.output = process.returncode, output.read()
    return watched


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quickstart")
    tiny.model(folder / "evt@1", "evt", width=16, layers=9)
    tiny.pooled_model(folder / "cefr@1", layers=range(6, 9))
    for name in ("evt", "cefr"):
        shutil.copytree(folder / f"{name}@1", folder / f"{name}@2")
        shutil.copytree(folder / f"{name}@1", folder / name)
    return folder


@pytest.fixture(scope="module")
def interrupted(folder):
    return run_watched(folder, interrupt_when=lambda: any(folder.glob("my runs/evt/tensorboard/*")))


@pytest.fixture(scope="module")
def finished(folder, interrupted):
    return run_watched(folder)


def test_ctrl_c_stops_it_cleanly(interrupted):
    assert interrupted.status == 130, interrupted.output
    assert "Traceback" not in interrupted.output
    assert not interrupted.left_behind


def test_run_again_it_goes_on_labels_with_both_models_and_trains_each(folder, finished):
    assert finished.status == 0, finished.output
    assert (folder / "my runs" / "report" / "report.html").exists()
    assert not finished.left_behind
    for task, corpus in (("evt", "items"), ("cefr", "texts")):
        run = folder / "my runs" / task
        assert json.loads((run / "run.json").read_text())["status"] == "finished"
        labelled = pd.read_parquet(run.parent / f"{corpus}-labelled")
        assert labelled["text"].tolist() == pd.read_parquet(run.parent / f"{corpus}.parquet")["text"].tolist()
        assert labelled[f"{task}_label"].notna().all()


def test_its_output_fits_a_screen_and_quotes_no_figure(finished):
    lines = finished.output.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 100
    assert not re.search(r"\d\.\d\d|κ|QWK", finished.output)


def test_the_embedded_ray_keeps_to_loopback(interrupted, finished):
    addresses = [ipaddress.ip_address(each) for each in interrupted.addresses | finished.addresses]
    assert addresses
    assert [each for each in addresses if not (getattr(each, "ipv4_mapped", None) or each).is_loopback] == []


def test_a_run_keeps_its_recipe_splits_logs_and_evaluation(folder, finished):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = folder / "my runs" / "evt"
    record = json.loads((run / "run.json").read_text())
    assert load_recipe(run / "recipe.yaml") == load_recipe("evt-quick")
    sizes = pd.read_csv(run / "splits.csv")["split"].value_counts()
    metrics = json.loads((run / "evaluation" / "metrics.json").read_text())
    assert metrics["n"] == sizes["validation"]
    assert (
        f"{metrics['metrics']['kappa']['value']:.3f}".lstrip("-0")
        in (run / "model" / "README.md").read_text()
    )

    logs = EventAccumulator(str(run / "tensorboard")).Reload()
    assert [each.step for each in logs.Scalars("training/loss")] == list(range(1, record["steps"] + 1))
    kappas = [epoch["metrics"]["kappa"] for epoch in record["epochs"]]
    assert [each.value for each in logs.Scalars("validation/kappa")] == pytest.approx(kappas)


def test_the_commands_that_it_suggests_work(folder, finished, cli, monkeypatch):
    monkeypatch.chdir(folder)
    commands = [shlex.split(line)[1:] for line in finished.output.partition("Next:\n")[2].splitlines()]
    assert [command[0] for command in commands] == ["predict", "label", "models"]
    for command in commands:
        outcome = cli(*command)
        assert outcome.status == 0, outcome.stderr
    assert pd.read_excel("my runs/rated.xlsx")["cefr_label"].notna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "already holds a run"),
        (["--resume", "--set", "epochs=9"], "and is now 9"),
        (["--resume", "--data", "my runs/items.parquet"], "has other data"),
    ],
)
def test_a_run_is_neither_overwritten_nor_resumed_as_another(
    folder, finished, cli, monkeypatch, options, message
):
    monkeypatch.chdir(folder)
    outcome = cli("train", "evt-quick", "--out", "my runs/evt", *options)
    assert outcome.status == 2
    assert message in outcome.stderr
    assert (folder / "my runs" / "evt" / "model" / "evtcefr.json").exists()
