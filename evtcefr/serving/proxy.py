"""A middleware for Ray's HTTP proxy, which otherwise answers 500 for an ingress replica that dies."""

from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evtcefr.serving.refusals import Refusal, reply_to


class RetryUnanswered:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answered = False

        async def send_and_note(message: Message) -> None:
            nonlocal answered
            answered = True
            await send(message)

        await self._app(scope, receive, send_and_note)
        if not answered and scope["type"] == "http":
            await reply_to(Refusal(503, "The server is restarting. Try again."))(scope, receive, send)


def middlewares() -> list[Middleware]:
    return [Middleware(RetryUnanswered)]
