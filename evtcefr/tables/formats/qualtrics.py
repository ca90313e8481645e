"""The items of a Qualtrics survey file (.qsf), in the order of its blocks."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location
from evtcefr.tables.cells import text_table
from evtcefr.tables.formats.records import parse_json
from evtcefr.tables.limits import MAX_JSON_CHARACTERS
from evtcefr.tables.text import TextFile, strip_html

Item = dict[str, Any]

# The question types that ask nothing, and those whose "choices" are statements to be rated.
_NOT_QUESTIONS = {"DB", "Timing", "Meta", "Captcha"}
_WITH_STATEMENTS = {"Matrix", "SBS", "Slider"}


def read_qsf(file: Location) -> pa.RecordBatchReader:
    survey = parse_json(TextFile(file).read(MAX_JSON_CHARACTERS), file)
    try:
        items = list(_survey_items(survey["SurveyElements"]))
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f"{file} is not a Qualtrics survey. Export it again with Tools, Import/Export."
        ) from error
    return text_table(("question_id", "export_tag", "block", "type", "stem", "text"), items)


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
