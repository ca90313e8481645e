"""Tell a reader where to find a row of their input."""

from evtcefr.reports.outline import Row


def place_of(row: Row, suffix: str = "") -> str:
    """The spreadsheet's row or, for an item from a questionnaire's file, the number that it has there.

    `suffix` ends the names of the columns, in a table that has two rows of the input side by side.
    """
    counted, shown, file, number = (row.get(name + suffix) for name in ("row", "sheet_row", "file", "number"))
    is_from_a_questionnaire = counted == shown and file and f"number{suffix}" in row
    if is_from_a_questionnaire:
        return f"item {number}" if number else f"in {file}"
    return f"row {shown:,}"
