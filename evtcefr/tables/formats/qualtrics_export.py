"""A Qualtrics export of responses: the items in its question row, or the responses below that."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from evtcefr.front_end import option
from evtcefr.notes import note
from evtcefr.tables.cells import text_table
from evtcefr.tables.columns import fold
from evtcefr.tables.formats.qualtrics import wording_of
from evtcefr.tables.formats.responses import Opened, responses, wants_responses
from evtcefr.tables.inputs import InputFile

_IMPORT_ID = re.compile(r"""\s*\{\s*["']ImportId["']\s*:\s*["']([^"']*)""")
_QUESTION_ID = re.compile(r"(?:\d+_)?(QID\d+)(.*)")
_PART = re.compile(r"(?<=.)(?:[_#]\d{1,6}){0,6}(?:_TEXT)?\Z", re.DOTALL)
# Display orders, timers, browser details, uploads, scores, and Text iQ's topics and sentiments.
_NOT_AN_ANSWER = re.compile(
    r"_(?:DO(?:_\w{1,12})?|(?:FIRST|LAST)[_ ]CLICK|PAGE[_ ]SUBMIT|CLICK[_ ]COUNT|NPS_GROUP|FILE_[A-Z]{2,4})$"
    r"|^(?:Q[\d.]{1,9})?_(?:BROWSER|VERSION|OS|OPERATING SYSTEM|RESOLUTION|USER ?AGENT|ID|NAME|SIZE|TYPE)$"
    r"|_TEXT_.|^DO-(?:Q|BL|BR)-|^SC\d{1,3}$",
    re.IGNORECASE,
)
_NOT_A_QUESTION = re.compile(
    r"- ?(?:First Click|Last Click|Page Submit|Click Count|Display Order)$|^(?:Browser Meta Info|Timing) ?-"
)
_ABOUT_THE_RESPONSE = re.compile(
    r"v\d+|(start|end|recorded)date|status|ipaddress|progress|duration\(inseconds\)|finished|responseid"
    r"|recipient\w+|external(data)?reference|location(latitude|longitude|accuracy)|distributionchannel|userlanguage"
    r"|responseset"
)
_END_OF_A_STEM = re.compile(r"[?.:!…] ?-")


class _Column(NamedTuple):
    tag: str
    part: str
    """What follows the question's id, such as ``_3`` for a matrix's third statement."""
    wording: str


def items_if_qualtrics(opened: Opened, file: InputFile) -> pa.RecordBatchReader | None:
    """The items, or the responses if they are wanted; None if this is no export.

    Below the wordings, a CSV export has a row of ids. Excel exports and legacy ones do not.
    """
    rows: list[dict[str, Any]] = opened.sample.slice(0, 2).to_pylist()
    wordings, ids = [*rows, {}, {}][:2]
    has_ids = any(_IMPORT_ID.match(str(cell)) for cell in ids.values())
    if not (has_ids or _is_question_row(wordings)):
        return None
    if wants_responses(opened.sample.column_names, file):
        return responses(opened, file, "Qualtrics", header_rows=1 + has_ids)
    note(
        f"{file} is a Qualtrics export: reading its questions. {option('input_format', 'responses')} reads "
        "the rows."
    )
    questions = defaultdict(list)
    for question_id, column in _columns_by_id(wordings, ids) if has_ids else _columns_by_tag(wordings):
        if not _NOT_A_QUESTION.search(column.wording):
            questions[question_id].append(column)
    is_legacy = "ResponseID" in wordings.values()
    items = (item for question in questions.items() for item in _items(*question, is_legacy))
    return text_table(("question_id", "export_tag", "stem", "text"), items)


def _is_question_row(row: dict[str, Any]) -> bool:
    """In any language, it has words where a response has its id and its date."""
    cells = {fold(tag): cell for tag, cell in row.items() if isinstance(cell, str)}
    if "responseid" in (fold(cells.get(tag, "")) for tag in ("responseid", "v1")):
        return True
    about = [cells.get(tag, "0") for tag in ("responseid", "startdate")]
    return not any(character.isdigit() or character == "_" for character in "".join(about))


def _columns_by_id(wordings: dict[str, Any], ids: dict[str, Any]) -> Iterator[tuple[str, _Column]]:
    for tag, cell in ids.items():
        import_id = _IMPORT_ID.match(str(cell))
        found = import_id and _QUESTION_ID.fullmatch(import_id[1].replace("-", "_"))
        if found and not _NOT_AN_ANSWER.search(found[2]):
            wording = wording_of(wordings[tag])
            # Where several answers may be ticked, each has a column, headed "question - answer".
            wording = wording.rsplit(" - ", 1)[0] if "choiceId" in cell else wording
            yield found[1], _Column(tag, found[2], wording)


def _columns_by_tag(wordings: dict[str, Any]) -> Iterator[tuple[str, _Column]]:
    for tag, cell in wordings.items():
        part = _PART.search(tag)
        is_score = tag.startswith("SC") and len(str(cell).split()) < 4
        is_aside = _NOT_AN_ANSWER.search(tag) and (is_score or not tag.upper().startswith("SC"))
        # Embedded data repeats its name in the question row.
        if part and cell not in (None, tag) and not is_aside and not _ABOUT_THE_RESPONSE.fullmatch(fold(tag)):
            yield tag[: part.start()], _Column(tag, part[0], wording_of(cell))


def _items(question_id: str, columns: list[_Column], is_legacy: bool) -> Iterator[dict[str, Any]]:
    # The box beside "Other" is part of its question.
    columns = [column for column in columns if not column.part.endswith("_TEXT")] or columns
    # A statement's column is headed "stem - statement", and either may hold a dash of its own.
    shared = os.path.commonprefix([column.wording for column in columns])  # noqa: RUF071
    dash, cut = ("-", _legacy_cut(shared, len(columns))) if is_legacy else (" - ", shared.rfind(" - "))
    distinct: dict[tuple[str, str], str] = {}
    for tag, part, wording in columns:
        distinct.setdefault((part, wording.removesuffix(" - Selected Choice")), tag)
    for (part, wording), tag in distinct.items():
        is_split = part not in ("", "_TEXT") and 0 <= cut < len(wording)
        stem, text = (wording[:cut], wording[cut + len(dash) :]) if is_split else ("", wording)
        yield {"question_id": question_id, "export_tag": tag, "stem": stem.strip(), "text": text.strip()}


def _legacy_cut(shared: str, statements: int) -> int:
    """Older exports put no spaces around the dash, so one after a sentence's end is the surest."""
    ends = [found.end() - 1 for found in _END_OF_A_STEM.finditer(shared)]
    return ends[-1] if ends else shared.rfind("-") if statements > 1 else -1
