"""The page itself. It is plain files, and gets its words for labels and flags from the product."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Template

from evtcefr.inference.prediction import MAX_CHARACTERS
from evtcefr.reports import wording
from evtcefr.reports.html import SCRIPT_HASH
from evtcefr.serving.access import MAX_UPLOAD_BYTES
from evtcefr.serving.schemas import MAX_EXPLAINED_CHARACTERS
from evtcefr.serving.served import ServedModel
from evtcefr.serving.workbench.options import (
    MAX_FILES,
    MAX_ROWS,
    READING_MODEL,
    REPORTS,
    TITLES,
    has_cefr_levels,
    reports_for,
)
from evtcefr.tasks import CEFR

_HERE = Path(__file__).parent
# A report that the page shows inherits this policy, and has its styles and one script within it.
_POLICY = (
    "default-src 'self'; frame-src blob:; img-src data:; style-src 'self' 'unsafe-inline'; script-src 'self' "
    f"'{SCRIPT_HASH}'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# The results travel back with the files, and need room too.
_MAX_FILES_MB = (MAX_UPLOAD_BYTES >> 20) - 12


def add_page(app: FastAPI, served: Mapping[str, ServedModel], *, needs_key: bool) -> None:
    facts = {
        "models": {name: _facts_of(name, model) for name, model in served.items()},
        "reports": {
            kind: {
                "command": report.command,
                "questions": report.questions,
                "rareQuestions": report.rare_questions,
            }
            for kind, report in REPORTS.items()
        },
        "readingModel": READING_MODEL,
        "flags": wording.FLAGS,
        "limits": {
            "megabytes": _MAX_FILES_MB,
            "files": MAX_FILES,
            "rows": MAX_ROWS,
            "characters": MAX_CHARACTERS,
            "explained": MAX_EXPLAINED_CHARACTERS,
        },
        "notAChance": wording.NOT_A_CHANCE,
    }
    template = Template((_HERE / "index.html").read_text(encoding="utf-8"), autoescape=True)
    html = template.render(
        needs_key=needs_key,
        facts=facts,
        titles=TITLES,
        reports=REPORTS,
        levels=CEFR.labels,
        reading_model=READING_MODEL,
        reading_models=[
            name for name, each in served.items() if has_cefr_levels(each.task) and name != READING_MODEL
        ],
        caution=wording.CAUTION,
    )
    app.mount("/static", StaticFiles(directory=_HERE / "static"))

    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(html, headers={"Content-Security-Policy": _POLICY})


def _facts_of(name: str, model: ServedModel) -> dict[str, Any]:
    task, reports = model.task, reports_for(model.task)
    is_for_reading = "align" in reports and READING_MODEL in (name, model.summary["name"].partition("@")[0])
    return {
        "title": "How hard a text is to read" if is_for_reading else task.title,
        "unit": task.unit,
        "example": "model-written item" if task.book is None else "example",
        "labels": task.labels,
        "meanings": dict(task.meanings),
        "ordinal": task.ordinal,
        "readsTexts": is_for_reading,
        "reports": ["align"] if is_for_reading else reports,
    }
