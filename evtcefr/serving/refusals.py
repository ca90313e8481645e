"""How a request is turned down: a status, and ``{"error": ...}`` that never repeats what was sent."""

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

RETRY_AFTER_S = 1


class Refusal(HTTPException):
    """Its message names the cause and the remedy. One that may not hold for long says when to try again."""

    def __init__(self, status: int, message: str) -> None:
        retry = {"Retry-After": str(RETRY_AFTER_S)}
        super().__init__(
            status, message, {401: {"WWW-Authenticate": "Bearer"}, 429: retry, 503: retry}.get(status)
        )


def reply_to(error: HTTPException) -> JSONResponse:
    # "error" is the field that Hugging Face's clients show.
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)
