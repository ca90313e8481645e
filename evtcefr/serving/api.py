"""The HTTP routes."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from evtcefr.errors import UserError
from evtcefr.inference.prediction import check_explainable
from evtcefr.serving import schemas
from evtcefr.serving.access import BODY_TIMEOUT_S, MAX_BODY_BYTES, SILENCE_S, Access, Gate
from evtcefr.serving.batching import Answer, Question
from evtcefr.serving.refusals import Refusal, reply_to
from evtcefr.serving.served import Models, ServedModel
from evtcefr.serving.workbench import uploads
from evtcefr.serving.workbench.page import add_page
from evtcefr.tasks.task import Task
from evtcefr.versions import __version__

_SHUT_OUT = {401: "The key is missing or wrong.", 403: "No key is set, and the request is from another host."}
_ERRORS = {
    400: "The body is not text in UTF-8.",
    408: f"The body paused for {SILENCE_S} seconds, or took more than {BODY_TIMEOUT_S}.",
    413: f"The body is over {MAX_BODY_BYTES >> 20} MB.",
    422: "The body is not valid JSON, has a wrong field, or is past a limit.",
    429: "The model's queue is full, or too many uploads have stalled. Try again after Retry-After seconds.",
    500: "The model failed on these texts.",
    503: "The model is unavailable. Try again after Retry-After seconds.",
}


def create_api(
    models: Models, served: Mapping[str, ServedModel], access: Access, cors_origins: Sequence[str]
) -> FastAPI:
    app = FastAPIOffline(
        title="evtcefr",
        version=__version__,
        redoc_url=None,
        # FastAPI's own telemetry would record validation failures, and so texts.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    needs_key = access.key_digest is not None
    refused = [401] if needs_key else [] if access.open else [403]

    def guarded(errors: Mapping[int, str]) -> dict[str, Any]:
        """What /docs says of a route that can fail in these ways."""
        errors = {code: _SHUT_OUT[code] for code in refused} | dict(errors)
        return {
            "responses": {
                code: {"model": schemas.Error, "description": errors[code]} for code in sorted(errors)
            },
            "openapi_extra": {"security": [{"key": []}]} if needs_key else None,
        }

    for name, model in served.items():
        _add_model_routes(app, name, model.task, models, guarded(_ERRORS))
    uploads.add_routes(app, served, models, guarded(_ERRORS | uploads.ERRORS))

    @app.get("/v1/models", summary="The models and their running replicas", **guarded({}))
    async def list_models() -> schemas.ModelList:
        return schemas.ModelList.model_validate({"models": await models.describe()})

    @app.get(
        "/health",
        summary="Whether requests are taken",
        responses={
            code: each for code, each in guarded({503: _ERRORS[503]})["responses"].items() if code != 401
        },
    )
    async def health() -> schemas.Health:
        models.check_available()
        return schemas.Health(status="ok")

    _add_absent_routes(app, list(served))
    add_page(app, served, needs_key=needs_key)
    _add_error_replies(app)
    schemas.describe_results(app.openapi())
    if needs_key:
        # `Gate` checks the key. This only describes it, in the document that FastAPI then keeps.
        app.openapi()["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    app.add_middleware(Gate, access=access)
    if cors_origins:
        # Outside the gate, because a browser's preflight request carries no key.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
            expose_headers=["Retry-After", "X-Model-Fingerprint", "X-Model-Notice"],
        )
    return app


def _add_model_routes(app: FastAPI, name: str, task: Task, models: Models, guarded: dict[str, Any]) -> None:
    async def ask(
        texts: list[str], options: schemas.Options, response: Response, *, explain: bool = False
    ) -> Answer:
        try:
            task.check_threshold(options.threshold)
            check_explainable(task, explain)
        except UserError as error:
            raise Refusal(422, str(error)) from None
        answer = await models.ask(
            name, Question(texts, options.threshold, options.long or task.long, explain)
        )
        response.headers["X-Model-Fingerprint"] = answer.model["fingerprint"]
        if notice := answer.model.get("notice"):
            response.headers["X-Model-Notice"] = quote(notice, safe=" ,:;'()`")
        return answer

    @app.post(f"/v1/{name}", summary=task.title, **guarded)
    async def label(body: schemas.LabelRequest, response: Response) -> schemas.LabelReply:
        texts, stems = body.texts, body.stems
        if stems is not None:
            texts = await asyncio.to_thread(lambda: list(map(task.wording, body.texts, stems)))
        answer = await ask(texts, body, response, explain=body.explain)
        return schemas.LabelReply(model=schemas.Model(**answer.model), results=answer.predictions)

    @app.post(f"/v1/{name}/predict", summary="The same, in Hugging Face's protocol", **guarded)
    async def predict(body: schemas.PredictRequest, response: Response) -> list[list[schemas.LabelScore]]:
        parameters = body.parameters or schemas.Parameters.model_construct()
        answer = await ask(
            [body.inputs] if isinstance(body.inputs, str) else body.inputs, parameters, response
        )
        return [schemas.ranked(prediction)[: parameters.top_k] for prediction in answer.predictions]


def _add_absent_routes(app: FastAPI, names: Sequence[str]) -> None:
    @app.post("/v1/{rest:path}", include_in_schema=False)
    async def absent() -> None:
        raise Refusal(
            404,
            f"This server has no such model or route. Its models are: {', '.join(names)}. Start it with "
            "--evt, --cefr or --also to serve another.",
        )


def _add_error_replies(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        return reply_to(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        return reply_to(Refusal(422, schemas.explain(error.errors()[0])))
