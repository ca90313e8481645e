import os
import subprocess
import sys

import pytest

import evtcefr

COMMANDS = (
    "quickstart",
    "train",
    "predict",
    "label",
    "evaluate",
    "serve",
    "coverage",
    "progress",
    "align",
    "calibrate",
    "adapt",
    "models",
    "audit",
)


def test_help_imports_neither_torch_nor_ray():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "evtcefr", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "ray", "transformers", "deepspeed"}
    assert all(command in done.stdout for command in COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_explains_itself(cli, command):
    outcome = cli(command, "--help")
    assert outcome.status == 0
    assert f"evtcefr {command}" in outcome.stdout


@pytest.mark.parametrize("name", evtcefr.__all__)
def test_every_public_name_can_be_imported(name):
    assert getattr(evtcefr, name)


def test_a_mistake_gets_status_2_and_a_remedy(cli, tmp_path):
    outcome = cli("predict", "--model", tmp_path / "nothing", "I like maths.")
    assert (outcome.status, outcome.stdout) == (2, "")
    assert "evtcefr models" in outcome.stderr


def test_results_reach_a_terminal_that_has_only_ascii(tmp_path):
    (tmp_path / "coded.csv").write_text("label,second\nA1,A1\nB1,B2\nB2,B2\n")
    options = ["--task", "cefr", "--predicted-column", "second", "--resamples", "200", "--out", "out"]
    done = subprocess.run(
        [sys.executable, "-m", "evtcefr", "evaluate", "coded.csv", *options],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "0.667" in done.stdout
