"""What a command is asked to read, and how."""

import io
from dataclasses import dataclass, field
from typing import TypedDict

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location

INPUT_FORMATS = {
    "csv": "delimited", "tsv": "delimited", "xlsx": "workbook", "parquet": "parquet", "jsonl": "jsonl",
    "json": "json", "lines": "lines", "txt": "lines", "essay": "essay", "docx": "essay", "qsf": "qsf",
    "efcamdat": "efcamdat", "xml": "efcamdat", "questions": None, "responses": None,
}  # fmt: skip
"""The reader for each value of --input-format. The last two choose a part of a survey's export."""


class Layout(TypedDict, total=False):
    """The options that override a guess about a file.

    Attributes:
        header_row: The row of column names, numbered as a spreadsheet shows it. 0 means that there is none.
        encoding: That of a text file, such as "cp1250" or "mac_roman".
        input_format: How to read the file, whatever its name says. docs/files.md lists the values.
    """

    header_row: int | None
    encoding: str | None
    input_format: str | None


LAYOUT_OPTIONS = tuple(Layout.__annotations__)


@dataclass(frozen=True)
class Input:
    """A file, folder or glob, with the options that say how to read it. None leaves a choice to evtcefr."""

    location: Location
    sheet: str | None = None
    text_column: str | None = None
    stem_column: str | None = None
    label_column: str | None = None
    group_column: str | None = None
    level_base: int | None = None
    header_row: int | None = None
    encoding: str | None = None
    input_format: str | None = None
    unit: str | None = None
    """What the model rates: a questionnaire's "item", or a "text" that someone wrote."""

    def __post_init__(self) -> None:
        if self.header_row is not None and self.header_row < 0:
            raise UserError(
                f"--header-row is a row's number, or 0 for none, and cannot be {self.header_row}."
            )
        if self.input_format is not None:
            if (name := self.input_format.lower().lstrip(".")) not in INPUT_FORMATS:
                raise UserError(f'There is no input format "{name}". Use one of {", ".join(INPUT_FORMATS)}.')
            object.__setattr__(self, "input_format", name)
        try:
            io.TextIOWrapper(io.BytesIO(), "utf-8" if self.encoding is None else self.encoding)
        except LookupError as error:
            raise UserError(
                f'There is no encoding "{self.encoding}". Give a name such as utf-8, cp1250 or mac_roman.'
            ) from error

    @property
    def name(self) -> str:
        return self.location.name

    @property
    def address(self) -> str:
        """For a record of the input. The query is left out, since it may hold a key."""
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
    """The values that folders named ``key=value`` give to all of its rows."""
    is_questionnaire: bool = False
    """Whether its items are to be found, and given the columns that all questionnaires have."""
    found: dict[str, pa.Table] = field(default_factory=dict, compare=False, repr=False)
    """What was slow to find in it."""

    def __str__(self) -> str:
        return str(self.location)
