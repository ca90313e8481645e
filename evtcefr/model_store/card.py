"""A model card: the README.md of a model folder, in the form that the Hugging Face Hub reads.

The Hub's client is slow to import, so only what writes or reads a card imports it.
"""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import yaml

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location
from evtcefr.tasks.task import Task
from evtcefr.terminal import printable

if TYPE_CHECKING:
    from huggingface_hub import ModelCard

CARD_FILE = "README.md"


def write_card(
    folder: Location, task: Task, *, title: str, notice: str | None, paragraphs: Iterable[str]
) -> None:
    """Write the card of the model in `folder`. `paragraphs` are Markdown, and empty ones are left out."""
    from huggingface_hub import ModelCard, ModelCardData

    data = ModelCardData(
        language="en", library_name="evtcefr", pipeline_tag="text-classification", tags=["evtcefr", task.name]
    )
    opening = [f"# {title}", f"**{notice}**"] if notice else [f"# {title}"]
    text = "\n\n".join(each.strip() for each in [*opening, *paragraphs] if each)
    card = ModelCard(f"---\n{data.to_yaml()}\n---\n\n{text}\n")
    (folder / CARD_FILE).write_bytes(card.content.encode())


def read_card(folder: Location) -> "ModelCard | None":
    """The card of the model in `folder`, if it has one."""
    from huggingface_hub import ModelCard

    file = folder / CARD_FILE
    if not file.exists():
        return None
    try:
        return ModelCard(file.read_bytes().decode("utf-8-sig", "replace"), ignore_metadata_errors=True)
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise UserError(
            f"The lines between the two --- at the top of {file} are not valid metadata. Correct them."
        ) from error


def limits_section(task: Task) -> str:
    return (
        f"## Limits\n\n{task.limits} It assists human judgement, "
        "and is not for high-stakes decisions about a person on its own."
    )


def as_markdown(paragraph: str) -> str:
    """Names of files, columns and models are the user's, and must not become links, images or HTML."""
    return re.sub(r"[\\`*_\[<>&~$]", r"\\\g<0>", printable(" ".join(paragraph.split())))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table whose first column names its rows, and whose others hold numbers."""
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
