"""What a command is asked to read, and how."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from evtcefr.reading import Reading
from evtcefr.storage.locations import Location

PLACE = "\0place"
"""A reader's last column, if it has one of this name, is the number that the file shows beside each row."""


@dataclass(frozen=True)
class Input(Reading):
    """A file, folder or glob, with the options that say how to read it."""

    location: Location
    unit: str | None = None
    """What the model rates: a questionnaire's "item", or a "text" that someone wrote."""

    @property
    def name(self) -> str:
        return self.location.name

    @property
    def is_archive(self) -> bool:
        return self.location.suffix == ".zip" and self.location.is_file()

    @property
    def address(self) -> str:
        """For a record of the input. A query may hold a key, and a local path the user's name."""
        if self.location.is_local:
            return self.name
        return str(self.location).removesuffix(f"?{self.location.query}")


@dataclass(frozen=True)
class InputFile:
    location: Location
    name: str
    """Its path below the folder that was asked for."""
    format: str
    asked: Input
    """The input that this file is part of, with its options."""
    partition: dict[str, pa.Scalar] = field(default_factory=dict)
    """The values that its path gives to all of its rows: folders named ``key=value``, or a student's name."""
    problem: str | None = None
    """Why an essay's file cannot be read, if that shows without opening it."""
    is_questionnaire: bool = False
    """Whether its items are to be found, and given the columns that all questionnaires have."""
    schema: pa.Schema | None = field(default=None, compare=False, repr=False)
    """Its columns, if they are known without opening it."""
    found: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """What was slow to find in it."""

    def __str__(self) -> str:
        """A message may end up in a report that is passed on, so it names no folder above the input."""
        return self.name
