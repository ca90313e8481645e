"""The options that say how to read an input. The command line and the web form are made from them."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from evtcefr.errors import UserError
from evtcefr.front_end import option

Precision = Literal["auto", "fp32", "bf16", "fp16", "int8"]
INPUT_FORMATS = {
    "csv": "delimited", "tsv": "delimited", "xlsx": "workbook", "parquet": "parquet", "jsonl": "jsonl",
    "json": "json", "lines": "lines", "txt": "lines", "essay": "essay", "docx": "essay", "qsf": "qsf",
    "efcamdat": "efcamdat", "xml": "efcamdat", "questions": None, "responses": None,
}  # fmt: skip
"""The reader for each `input_format`. The last two choose a part of a survey's export."""


def _option(title: str, metavar: str | None, help: str, default: Any = None) -> Any:
    return field(default=default, metadata={"title": title, "metavar": metavar, "help": help})


@dataclass(frozen=True, kw_only=True)
class Reading:
    """None leaves a choice to evtcefr, which says what it chose."""

    text_column: str | None = _option(
        "Column of texts", "COLUMN", "The column of texts. Default: the obvious one."
    )
    stem_column: str | None = _option(
        "Column of stems", "COLUMN", "Read each item after its stem in this column. Default: one named stem."
    )
    no_stem: bool = _option("Leave out stems", None, "Read the items without their stems.", False)
    label_column: str | None = _option(
        "Column of labels", "COLUMN", "The column of labels. Default: the obvious one."
    )
    level_base: int | None = _option(
        "Number of A1", "0|1", "For levels given as numbers: the number that means A1."
    )
    group_column: str | None = _option(
        "Column of groups",
        "COLUMN",
        "The learner, prompt or instrument that rows cluster by. Default: the obvious one.",
    )
    no_groups: bool = _option(
        "Rows are independent", None, "Treat each row as independent of the others.", False
    )
    sheet: str | None = _option("Sheet", "NAME", "The sheet to read from a workbook.")
    header_row: int | None = _option(
        "Row of column names", "N", "The row of column names, or 0 for none. Default: a guess."
    )
    encoding: str | None = _option("Encoding", "NAME", "Of a text file, such as cp1250. Default: a guess.")
    input_format: str | None = _option(
        "Read as",
        "FORMAT",
        "csv, tsv, xlsx, parquet, jsonl, json, qsf, efcamdat; lines (a text a line) or essay (a text a "
        "file); a survey's questions or responses. Default: what the file's name suggests.",
    )

    def __post_init__(self) -> None:
        if self.stem_column is not None and self.no_stem:
            raise UserError(f"Give {option('stem_column')} or {option('no_stem', True)}, and not both.")
        if self.group_column is not None and self.no_groups:
            raise UserError(f"Give {option('group_column')} or {option('no_groups', True)}, and not both.")
        if self.level_base not in (None, 0, 1):
            raise UserError(
                f"{option('level_base')} is the number of the lowest level, 0 or 1, and cannot be "
                f"{self.level_base}."
            )
        if self.header_row is not None and self.header_row < 0:
            raise UserError(
                f"{option('header_row')} is a row's number, or 0 for none, and cannot be {self.header_row}."
            )
        if self.input_format is not None:
            if (name := self.input_format.lower().lstrip(".")) not in INPUT_FORMATS:
                raise UserError(f'There is no input format "{name}". Use one of {", ".join(INPUT_FORMATS)}.')
            object.__setattr__(self, "input_format", name)
        try:
            io.TextIOWrapper(io.BytesIO(), "utf-8" if self.encoding is None else self.encoding)
        except LookupError as error:
            raise UserError(
                f'There is no encoding "{self.encoding}". Give a name such as utf-8, cp1250 or mac_roman.'
            ) from error


@dataclass(frozen=True, kw_only=True)
class Labeling:
    """Which labels an analysis reads, or how it makes them."""

    model: Any = _option(
        "Model", "M", "Label INPUT first, unless this model has done so. Default, for raw texts: a ready one."
    )
    prefix: str | None = _option("Prefix", "NAME", "Which labels to read, if INPUT has several models'.")
    precision: Precision = _option(
        "Precision", None, "The encoder's number type. auto takes the fastest native float type.", "auto"
    )
    verbose: bool = _option("Verbose", None, "Show Ray's logs, which else go to a file.", False)


OPTIONS = {each.name: each for kind in (Reading, Labeling) for each in fields(kind)}
LAYOUT = ("header_row", "encoding", "input_format")
_ESSAYS = ("text_column", "sheet", *LAYOUT)
_ITEMS = ("text_column", "stem_column", "no_stem", "sheet", *LAYOUT)
_RATINGS = ("label_column", "level_base", "group_column", "no_groups")
_LABELING = tuple(each.name for each in fields(Labeling))
OPTIONS_OF = {
    "items": _ESSAYS,
    "codebook": ("sheet", *LAYOUT),
    "label": _ITEMS,
    "similar": _ITEMS,
    "coverage": (*_ITEMS, *_LABELING),
    "screen": (*_ITEMS, *_LABELING),
    "audit": (*_ITEMS, *_LABELING),
    "rate": (*_ESSAYS, *_LABELING),
    "progress": (*_ESSAYS, *_LABELING),
    "align": (*_ESSAYS, *_LABELING),
    "evaluate": (*_ITEMS, *_RATINGS),
    "adapt": (*_ESSAYS, *_RATINGS),
    "calibrate": (*_ITEMS, *_RATINGS),
    "train": (*_ITEMS, *_RATINGS),
}
"""The options that each command uses. It takes no others."""


def options_for(command: str, given: Mapping[str, Any]) -> tuple[Reading, Labeling]:
    """What a caller gave `command` as ``**reading``."""
    for name in given:
        if name not in OPTIONS_OF[command]:
            known = ", ".join(map(option, OPTIONS_OF[command]))
            raise UserError(f"{command} has no option {option(name)}. It reads its input with {known}.")
    reading = {name: value for name, value in given.items() if name not in _LABELING}
    labeling = {name: value for name, value in given.items() if name in _LABELING}
    return Reading(**reading), Labeling(**labeling)
