"""KoBoToolbox's export of responses, which has the questions in its header."""

import os
import re
from itertools import groupby

import pyarrow as pa

from evtcefr.tables.columns import is_text_name
from evtcefr.tables.text_column import content_of

_ABOUT_THE_RESPONSE = re.compile(
    r"start|end|today|deviceid|username|phonenumber|simserial|subscriberid|imei|audit|instanceID|rootUuid"
    r"|(?:start|background)-(?:geopoint|audio)|(?:meta|formhub)/\w+|_\w+|.*_URL"
    r"|_.*_(?:latitude|longitude|altitude|precision)",
    re.DOTALL | re.IGNORECASE,
)
_LONGEST_QUESTION = 2000
_TICKS = {"0", "1", "0.0", "1.0", "true", "false"}


def kobo_questions(sample: pa.Table) -> dict[str, str]:
    """Each question's wording by its first column; nothing if this is no such export."""
    names = sample.column_names
    lower = {name.lower() for name in names}
    if "_uuid" not in lower or not {"_id", "_index", "_submission_time"} & lower:
        return {}
    if any(is_text_name(name) and content_of(sample[name]).is_varied_prose for name in names):
        return {}  # the form collected texts
    asked = [name for name in names if not _ABOUT_THE_RESPONSE.fullmatch(name)]
    # Where several answers may be ticked, each has a column "question/answer". The question may have none.
    known = set(asked)
    asked = [name for name in asked if known.isdisjoint(_beginnings(name))]
    questions: dict[str, str] = {}
    latest = None
    for are_ticks, group in groupby(asked, lambda name: "/" in name and _holds_ticks(sample[name])):
        columns = list(group)
        for index, name in enumerate(columns):
            if are_ticks and latest and name.startswith(f"{latest}/"):
                continue
            latest = _shared_question(columns[index : index + 2]) if are_ticks else name
            questions[name] = latest.strip("*# ")  # Markdown's bold type and headings
    return questions


def _beginnings(name: str) -> list[str]:
    return [name[: slash.start()] for slash in re.finditer("/", name[:_LONGEST_QUESTION])]


def _holds_ticks(column: pa.ChunkedArray) -> bool:
    return all(str(value).lower() in _TICKS for value in column.drop_null().unique().to_pylist())


def _shared_question(columns: list[str]) -> str:
    """A question or an answer may hold a slash of its own."""
    shared = os.path.commonprefix(columns) if len(columns) > 1 else ""  # noqa: RUF071
    return shared.rpartition("/")[0] or columns[0]
