"""Where each row stands in the user's own file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.tables.inputs import PLACE, InputFile
from evtcefr.tables.readers import open_with_places

ADDED = 0
"""The number of a row that a person has added, and that stands in no file."""
_NUMBERED_FORMATS = ("delimited", "workbook", "lines")


@dataclass(frozen=True)
class Places:
    rows: NDArray[np.int64]
    """The number that a spreadsheet shows beside each row, which counts title, header and empty rows."""
    files: pa.Array | None = None
    """Each row's file, if there are several spreadsheets."""

    @classmethod
    def in_files(cls, files: Sequence[InputFile], count: int) -> Self:
        """Where nothing shows numbers beside the `count` rows, they are counted from 1."""
        counted = cls(np.arange(1, count + 1))
        if not files or any(file.is_questionnaire or file.format not in _NUMBERED_FORMATS for file in files):
            return counted
        numbers = []
        for file in files:
            table = open_with_places(file)
            if PLACE not in table.schema.names:
                return counted
            numbers.append(pa.chunked_array([batch[PLACE] for batch in table], pa.int64()).to_numpy())
        if len(files) == 1:
            return cls(numbers[0])
        file_of_row = np.repeat(np.arange(len(files)), list(map(len, numbers)))
        return cls(np.concatenate(numbers), pa.array([file.name for file in files]).take(file_of_row))

    def take(self, positions: NDArray[np.int64]) -> "Places":
        return Places(self.rows[positions], None if self.files is None else self.files.take(positions))

    def columns(self, positions: NDArray[np.int64]) -> dict[str, Any]:
        """For a table about the rows at `positions`."""
        columns = {"sheet_row": self.rows[positions]}
        if self.files is not None:
            columns["sheet_file"] = self.files.take(positions)
        return columns

    def in_words(self, positions: NDArray[np.int64]) -> list[str]:
        return [place_of(row) for row in pa.table(self.columns(positions)).to_pylist()]


def place_of(row: Mapping[str, Any], suffix: str = "") -> str:
    """The spreadsheet's row or, for an item from a questionnaire's file, the number that it has there.

    `row` has the `Places.columns`. `suffix` ends their names, in a table that has two rows side by side.
    """
    counted, shown, sheet, file, number = (
        row.get(name + suffix) for name in ("row", "sheet_row", "sheet_file", "file", "number")
    )
    if shown == ADDED:
        return "added by hand"
    is_from_a_questionnaire = counted == shown and file and f"number{suffix}" in row
    if is_from_a_questionnaire:
        return f"item {number}" if number else f"in {file}"
    return f"row {shown:,} of {sheet}" if sheet else f"row {shown:,}"
