import inspect
import os
import re
import subprocess
import sys

import pytest
import typer

import evtcefr
from evtcefr.cli import app
from evtcefr.reading import OPTIONS, OPTIONS_OF


def commands(words=(), command=None):
    command = command or typer.main.get_command(app)
    if words:
        yield words, command
    for word, each in getattr(command, "commands", {}).items():
        yield from commands((*words, word), each)


COMMANDS = dict(commands())
FUNCTIONS = {"_".join(words): each for words, each in COMMANDS.items() if "_".join(words) in evtcefr.__all__}
# What only the command line needs: how it spells the settings, and what it does beside listing.
ONLY_OPTIONS = {"train": {"assignments"}, "models": {"download", "as_json"}}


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
    assert all(words[0] in done.stdout for words in COMMANDS)


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_every_command_explains_itself(cli, words):
    outcome = cli(*words, "--help")
    assert outcome.status == 0
    assert " ".join(["evtcefr", *words]) in outcome.stdout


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


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_command_has_the_options_and_defaults_of_its_function(name):
    own = inspect.signature(getattr(evtcefr, name)).parameters.values()
    expected = {
        each.name: each.default for each in own if each.name not in ("reading", "settings", "on_epoch")
    }
    expected |= {each: OPTIONS[each].default for each in OPTIONS_OF.get(name.partition("_")[0], ())}
    options = [each for each in FUNCTIONS[name].params if each.name not in ONLY_OPTIONS.get(name, ())]
    assert {option.name for option in options} == set(expected)
    for option in options:
        if option.required:
            assert expected[option.name] is inspect.Parameter.empty, option.name
        else:
            default = () if option.multiple and option.default is None else option.default
            assert repr(default) == repr(expected[option.name]), option.name


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name not in ("models", "export")])
def test_a_function_refuses_an_option_that_it_does_not_use(name, tmp_path):
    function = getattr(evtcefr, name)
    own = inspect.signature(function).parameters
    needed = {
        each.name: "evt" for each in own.values() if each.default is each.empty and each.name != "reading"
    }
    needed |= {"out": tmp_path / "out"} | ({"target": "B1"} if "target" in needed else {})
    unused = {"nonsense", *OPTIONS} - {*own, *OPTIONS_OF[name.partition("_")[0]]}
    for option in unused:
        with pytest.raises(evtcefr.UserError, match=f"has no option `{option}`"):
            function(**needed, **{option: "x"})


def test_a_message_spells_an_option_as_its_reader_would(cli, tmp_path, evt_model):
    (tmp_path / "a.csv").write_text("a,b\nI like maths.,I like art.\n")
    assert (
        "with --text-column"
        in cli("label", tmp_path / "a.csv", "--model", evt_model, "--out", tmp_path / "b.csv").stderr
    )
    with pytest.raises(evtcefr.UserError, match="with `text_column`"):
        evtcefr.label(tmp_path / "a.csv", model=evt_model, out=tmp_path / "b.csv")


@pytest.mark.parametrize("name", [name for name in evtcefr.__all__ if name.islower() and name[0] != "_"])
def test_a_public_functions_docstring_has_an_example_and_every_argument(name):
    function = getattr(evtcefr, name)
    assert f">>> {'[model' if name == 'models' else f'evtcefr.{name}('}" in function.__doc__
    described = set(
        re.findall(r"\w+", " ".join(re.findall(r"^ {4}([\w*, ]+):", inspect.getdoc(function), re.MULTILINE)))
    )
    assert set(inspect.signature(function).parameters) <= described
