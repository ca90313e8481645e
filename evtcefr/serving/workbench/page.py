"""The page itself. It is plain files, and gets its words for labels and flags from the product."""

from collections.abc import Sequence
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Template

from evtcefr.inference.prediction import MAX_CHARACTERS
from evtcefr.reports import wording
from evtcefr.reports.html import SCRIPT_HASH
from evtcefr.serving.access import MAX_UPLOAD_BYTES
from evtcefr.serving.schemas import MAX_EXPLAINED_CHARACTERS
from evtcefr.serving.workbench.options import MAX_FILES, MAX_ROWS, REPORTS, TITLES
from evtcefr.tasks.task import Task

_HERE = Path(__file__).parent
# A report that the page opens inherits this policy, and has its styles and one script within it.
_POLICY = (
    "default-src 'self'; img-src data:; style-src 'self' 'unsafe-inline'; script-src 'self' "
    f"'{SCRIPT_HASH}'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# The results travel back with the files, and need room too.
_MAX_FILES_MB = (MAX_UPLOAD_BYTES >> 20) - 12


def add_page(app: FastAPI, tasks: Sequence[Task], *, needs_key: bool) -> None:
    facts = {
        "tasks": {
            task.name: {
                "unit": task.unit,
                "labels": task.labels,
                "meanings": dict(task.meanings),
                "ordinal": task.ordinal,
            }
            for task in tasks
        },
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
        tasks=tasks, needs_key=needs_key, facts=facts, titles=TITLES, reports=REPORTS, caution=wording.CAUTION
    )
    app.mount("/static", StaticFiles(directory=_HERE / "static"))

    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(html, headers={"Content-Security-Policy": _POLICY})
