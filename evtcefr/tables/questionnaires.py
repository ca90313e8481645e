"""The items of a Qualtrics survey (.qsf), a Qualtrics CSV export or a REDCap data dictionary."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.tables.cells import text_table
from evtcefr.tables.columns import fold
from evtcefr.tables.limits import MAX_JSON_CHARACTERS
from evtcefr.tables.records import parse_json
from evtcefr.tables.storage import Location
from evtcefr.tables.text import TextFile, strip_html

log = logging.getLogger(__name__)

Item = dict[str, Any]

# Qualtrics question types that ask nothing, and those whose "choices" are statements to be rated.
_NOT_QUESTIONS = {"DB", "Timing", "Meta", "Captcha"}
_WITH_STATEMENTS = {"Matrix", "SBS", "Slider"}
_QUESTION_ID = re.compile(r"(?:\d+_)?(QID\d+)(.*)")
_NOT_AN_ANSWER = re.compile(
    r"_(DO|(FIRST|LAST)_CLICK|PAGE_SUBMIT|CLICK_COUNT|BROWSER|VERSION|OS|RESOLUTION)$|_TEXT_."
)
_REDCAP_LAYOUTS = (
    {"field": "Variable / Field Name", "form": "Form Name", "section": "Section Header", "type": "Field Type",
     "text": "Field Label", "matrix": "Matrix Group Name"},
    {"field": "field_name", "form": "form_name", "section": "section_header", "type": "field_type",
     "text": "field_label", "matrix": "matrix_group_name"},
)  # fmt: skip
_NOT_FIELDS_TO_ANSWER = {"descriptive", "calc", "file", "sql"}


def read_qsf(file: Location) -> pa.RecordBatchReader:
    survey = parse_json(TextFile(file).read(MAX_JSON_CHARACTERS), file)
    try:
        items = list(_survey_items(survey["SurveyElements"]))
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f"{file} is not a Qualtrics survey. Export it again with Tools, Import/Export."
        ) from error
    return _items(("question_id", "export_tag", "block", "type", "stem", "text"), items)


def items_if_questionnaire(table: pa.RecordBatchReader, file: Location) -> pa.RecordBatchReader:
    """The items, if `table` is a REDCap dictionary or a Qualtrics export; else `table` as it is."""
    spelled = {fold(name): name for name in table.schema.names}
    for layout in _REDCAP_LAYOUTS:
        columns = {role: spelled.get(fold(name), "") for role, name in layout.items()}
        if all(columns[role] for role in ("field", "form", "type", "text")):
            rows = (row for batch in table for row in batch.to_pylist())
            fields = ({role: str(row.get(name) or "") for role, name in columns.items()} for row in rows)
            return _items(("field", "form", "section", "type", "stem", "text"), _redcap_items(fields, file))

    def batches() -> Iterator[pa.RecordBatch]:
        yield from chain(opening, table)

    if not any(re.fullmatch(r"responseid|startdate|q\d+.*", name) for name in spelled):
        return table
    opening = [batch for _, batch in zip(range(2), table, strict=False)]
    top = pa.Table.from_batches(opening, table.schema).slice(0, 2).to_pylist()
    if len(top) == 2 and any(map(_import_id, top[1].values())):
        return _items(("question_id", "export_tag", "stem", "text"), _export_items(top[0], top[1], file))
    return pa.RecordBatchReader.from_batches(table.schema, batches())


def _items(columns: tuple[str, ...], items: Iterable[Item]) -> pa.RecordBatchReader:
    rows = ({name: value or None for name, value in item.items()} for item in items)
    return text_table(pa.schema([(name, pa.string()) for name in columns]), rows)


def _keyed(collection: Any) -> dict[str, Any]:
    """Qualtrics writes a mapping whose keys happen to be 0, 1, … as a list."""
    return (
        {str(key): value for key, value in enumerate(collection)}
        if isinstance(collection, list)
        else collection or {}
    )


def _survey_items(elements: list[Any]) -> Iterator[Item]:
    payloads = defaultdict(list)
    for element in elements:
        payloads[element["Element"]].append(element["Payload"])
    questions = {question["QuestionID"]: question for question in payloads["SQ"]}
    for block in (block for blocks in payloads["BL"] for block in _keyed(blocks).values()):
        for entry in block.get("BlockElements") or ():
            question = questions.pop(entry.get("QuestionID"), None)
            if question and block.get("Type") != "Trash":
                yield from _question_items(question, block.get("Description"))
    if not payloads["BL"]:
        yield from (item for question in questions.values() for item in _question_items(question, None))


def _question_items(question: Any, block: str | None) -> Iterator[Item]:
    kind, tag = question["QuestionType"], question.get("DataExportTag")
    if kind in _NOT_QUESTIONS:
        return
    wording = strip_html(str(question.get("QuestionText") or ""))
    shared = {"question_id": question["QuestionID"], "block": block, "type": kind}
    statements = _keyed(question.get("Choices")) if kind in _WITH_STATEMENTS else {}
    if not statements:
        yield {**shared, "export_tag": tag, "text": wording}
        return
    tags = _keyed(question.get("ChoiceDataExportTags"))
    for key in dict.fromkeys([*map(str, question.get("ChoiceOrder") or ()), *statements]):
        if key in statements:
            text = strip_html(str(statements[key].get("Display", "")))
            yield {**shared, "export_tag": tags.get(key) or f"{tag}_{key}", "stem": wording, "text": text}


def _import_id(cell: Any) -> str:
    """The id in a cell of an export's third row, such as {"ImportId":"QID1"}."""
    found = re.match(r"""\{\s*["']ImportId["']\s*:\s*["']([^"']*)""", str(cell))
    return found[1] if found else ""


