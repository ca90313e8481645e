"""The routes that take files. Each request brings all that it needs, and nothing outlasts it.

The work is done in a process of its own, so that a large workbook never holds up the event loop, and so
that it can be ended at once when the client leaves.
"""

import asyncio
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, get_args

from fastapi import FastAPI, Request, Response
from pydantic import ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.requests import ClientDisconnect

from evtcefr.serving.access import MAX_UPLOAD_BYTES
from evtcefr.serving.refusals import Refusal
from evtcefr.serving.workbench.options import MAX_FILES, MAX_ROWS, REPORTS, TITLES, Export, Options
from evtcefr.tasks.task import Task

AT_ONCE, MOST_WAITING, TIME_LIMIT_S = 2, 8, 300
ERRORS = {
    400: f"The body is not a form, or has more than {MAX_FILES:,} files.",
    413: f"The body is over {MAX_UPLOAD_BYTES >> 20} MB.",
    422: (
        f"The files cannot be read, have more than {MAX_ROWS:,} rows, or take more than {TIME_LIMIT_S} "
        "seconds."
    ),
    429: "Too many files are being read. Try again after Retry-After seconds.",
    500: "The server failed on these files.",
}
_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "read": "application/json",
}
_FILE = {"type": "string", "format": "binary"}


def add_routes(
    app: FastAPI, task: Task, model: Callable[[], str], jobs: "Jobs", guarded: dict[str, Any]
) -> None:
    exports = [each for each in get_args(Export) if each in _TYPES or each in REPORTS.get(task.name, ())]

    def taking(**fields: dict[str, Any]) -> dict[str, Any]:
        fields = {"files": {"type": "array", "items": _FILE}, **fields}
        schema = {"required": list(fields), "properties": fields | Options.model_json_schema()["properties"]}
        body = {
            "requestBody": {
                "required": True,
                "content": {"multipart/form-data": {"schema": {"type": "object", **schema}}},
            }
        }
        return guarded | {"openapi_extra": (guarded["openapi_extra"] or {}) | body}

    async def answer(request: Request, wanted: Sequence[str]) -> Response:
        try:
            async with request.form(max_files=MAX_FILES + 1, max_fields=50) as form:
                kind = form.get("as", "read")
                if not isinstance(kind, str) or kind not in wanted:
                    raise Refusal(422, f"The field as must be one of {', '.join(wanted)}.")
                job = {"model": model(), "kind": kind, "options": _options(form)}
                content = await jobs.run(job, form, request)
        except ClientDisconnect:
            raise Refusal(400, "The upload was broken off.") from None
        headers = {
            "Cache-Control": "no-store",
            "X-Content-Type-Options": "nosniff",
            "Content-Disposition": "attachment",
        }
        return Response(content, headers=headers, media_type=_TYPES.get(kind, "text/html"))

    @app.post(f"/v1/{task.name}/read", summary="The columns and texts of uploaded files", **taking())
    async def read(request: Request) -> Response:
        """Reads the files as `evtcefr label` does. The reply's `texts` are what to send to the model."""
        return await answer(request, ["read"])

    @app.post(
        f"/v1/{task.name}/export",
        summary="The same files with their results, as a table or a report",
        **taking(results=_FILE, **{"as": {"enum": exports}}),
    )
    async def export(request: Request) -> Response:
        """`results` is a file that holds one reply of the model, with a result for each of the texts."""
        return await answer(request, exports)


def _options(form: FormData) -> dict[str, Any]:
    try:
        return Options.model_validate(
            {name: value for name, value in form.items() if value != ""}
        ).model_dump()
    except ValidationError as error:
        first = error.errors()[0]
        raise Refusal(422, f"{TITLES[str(first['loc'][0])]}: {first['msg']}.") from None


class Jobs:
    """A few run at once, a few more wait, and the others are refused."""

    def __init__(self) -> None:
        self._running, self._taken = asyncio.Semaphore(AT_ONCE), 0

    async def run(self, job: dict[str, Any], form: FormData, request: Request) -> bytes:
        if self._taken >= AT_ONCE + MOST_WAITING:
            raise Refusal(429, "Too many files are being read. Try again shortly.")
        self._taken += 1
        try:
            with tempfile.TemporaryDirectory(prefix="evtcefr-", ignore_cleanup_errors=True) as name:
                async with self._running:
                    await asyncio.to_thread(_save, job, form, folder := Path(name))
                    await _work_in(folder, request)
                return await asyncio.to_thread(_outcome, folder)
        finally:
            self._taken -= 1


def _save(job: dict[str, Any], form: FormData, folder: Path) -> None:
    files = [each for each in form.getlist("files") if isinstance(each, UploadFile)]
    if not files:
        raise Refusal(422, "Send one file or more, in the form's field files.")
    places = [folder.joinpath("upload", *_safe_parts(each.filename or "")) for each in files]
    if isinstance(results := form.get("results"), UploadFile):
        files, places = [*files, results], [*places, folder / "results.json"]
    for upload, place in zip(files, places, strict=True):
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
            with place.open("xb") as file:
                shutil.copyfileobj(upload.file, file)
        except (FileExistsError, NotADirectoryError):
            raise Refusal(422, "Two files have the same name. Rename one, or choose their folders.") from None
        except OSError as error:
            raise Refusal(422, f"The server cannot store a file: {error.strerror}.") from None
    (folder / "job.json").write_text(json.dumps(job), encoding="utf-8")


def _safe_parts(name: str) -> list[str]:
    """A file keeps its folders, which may name its learner, and can never leave the upload's own."""
    parts = (re.sub(r"[\x00-\x1f:\ud800-\udfff]", "_", part) for part in re.split(r"[/\\]", name))
    return [part for part in parts if part.strip(". ")][-10:] or ["file"]


async def _work_in(folder: Path, request: Request) -> None:
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": str(folder)}
    # What the readers print may name a user's columns and files, so it goes nowhere.
    nowhere = asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-m",
        f"{__package__}.job",
        folder,
        env=variables,
        stdin=nowhere,
        stdout=nowhere,
        stderr=nowhere,
    )
    ended, left = asyncio.ensure_future(process.wait()), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([ended, left], timeout=TIME_LIMIT_S, return_when=asyncio.FIRST_COMPLETED)
        if not ended.done():
            raise Refusal(
                422, f"This took more than {TIME_LIMIT_S} seconds. Use fewer rows, or the command line."
            )
    finally:
        left.cancel()
        if process.returncode is None:
            process.kill()
            await process.wait()


def _outcome(folder: Path) -> bytes:
    if (folder / "refusal").exists():
        raise Refusal(422, (folder / "refusal").read_text(encoding="utf-8"))
    if not (folder / "result").exists():
        raise Refusal(
            500, "The server failed on these files. The same command in a terminal shows the cause."
        )
    return (folder / "result").read_bytes()
