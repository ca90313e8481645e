"""The XML export of EFCAMDAT, streamed.

Exports hold unclosed ``<br>`` and ``<code>`` tags, so they are not well-formed, and an XML parser that
recovers from that drops learners' words. This reader knows the export's tags and takes all else as text.
"""

import html
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.tables.cells import text_table
from evtcefr.tables.inputs import InputFile
from evtcefr.tables.limits import MAX_RECORD_CHARACTERS, MIB
from evtcefr.tables.text import TextFile

_CEFR_OF_LEVEL = {
    str(level): ("A1", "A2", "B1", "B2", "C1", "C2")[(level - 1) // 3] for level in range(1, 17)
}
_COLUMNS = ("writing_id", "learner_id", "nationality", "topic_id", "topic", "date", "grade", "level", "unit",
            "cefr", "text")  # fmt: skip
_WRITING = re.compile(r"<writing[\s>]")
_TAG = re.compile(
    r"<(/?)(writing|learner|topic|date|grade|text|change|selection|tag|symbol|correct|code)(\s[^<>]*|/)?>"
    r"|<!\[CDATA\[|\]\]>"
)
_ATTRIBUTE = re.compile(r"""\b(\w+)\s*=\s*["']([^"']*)""")
_ENTITY = re.compile(r"&#?\w{1,10};")
_LINE_BREAK = re.compile(r"</?br\s*/?>", re.IGNORECASE)


def read_efcamdat(file: InputFile) -> pa.RecordBatchReader:
    text = TextFile(file)
    with text.open() as stream:
        opening = stream.read(MIB)
    if "<!ENTITY" in opening:
        raise UserError(f"{file} declares XML entities, which are not expanded. An EFCAMDAT export has none.")
    if not re.search(r"<writings[\s>/]", opening):
        raise UserError(
            f"{file} is not an EFCAMDAT export, the only XML that can be read: it has no <writings>. "
            "Convert it to CSV or JSON Lines."
        )
    rows = (_row(writing, file) for writing in _writings(text))
    return text_table(_COLUMNS, rows)


def _writings(text: TextFile) -> Iterator[str]:
    rest = ""
    with text.open() as stream:
        while block := stream.read(MIB):
            *closed, rest = (rest + block).split("</writing>")
            for piece in closed:
                starts = [found.start() for found in _WRITING.finditer(piece)]
                yield from (piece[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False))
            if len(rest) > MAX_RECORD_CHARACTERS:
                raise UserError(
                    f"{text.file} has a writing past the limit of {MAX_RECORD_CHARACTERS:,} characters. "
                    "Export it again."
                )
    if _WRITING.search(rest) or not re.search(r"</writings>|<writings\s*/>", rest):
        raise UserError(f"{text.file} is cut short: it ends before </writings>. Download it again.")


def _row(writing: str, file: InputFile) -> dict[str, Any]:
    attributes: dict[str, dict[str, str]] = {}
    content: dict[str, list[str]] = {"topic": [], "date": [], "grade": [], "text": []}
    field = ""
    correcting = False
    literal = False
    position = 0
    for tag in _TAG.finditer(writing):
        if field and not correcting:
            piece = writing[position : tag.start()]
            content[field].append(piece if literal else _ENTITY.sub(lambda m: html.unescape(m[0]), piece))
        position = tag.end()
        closing, name, rest = tag.groups("")
        opens = not closing and not rest.endswith("/")
        if not name:
            literal = tag[0] != "]]>"
        elif name in ("tag", "symbol", "correct"):
            correcting = opens or (correcting and name != "tag")
        elif name == "change":
            correcting = False
        elif name in content and (field != "text" or name == "text"):
            field = name if opens else ""
        if name in ("writing", "learner", "topic") and not closing:
            attributes.setdefault(name, dict(_ATTRIBUTE.findall(rest)))

    own, learner, topic = (attributes.get(name, {}) for name in ("writing", "learner", "topic"))
    if own.get("level") not in _CEFR_OF_LEVEL:
        raise UserError(f"Writing {own.get('id')} of {file} has no level from 1 to 16. Export it again.")
    row = {name: "".join(pieces).strip() for name, pieces in content.items()}
    # A word that the teacher inserted leaves two spaces, which would show a model where the errors are.
    words = re.sub(" {2,}", " ", _LINE_BREAK.sub("\n", row["text"])).strip()
    return row | {
        "writing_id": own.get("id"),
        "learner_id": learner.get("id"),
        "nationality": learner.get("nationality"),
        "topic_id": topic.get("id"),
        "level": own["level"],
        "unit": own.get("unit"),
        "cefr": _CEFR_OF_LEVEL[own["level"]],
        "text": words,
    }
