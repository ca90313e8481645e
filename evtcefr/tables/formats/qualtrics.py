"""The items of a Qualtrics survey file (.qsf), in the order of its blocks."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.tables.cells import text_table
from evtcefr.tables.formats.markup import strip_html, without_placeholders
from evtcefr.tables.formats.records import parse_json
from evtcefr.tables.inputs import InputFile
from evtcefr.tables.limits import MAX_JSON_CHARACTERS
from evtcefr.tables.text import TextFile

Item = dict[str, Any]

# The question types that ask nothing, and those whose "choices" are statements to be rated.
_NOT_QUESTIONS = {"DB", "Timing", "Meta", "Captcha"}
_WITH_STATEMENTS = {"Matrix", "SBS", "Slider"}
_PIPED = re.compile(r"\$\{[^{}]{1,200}\}|\[(?:Field|QID\d{1,9})-[^\[\]]{1,80}\]")
_CARRIED_FROM = re.compile(r"q://(QID\d+)/")
_MOST_HAND_OVERS = 20
_NO_STATEMENT = re.compile(r"click to write (?:choice|statement) \d+|[\W\d_]*", re.IGNORECASE)


def read_qsf(file: InputFile) -> pa.RecordBatchReader:
    survey = parse_json(TextFile(file).read(MAX_JSON_CHARACTERS), file)
    try:
        items = list(_survey_items(survey["SurveyElements"]))
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f"{file} is not a Qualtrics survey. Export it again with Tools, Import/Export."
        ) from error
    return text_table(("question_id", "export_tag", "block", "type", "stem", "text"), items)


def wording_of(markup: object) -> str:
    return without_placeholders(strip_html(str(markup or "")), _PIPED)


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
    unplaced = dict(questions)
    for block in (block for blocks in payloads["BL"] for block in _keyed(blocks).values()):
        for entry in block.get("BlockElements") or ():
            question = unplaced.pop(entry.get("QuestionID"), None)
            if question and block.get("Type") != "Trash":
                yield from _question_items(question, block.get("Description"), questions)
    if not payloads["BL"]:
        yield from (
            item for question in questions.values() for item in _question_items(question, None, questions)
        )


def _question_items(question: Any, block: str | None, questions: dict[str, Any]) -> Iterator[Item]:
    kind = question["QuestionType"]
    tag = question.get("DataExportTag")
    if kind in _NOT_QUESTIONS:
        return
    wording = wording_of(question.get("QuestionText"))
    shared = {"question_id": question["QuestionID"], "block": block, "type": kind}
    statements = _statements(question, questions) if kind in _WITH_STATEMENTS else {}
    if not statements:
        yield {**shared, "export_tag": tag, "text": wording}
    tags = _keyed(question.get("ChoiceDataExportTags"))
    for key, text in statements.items():
        item = {**shared, "export_tag": tags.get(key) or f"{tag}_{key}"}
        if not _NO_STATEMENT.fullmatch(text):
            yield {**item, "stem": wording, "text": text}
        elif len(statements) == 1:  # a slider's only label is often left blank
            yield {**item, "text": wording}
    if len(statements) > 1 and all(map(_NO_STATEMENT.fullmatch, statements.values())):
        yield {**shared, "export_tag": tag, "text": wording}


def _statements(question: Any, questions: dict[str, Any]) -> dict[str, str]:
    """By their keys. Those that are carried forward from an earlier question come first, marked with x."""
    found: dict[str, str] = {}
    for hand_overs in range(_MOST_HAND_OVERS):
        choices = _keyed(question.get("Choices"))
        keys = dict.fromkeys([*map(str, question.get("ChoiceOrder") or ()), *choices])
        own = {
            "x" * hand_overs + key: wording_of(choices[key].get("Display")) for key in keys if key in choices
        }
        found = own | found
        source = _CARRIED_FROM.match(str(_keyed(question.get("DynamicChoices")).get("Locator")))
        if not source or source[1] not in questions:
            break
        question = questions[source[1]]
    return found
