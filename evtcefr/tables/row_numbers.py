"""The numbers that a spreadsheet shows beside rows, which count its title, header and empty rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from evtcefr.tables.formats.delimited import delimited_row_numbers
from evtcefr.tables.formats.workbook import SeveralSheets, workbook_row_numbers
from evtcefr.tables.inputs import Input
from evtcefr.tables.listing import list_files
from evtcefr.tables.readers import naming_file_in_errors, open_file

_NUMBERS = {"delimited": delimited_row_numbers, "workbook": workbook_row_numbers}


def shown_rows(asked: Input, count: int) -> NDArray[np.int64]:
    """For each of the input's `count` rows. Where no one spreadsheet shows them, they count from 1."""
    plain = np.arange(1, count + 1)
    if asked.location.is_folder() or not asked.location.exists():
        return plain
    (file,) = list_files(asked)
    if file.is_questionnaire or file.format not in _NUMBERS:
        return plain
    try:
        with naming_file_in_errors(file):
            numbers = np.fromiter(_NUMBERS[file.format](file), np.int64)
    except SeveralSheets:
        return plain
    if len(numbers) == count:
        return numbers
    # A survey's export has up to two more header rows above its responses. Its questions are not rows at all.
    as_responses = replace(file, asked=replace(asked, input_format="responses"))
    are_responses = 0 < len(numbers) - count <= 2 and open_file(as_responses).schema == open_file(file).schema
    return numbers[-count:] if are_responses and count else plain
