"""What users' programs may rely on is listed in public_interface.txt. A line may be added, never changed."""

import inspect
from dataclasses import fields
from pathlib import Path
from typing import get_args

import typer

import evtcefr
from evtcefr.cli import app
from evtcefr.training.recipe import Recipe, bundled_recipes

LISTED = set(Path(__file__).with_name("public_interface.txt").read_text().splitlines())


def of_command(name, command):
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from of_command(f"{name} {word}", subcommand)
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield " ".join([name, *(each.name.upper() for each in arguments)])
    for each in command.params:
        if each not in arguments:
            yield from (f"{name} {flag}" for flag in each.opts + each.secondary_opts)


def of_function(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind is each.VAR_KEYWORD:
            [keywords] = get_args(each.annotation)
            yield from (f"{name}({keyword})" for keyword in keywords.__annotations__)
            continue
        position = "" if each.kind is each.KEYWORD_ONLY else f"{place}: "
        default = "" if each.default is each.empty else f"={each.default!r}"
        yield f"{name}({position}{each.name}{default})"


def offered():
    yield from of_command("evtcefr", typer.main.get_command(app))
    for name in evtcefr.__all__:
        yield f"evtcefr.{name}"
        if inspect.isfunction(value := getattr(evtcefr, name)):
            yield from of_function(f"evtcefr.{name}", value)
    yield from of_function("evtcefr.Predictor.predict", evtcefr.Predictor.predict)
    yield from (f"evtcefr.Prediction.{field.name}" for field in fields(evtcefr.Prediction))
    yield from (f"recipe {name}" for name in bundled_recipes())
    yield from (f"setting {field.name}" for field in fields(Recipe))


def test_everything_listed_is_still_offered():
    assert sorted(LISTED - set(offered())) == []


def test_nothing_becomes_public_without_being_listed():
    assert sorted(set(offered()) - LISTED) == []
