"""The items in the question row of a Qualtrics export of responses."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import pyarrow as pa

from evtcefr.storage.locations import Location
from evtcefr.tables.cells import text_table
from evtcefr.tables.columns import fold
from evtcefr.tables.notes import note
from evtcefr.tables.text import strip_html

_IMPORT_ID = re.compile(r"""\s*\{\s*["']ImportId["']\s*:\s*["']([^"']*)""")
_QUESTION_ID = re.compile(r"(?:\d+_)?(QID\d+)(.*)")
_EXPORT_TAG = re.compile(r"(.+?)((?:[_#]\d+)*(?:_TEXT)?)", re.DOTALL)
# Display orders, timers, browser details, and Text iQ's topics and sentiments.
_NOT_AN_ANSWER = re.compile(r"_(DO|\w+_CLICK|PAGE_SUBMIT|CLICK_COUNT|BROWSER|VERSION|OS|RESOLUTION)$|_TEXT_.")
_ABOUT_THE_RESPONSE = re.compile(
    r"v\d+|(start|end|recorded)date|status|ipaddress|progress|duration\(inseconds\)|finished|responseid"
    r"|recipient\w+|external(data)?reference|location(latitude|longitude|accuracy)|distributionchannel|userlanguage"
)


class _Column(NamedTuple):
    tag: str
    part: str
    """What follows the question's id, such as ``_3`` for a matrix's third statement."""
    wording: str


def items_if_qualtrics(table: pa.RecordBatchReader, file: Location) -> pa.RecordBatchReader:
    """The items, if `table` is an export; else `table` as it is.

    Below the wordings, a CSV export has a row of ids. Excel exports and legacy ones do not.
    """
    opening = list(islice(table, 2))
    rows: list[dict[str, Any]] = pa.Table.from_batches(opening, table.schema).slice(0, 2).to_pylist()
    wordings, ids = [*rows, {}, {}][:2]
    if any(_IMPORT_ID.match(str(cell)) for cell in ids.values()):
        columns = _columns_by_id(wordings, ids)
    elif any(
        fold(tag) in ("responseid", "v1") and fold(str(cell)) == "responseid"
        for tag, cell in wordings.items()
    ):
        columns = _columns_by_tag(wordings)
    else:
        return pa.RecordBatchReader.from_batches(table.schema, chain(opening, table))
    note(f"{file} is a Qualtrics export: reading its questions, not its responses.")
    questions = defaultdict(list)
    for question_id, column in columns:
        questions[question_id].append(column)
    items = (item for question in questions.items() for item in _items(*question))
    return text_table(("question_id", "export_tag", "stem", "text"), items)


def _columns_by_id(wordings: dict[str, Any], ids: dict[str, Any]) -> Iterator[tuple[str, _Column]]:
    for tag, cell in ids.items():
        import_id = _IMPORT_ID.match(str(cell))
        found = import_id and _QUESTION_ID.fullmatch(import_id[1])
        if found and not _NOT_AN_ANSWER.search(found[2]):
            wording = strip_html(str(wordings[tag] or ""))
            # Where several answers may be ticked, each has a column, headed "question - answer".
            wording = wording.rsplit(" - ", 1)[0] if "choiceId" in cell else wording
            yield found[1], _Column(tag, found[2], wording)


def _columns_by_tag(wordings: dict[str, Any]) -> Iterator[tuple[str, _Column]]:
    for tag, cell in wordings.items():
        found = _EXPORT_TAG.fullmatch(tag)
        # Embedded data repeats its name in the question row.
        if found and cell not in (None, tag) and not _ABOUT_THE_RESPONSE.fullmatch(fold(tag)):
            yield found[1], _Column(tag, found[2], strip_html(str(cell)))


def _items(question_id: str, columns: list[_Column]) -> Iterator[dict[str, Any]]:
    # The box beside "Other" is part of its question.
    columns = [column for column in columns if not column.part.endswith("_TEXT")] or columns
    # A statement's column is headed "stem - statement", and either may hold a dash of its own.
    shared = os.path.commonprefix([column.wording for column in columns])  # noqa: RUF071
    distinct = {(column.part, column.wording): column for column in reversed(columns)}
    for tag, part, wording in sorted(distinct.values(), key=columns.index):
        wording = wording.removesuffix(" - Selected Choice")
        cut = -1 if part in ("", "_TEXT") else shared[: len(wording)].rfind(" - ")
        stem, text = (wording[:cut], wording[cut + 3 :]) if cut >= 0 else (None, wording)
        yield {"question_id": question_id, "export_tag": tag, "stem": stem, "text": text}
