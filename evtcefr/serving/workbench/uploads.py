"""The routes that take files. Each request brings all that it needs, and nothing outlasts it."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic import ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.requests import ClientDisconnect

from evtcefr.serving.access import MAX_UPLOAD_BYTES
from evtcefr.serving.refusals import Refusal
from evtcefr.serving.served import Models, ServedModel
from evtcefr.serving.workbench.jobs import MEMORY_LIMIT_MB, TIME_LIMIT_S, Jobs
from evtcefr.serving.workbench.options import (
    FURTHER_FILES,
    MAX_FILES,
    MAX_ROWS,
    READING,
    REPORTS,
    TABLES,
    TITLES,
    UPLOAD,
    Options,
    reports_for,
)

ERRORS = {
    400: f"The body is not a form, or has more than {MAX_FILES:,} files.",
    413: f"The body is over {MAX_UPLOAD_BYTES >> 20} MB.",
    422: (
        f"The files cannot be read, have more than {MAX_ROWS:,} rows, or need more than {TIME_LIMIT_S} "
        f"seconds or {MEMORY_LIMIT_MB:,} MB."
    ),
    429: "Too many files are being read. Try again after Retry-After seconds.",
    500: "The server failed on these files.",
}
_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "read": "application/json",
}
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Content-Disposition": "attachment",
}
_FILE = {"type": "string", "format": "binary"}
_SINGLE_FILES = ("results", "corrections", *FURTHER_FILES)


def add_routes(
    app: FastAPI, served: Mapping[str, ServedModel], models: Models, guarded: dict[str, Any]
) -> None:
    jobs = Jobs(served, models)
    for name in served:
        _add_routes_of(app, name, served, jobs, guarded)


def _add_routes_of(
    app: FastAPI, name: str, served: Mapping[str, ServedModel], jobs: Jobs, guarded: dict[str, Any]
) -> None:
    reports = reports_for(served[name].task)
    exports = [*TABLES, *reports]
    questions = [
        each for kind in reports for each in (*REPORTS[kind].questions, *REPORTS[kind].rare_questions)
    ]
    sources = {each: model.source for each, model in served.items()}

    def taking(names: Sequence[str], **required: dict[str, Any]) -> dict[str, Any]:
        required = {"files": {"type": "array", "items": _FILE}, **required}
        optional = {each: _described(each) for each in names}
        schema = {"type": "object", "required": list(required), "properties": required | optional}
        body = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}
        return guarded | {"openapi_extra": (guarded["openapi_extra"] or {}) | body}

    async def answer(request: Request, wanted: Sequence[str]) -> Response:
        try:
            async with request.form(max_files=MAX_FILES + len(_SINGLE_FILES), max_fields=50) as form:
                kind = form.get("as", "read")
                if not isinstance(kind, str) or kind not in wanted:
                    raise Refusal(422, f"The field as must be one of {', '.join(wanted)}.")
                options = _options(form)
                job = {"kind": kind, "name": name, "sources": sources, "options": options}
                content = await jobs.run(partial(_save, job, form), request.receive)
        except ClientDisconnect:
            raise Refusal(400, "The upload was broken off.") from None
        media_type = "application/json" if options.get("all_files") else _TYPES.get(kind, "text/html")
        return Response(content, headers=_HEADERS, media_type=media_type)

    @app.post(f"/v1/{name}/read", summary="The columns and texts of uploaded files", **taking(READING))
    async def read(request: Request) -> Response:
        """Reads the files as `evtcefr label` does. The reply's `texts` are what to send to the model."""
        return await answer(request, ["read"])

    @app.post(
        f"/v1/{name}/export",
        summary="The same files labelled, as a table or a report",
        **taking(
            [*READING, *questions, "results", "corrections", "format", "all_files"],
            **{"as": {"type": "string", "enum": exports}},
        ),
    )
    async def export(request: Request) -> Response:
        """`results` saves labeling the texts again: a file with the model's reply to those that were read.

        `corrections` is a file with a JSON list, such as `[{"row": 0, "label": "COST"}, {"row": 3,
        "action": "remove"}, {"row": 3, "action": "add", "text": "I like it."}]`.
        """
        return await answer(request, exports)


def _described(name: str) -> dict[str, Any]:
    """For /docs, whose form would fill a field that has no default with "string" or 0, and send that."""
    if name in _SINGLE_FILES:
        return _FILE
    if Options.model_fields[name].annotation is bool:
        return {"type": "boolean", "default": False, "description": TITLES[name]}
    return {"type": "string", "default": "", "description": TITLES[name]}


def _options(form: FormData) -> dict[str, Any]:
    try:
        options = Options.model_validate({name: value for name, value in form.items() if value != ""})
    except ValidationError as error:
        first = error.errors()[0]
        raise Refusal(422, f"{TITLES[str(first['loc'][0])]}: {first['msg']}.") from None
    return options.model_dump(exclude_defaults=True)


def _save(job: dict[str, Any], form: FormData, folder: Path) -> None:
    uploads = {"files": form.getlist("files")} | {name: form.getlist(name)[:1] for name in _SINGLE_FILES}
    paths = {
        name: [_store(each, folder, name) for each in given if isinstance(each, UploadFile) and each.filename]
        for name, given in uploads.items()
    }
    if not paths["files"]:
        raise Refusal(422, "Send one file or more, in the form's field files.")
    (folder / "job.json").write_text(json.dumps(job | {"files": paths}), encoding="utf-8")


def _store(upload: UploadFile, folder: Path, field: str) -> str:
    path = "/".join([UPLOAD if field == "files" else field, *_safe_parts(upload.filename or "")])
    try:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        with (folder / path).open("xb") as file:
            shutil.copyfileobj(upload.file, file)
    except (FileExistsError, NotADirectoryError):
        raise Refusal(422, "Two files have the same name. Rename one, or choose their folders.") from None
    except OSError as error:
        raise Refusal(422, f"The server cannot store a file: {error.strerror}.") from None
    return path


def _safe_parts(name: str) -> list[str]:
    """A file keeps its folders, which may name its learner, and can never leave the upload's own."""
    parts = (re.sub(r"[\x00-\x1f:\ud800-\udfff]", "_", part) for part in re.split(r"[/\\]", name))
    return [part for part in parts if part.strip(". ")][-10:] or ["file"]
