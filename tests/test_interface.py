import inspect
import os
import re
import subprocess
import sys

import pytest
import typer

import evtcefr
from evtcefr.cli import app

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


def commands(name="", command=None):
    command = command or typer.main.get_command(app)
    for word, each in getattr(command, "commands", {}).items():
        yield from commands(f"{name}_{word}".lstrip("_"), each)
    if name in evtcefr.__all__:
        yield name, command


@pytest.mark.parametrize(("name", "command"), list(commands()))
def test_a_command_has_the_defaults_of_its_function(name, command):
    parameters = inspect.signature(getattr(evtcefr, name)).parameters
    for option in command.params:
        if option.name in parameters and not option.required:
            assert (option.default or None) == (parameters[option.name].default or None), option.name


@pytest.mark.parametrize("name", [name for name in evtcefr.__all__ if name.islower() and name[0] != "_"])
def test_a_public_functions_docstring_has_an_example_and_every_argument(name):
    function = getattr(evtcefr, name)
    assert f">>> {'[model' if name == 'models' else f'evtcefr.{name}('}" in function.__doc__
    described = set(
        re.findall(r"\w+", " ".join(re.findall(r"^ {8}([\w*, ]+):", function.__doc__, re.MULTILINE)))
    )
    assert set(inspect.signature(function).parameters) <= described
