"""What the page may ask about an upload. Each option is the commands' option of the same name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from evtcefr.reading import OPTIONS, OPTIONS_OF
from evtcefr.tasks import CEFR
from evtcefr.tasks.task import Task

MAX_ROWS, MAX_FILES = 20_000, 2000
TABLES = ("csv", "xlsx")
UPLOAD = "the upload"
"""The folder of a job's files, and so what a report calls several of them."""
READING_MODEL = "cefr-reading"
FURTHER_FILES = {"claims": "Corrected claims", "against": "Published items"}
"""The commands' options that name a second input, with what the page calls them."""


@dataclass(frozen=True)
class Report:
    title: str
    about: str
    command: str
    suits: Callable[[Task], bool]
    questions: tuple[str, ...]
    """The options that the page asks for when this report is chosen."""
    rare_questions: tuple[str, ...] = ()


def _has_items(task: Task) -> bool:
    return task.unit == "item"


def has_cefr_levels(task: Task) -> bool:
    return task.book is None and task.name == CEFR.name


_OF_A_CLASS = ("name_column", "prompt", "prompt_column")
REPORTS = {
    "coverage": Report(
        "Coverage report",
        "Which constructs the items measure, by instrument and scale. With a table for Word.",
        "coverage",
        _has_items,
        ("group_column", "scale_column", "intended_column"),
        ("claims",),
    ),
    "screen": Report(
        "Screen a draft",
        "Each item's fit, its faults of wording and its near-duplicates, and a short form.",
        "screen",
        _has_items,
        ("intended_column", "scale_column", "readers", "against"),
        ("length", "against_column", "min_similarity", "reading_model"),
    ),
    "similar": Report(
        "Similar items",
        "Items that say nearly the same, within and between instruments.",
        "similar",
        _has_items,
        ("group_column",),
        ("min_similarity",),
    ),
    "rate": Report(
        "Class report",
        "The class's spread, and the essays to read yourself.",
        "rate",
        has_cefr_levels,
        _OF_A_CLASS,
    ),
    "students": Report(
        "A page for each student",
        "To print and hand out, all at once or one alone.",
        "rate",
        has_cefr_levels,
        _OF_A_CLASS,
    ),
    "progress": Report(
        "Progress report",
        "How much learners gain over dates or waves, and whether groups differ.",
        "progress",
        has_cefr_levels,
        ("name_pattern", "learner_column", "wave_column", "date_column", "by"),
        ("wave_order", "date_order"),
    ),
    "align": Report(
        "Alignment report",
        "Which texts your class can read, and what makes the others hard.",
        "align",
        has_cefr_levels,
        ("target",),
        ("name_column", "reading_model", "paragraphs_of"),
    ),
}


def reports_for(task: Task) -> list[str]:
    return [kind for kind, report in REPORTS.items() if report.suits(task)]


class _Reporting(BaseModel):
    """The titles are what the page calls them."""

    model_config = ConfigDict(extra="ignore", str_max_length=10_000)

    group_column: str | None = Field(None, title="Column of instruments")
    scale_column: str | None = Field(None, title="Column of scales")
    intended_column: str | None = Field(None, title="Column of intended constructs")
    readers: str | None = Field(None, title="Readers' level")
    length: int | None = Field(None, title="Items a scale in the short form")
    against_column: str | None = Field(None, title="Column of published items")
    min_similarity: float | None = Field(None, title="Least similarity", allow_inf_nan=False)
    name_column: str | None = Field(None, title="Column of names")
    prompt: str | None = Field(None, title="The task that they answered")
    prompt_column: str | None = Field(None, title="Column of tasks")
    learner_column: str | None = Field(None, title="Column of learners")
    date_column: str | None = Field(None, title="Column of dates")
    wave_column: str | None = Field(None, title="Column of waves")
    by: str | None = Field(None, title="Groups to compare")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(None, title="Order in a date")
    wave_order: str | None = Field(None, title="Order of the waves")
    name_pattern: str | None = Field(None, title="Pattern of file names")
    target: str | None = Field(None, title="Target level")
    reading_model: str | None = Field(None, title="Model of reading texts")
    paragraphs_of: int | None = Field(None, title="Texts to rate by paragraph")
    format: Literal["csv", "xlsx"] | None = Field(None, title="Format of a report's tables")
    all_files: bool = Field(False, title="Reply with every file, as JSON")


_READING: dict[str, Any] = {
    name: (OPTIONS[name].type, Field(OPTIONS[name].default, title=OPTIONS[name].metadata["title"]))
    for name in OPTIONS_OF["label"]
}
Options = create_model("Options", __base__=_Reporting, **_READING)
READING = tuple(_READING)
TITLES = {name: str(field.title) for name, field in Options.model_fields.items()} | FURTHER_FILES
TITLES["model"] = "Model"
