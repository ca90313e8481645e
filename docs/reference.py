"""python -m docs.reference: write docs/commands.md from the program's own help."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import typer

from evtcefr.cli import app

PAGE = Path(__file__).with_name("commands.md")
_SHARED_BY = 5


def _commands(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    for own, each in getattr(command, "commands", {}).items():
        yield from (
            _commands(f"{name} {own}", each) if hasattr(each, "commands") else [(f"{name} {own}", each)]
        )


def _row(option: Any) -> str:
    choices = [each for each in get_args(option.type_descriptor.annotation) if isinstance(each, str)]
    is_option = option.opts[0].startswith("--")
    value = "|".join(choices) or option.metavar or option.name.upper()
    names = (
        ", ".join([*option.opts, *option.secondary_opts]) + f" {value}" * (not option.is_flag)
        if is_option
        else value
    )
    has_default = (
        option.default not in (None, "") and not isinstance(option.default, bool) and not option.required
    )
    words = (option.help or "") + f" Default: {option.default}." * has_default
    words += " Required." * (option.required and is_option)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in (f"`{names}`", words.strip())) + " |"


def reference() -> str:
    commands = dict(_commands("evtcefr", typer.main.get_command(app)))
    counts = Counter(
        _row(each) for command in commands.values() for each in command.params if not each.required
    )
    shared, table = [row for row, count in counts.items() if count >= _SHARED_BY], "| Option | |\n|---|---|\n"
    parts = ["# Commands", "This page is generated from `evtcefr COMMAND --help`."]
    for name, command in commands.items():
        own = [row for row in map(_row, command.params) if row not in shared]
        also = [f"`{each.opts[0]}`" for each in command.params if _row(each) in shared]
        parts += [f"## {name}", re.sub(r"(?m)^ +", "", command.help).strip(), table + "\n".join(own)]
        parts += [f"[Shared options](#shared-options): {', '.join(also)}."] * bool(also)
    return "\n\n".join([*parts, "## Shared options", table + "\n".join(shared)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