def _export_items(wordings: dict[str, Any], ids: dict[str, Any], file: Location) -> Iterator[Item]:
    log.info("%s is a Qualtrics export: reading its questions, not its responses.", file)
    questions = defaultdict(list)
    for tag, cell in ids.items():
        found = _QUESTION_ID.fullmatch(_import_id(cell))
        if found and not _NOT_AN_ANSWER.search(found[2]):
            questions[found[1]].append(
                (tag, found[2], strip_html(str(wordings[tag] or "")), "choiceId" in cell)
            )
    for question_id, columns in questions.items():
        # The box beside "Other" is part of its question.
        columns = [column for column in columns if not column[1].endswith("_TEXT")] or columns
        # A statement's column is headed "stem - statement", and either part may hold a dash of its own.
        shared = os.path.commonprefix([wording for _, _, wording, _ in columns])  # noqa: RUF071
        seen = set()
        for tag, part, wording, one_choice in columns:
            wording = wording.rpartition(" - ")[0] if one_choice and " - " in wording else wording
            wording = wording.removesuffix(" - Selected Choice")
            cut = shared[: len(wording)].rfind(" - ") if part not in ("", "_TEXT") else -1
            stem, text = (wording[:cut], wording[cut + 3 :]) if cut >= 0 else (None, wording)
            if (part, text) not in seen:
                yield {"question_id": question_id, "export_tag": tag, "stem": stem, "text": text}
            seen.add((part, text))


def _redcap_items(fields: Iterable[dict[str, str]], file: Location) -> Iterator[Item]:
    log.info("%s is a REDCap data dictionary: reading the labels of the fields that people answer.", file)
    form = section = ""
    stems: dict[str, str] = {}
    for field in fields:
        heading = strip_html(field["section"])
        section = heading or (section if field["form"] == form else "")
        form = field["form"]
        # REDCap keeps a matrix's header in the section header of its first field.
        stem = stems.setdefault(field["matrix"], heading) if field["matrix"] else None
        if field["type"].strip().lower() not in _NOT_FIELDS_TO_ANSWER:
            yield {**field, "section": section, "stem": stem, "text": strip_html(field["text"])}
