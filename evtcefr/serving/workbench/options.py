"""What the page may ask about an upload. Each option is the commands' option of the same name."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from evtcefr.reading import OPTIONS, OPTIONS_OF

MAX_ROWS, MAX_FILES = 20_000, 2000
Export = Literal["csv", "xlsx", "coverage", "rate", "students", "progress", "align"]
REPORTS = {
    "evt": {"coverage": "Coverage report"},
    "cefr": {
        "rate": "Class report",
        "students": "A page for each student",
        "progress": "Progress report",
        "align": "Alignment report",
    },
}


class _Reporting(BaseModel):
    """The titles are what the page calls them."""

    model_config = ConfigDict(extra="ignore", str_max_length=1000)

    group_column: str | None = Field(None, title="Column of instruments")
    scale_column: str | None = Field(None, title="Column of scales")
    name_column: str | None = Field(None, title="Column of names")
    learner_column: str | None = Field(None, title="Column of learners")
    date_column: str | None = Field(None, title="Column of dates")
    wave_column: str | None = Field(None, title="Column of waves")
    by: str | None = Field(None, title="Column of groups")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(None, title="Order in a date")
    wave_order: str | None = Field(None, title="Order of the waves")
    name_pattern: str | None = Field(None, title="Pattern of file names")
    target: str | None = Field(None, title="Target level")


_READING: dict[str, Any] = {
    name: (OPTIONS[name].type, Field(OPTIONS[name].default, title=OPTIONS[name].metadata["title"]))
    for name in OPTIONS_OF["label"]
}
Options = create_model("Options", __base__=_Reporting, **_READING)
TITLES = {name: str(field.title) for name, field in Options.model_fields.items()}
