"""Which column holds the texts, judged by its name and by its content."""

from collections.abc import Iterable, Mapping

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.notes import note
from evtcefr.tables.cells import values_of
from evtcefr.tables.columns import TEXT_NAMES, fold, is_text_name, listed, named_column
from evtcefr.tables.content import Content, words_in
from evtcefr.tables.inputs import Input
from evtcefr.tables.limits import BATCH_BYTES

SAMPLE_ROWS = 500
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())
# What a learner was asked, where the rows are learners' texts.
_PROMPTS = ("question", "questiontext", "item", "itemtext", "itemwording")
_OF_A_SURVEY = {"timestamp", "starttime", "respondentid", "uuid", "ncorrect", "itemtype"}
# Columns that may hold sentences, and are never taken for the texts unless the user says so.
_ABOUT_THE_TEXT = (
    "author", "citation", "comment", "construct", "feedback", "file", "instruction", "instrument", "label",
    "name", "note", "option", "passage", "problem", "prompt", "questionnaire", "reference", "remark", "scale",
    "section", "source", "stem", "task", "title", "topic",
)  # fmt: skip


class NoTextColumn(UserError):
    """No column plainly holds the texts, and none was named."""


def find_text_column(sample: pa.Table, asked: Input, *, quietly: bool = False) -> str:
    """The column that was asked for, or else the one that clearly holds the texts of the first rows."""
    names = sample.column_names
    if asked.text_column is not None:
        return named_column(names, asked.text_column, named_by="text_column", source=asked.name)
    taken = {fold(name) for name in (asked.stem_column, asked.label_column, asked.group_column) if name}
    contents = {name: content_of(sample[name]) for name in names if fold(name) not in taken}
    named = next(filter(None, ([n for n in names if fold(n) in group] for group in TEXT_NAMES)), [])
    doubts = {name: _doubt(name, contents, asked) for name in named}
    trusted = [name for name in named if not doubts[name]]
    others = [name for name in _rivals(contents) if name not in named and not is_about_the_text(name)]
    others = list(filter(is_text_name, others)) or others
    if len(trusted) == 1:
        return trusted[0] if quietly else _taking(trusted[0], doubts)
    if not trusted and len(others) == 1 and _is_safe_guess(others[0], doubts, names, asked):
        return others[0] if quietly else _taking(others[0], doubts)

    problem = f"several possible text columns ({listed(trusted)})" if trusted else "no obvious text column"
    reasons = "".join(f' Column "{name}" {doubt}.' for name, doubt in doubts.items() if doubt)
    is_headless = any(words_in(name) > 3 for name in names)
    raise NoTextColumn(
        f"{asked.name} has {problem}.{reasons} Its columns are: {listed(names)}. Name one with "
        f"{option('text_column')}"
        + (f", or add {option('header_row', 0)} if the file has no header row." if is_headless else ".")
    )


def first_rows(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> pa.Table:
    """Enough rows to judge the columns by."""
    kept, rows, size = [], 0, 0
    for batch in batches:
        kept.append(batch)
        rows, size = rows + len(batch), size + batch.nbytes
        if rows >= SAMPLE_ROWS or size >= BATCH_BYTES:
            break
    return pa.Table.from_batches(kept, schema).slice(0, SAMPLE_ROWS)


def content_of(column: pa.ChunkedArray) -> Content:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if kind in _TEXT_TYPES or pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return Content.of(column[:SAMPLE_ROWS].to_pylist())
    if kind in (pa.binary(), pa.large_binary()):
        return Content.of(values_of(column[:SAMPLE_ROWS].combine_chunks()))
    return Content.of(())


def _rivals(contents: Mapping[str, Content], of: str = "") -> list[str]:
    return [name for name, content in contents.items() if name != of and content.is_varied_prose]


def is_about_the_text(name: str) -> bool:
    folded = fold(name).removesuffix("text").removesuffix("s")
    return not is_text_name(name) and folded.endswith(_ABOUT_THE_TEXT)


_CODES, _REPEATS = "holds codes or numbers", "repeats the same few texts, as a prompt does"
_QUESTIONS, _WORDS, _EMPTY = "seems to hold the questions", "holds no sentences", "begins empty"


def _doubt(name: str, contents: Mapping[str, Content], asked: Input) -> str | None:
    """Why a column with a fitting name may not hold the texts. Only codes are doubted without a rival."""
    content = contents.get(name, Content.of(()))
    rivals = [each for each in _rivals(contents, of=name) if not is_about_the_text(each)]
    if content.is_codes:
        return _CODES
    if not rivals:
        return None
    if not content.filled:
        return _EMPTY
    if content.is_repeated:
        return _REPEATS
    if asked.unit == "text" and fold(name) in _PROMPTS:
        return _QUESTIONS
    return None if content.is_prose or fold(name) == "text" else _WORDS


def _is_safe_guess(name: str, doubts: Mapping[str, str | None], names: list[str], asked: Input) -> bool:
    """Items may be single words, and repeat in a table of answers. A long name may be a row of data."""
    if words_in(name) > 2 and not _OF_A_SURVEY & set(map(fold, names)):
        return False
    telling = {_CODES, _REPEATS, _QUESTIONS, _WORDS} if asked.unit == "text" else {_CODES}
    return set(doubts.values()) <= telling


def _taking(column: str, doubts: Mapping[str, str | None]) -> str:
    reasons = "".join(f' Column "{name}" {doubt}.' for name, doubt in doubts.items() if doubt)
    note(f'Taking the texts from column "{column}".{reasons}')
    return column
