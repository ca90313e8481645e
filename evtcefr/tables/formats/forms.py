"""Exports with the items in their header: Google and Microsoft Forms, SurveyMonkey, Canvas and KoBo."""

import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from evtcefr.front_end import option
from evtcefr.notes import note
from evtcefr.tables.cells import text_table
from evtcefr.tables.columns import fold, is_text_name
from evtcefr.tables.content import words_in
from evtcefr.tables.formats.canvas import canvas_questions
from evtcefr.tables.formats.kobo import kobo_questions
from evtcefr.tables.formats.markup import strip_html
from evtcefr.tables.formats.responses import Opened, responses, wants_responses
from evtcefr.tables.inputs import InputFile
from evtcefr.tables.text_column import content_of

_TIMES = {"timestamp", "starttime", "zeitstempel", "horodateur", "marcatemporal", "datesubmitted"}
_ABOUT_THE_RESPONSE = _TIMES | {
    "id", "completiontime", "lastmodifiedtime", "email", "emailaddress", "username", "name", "firstname",
    "lastname", "score", "totalscore", "totalpoints", "quizfeedback", "respondentid", "collectorid",
    "startdate", "enddate", "ipaddress", "customdata", "customdata1", "responseid", "lastpage",
    "startlanguage", "seed",
}  # fmt: skip
_QUIZ_MARKS = re.compile(r"^(?:Points|Feedback) - |\[(?:Score|Feedback)\]$")
_NO_STATEMENT = {"", "response", "openendedresponse", "other(pleasespecify)"}
_COLUMNS = ("column", "stem", "text")


def items_if_form(opened: Opened, file: InputFile) -> pa.RecordBatchReader | None:
    """The items, or the responses if they are wanted; None if this is no such export."""
    names = opened.sample.column_names
    if _is_surveymonkey(opened.sample):
        if wants_responses(names, file):
            return responses(opened, file, "SurveyMonkey", header_rows=1)
        items = _surveymonkey_items(opened.sample)
    elif wants_responses(names, file):
        return None
    elif questions := canvas_questions(names) or kobo_questions(opened.sample):
        items = ({"column": name, "text": strip_html(wording)} for name, wording in questions.items())
    elif file.asked.input_format == "questions" or _is_form(opened.sample):
        items = _header_items(names)
    else:
        return None
    note(
        f"{file} is an export of a survey's responses: reading the items in its header. "
        f"{option('input_format', 'responses')} reads the rows."
    )
    return text_table(_COLUMNS, items)


def _is_surveymonkey(sample: pa.Table) -> bool:
    is_named_so = list(map(fold, sample.column_names[:2])) == ["respondentid", "collectorid"]
    return is_named_so and len(sample) > 0 and sample[0][0].as_py() is None


def _is_form(sample: pa.Table) -> bool:
    """Questions stand over ratings, and no column with a plain name holds sentences or labels."""
    names = sample.column_names
    if any(is_text_name(name) or fold(name).endswith("label") for name in names):
        return False
    questions = {name for name in names if words_in(name) > 3 or name.endswith("]")}
    if not questions:
        return False
    prose = {
        name for name in names if (content := content_of(sample[name])).is_varied_prose and content.words > 4
    }
    is_timed = bool(_TIMES.intersection(map(fold, names)))
    return len(questions - prose) >= (1 if is_timed else 2) and (is_timed or prose <= questions)


def _wordings(names: list[str]) -> Iterator[tuple[str, str]]:
    """Each column with its wording, which lacks the number that sets a repeated name apart."""
    known = set(names)
    for name in names:
        first, _, number = name.rpartition("_")
        if fold(name) not in _ABOUT_THE_RESPONSE and not _QUIZ_MARKS.search(name):
            is_unnamed = first == "column" and number.isdecimal()
            yield (
                name,
                "" if is_unnamed else strip_html(first if first in known and number.isdecimal() else name),
            )


def _header_items(names: list[str]) -> Iterator[dict[str, Any]]:
    """A grid's column is headed "stem [statement]"."""
    for name, wording in _wordings(names):
        stem, bracket, statement = wording.rpartition("[")
        while statement.count("]") > statement.count("[") + 1 and "[" in stem and len(statement) < 1000:
            stem, _, opening = stem.rpartition("[")
            statement = f"{opening}[{statement}"
        if bracket and wording.endswith("]"):
            yield {"column": name, "stem": stem.strip(), "text": statement[:-1].strip()}
        elif wording:
            yield {"column": name, "text": wording}


def _surveymonkey_items(sample: pa.Table) -> Iterator[dict[str, Any]]:
    """A question heads its first column only, and the row below has each column's statement."""
    question = ""
    for name, wording in _wordings(sample.column_names):
        question = wording or question
        statement = strip_html(str(sample[name][0].as_py() or ""))
        # Where several answers may be ticked, each has a column that repeats its own heading.
        is_a_choice = set(sample[name].drop_null().to_pylist()[1:]) == {statement}
        if fold(statement) not in _NO_STATEMENT and not is_a_choice:
            yield {"column": name, "stem": question, "text": statement}
        elif wording:
            yield {"column": name, "text": wording}
