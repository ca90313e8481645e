"""Who may ask, and how much they may send. Both are settled before a body is parsed."""

import asyncio
import hashlib
import hmac
import os
import socket
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evtcefr.serving.refusals import Refusal, reply_to

KEY_VARIABLE = "EVTCEFR_API_KEY"
MAX_BODY_BYTES, MAX_UPLOAD_BYTES = 8 << 20, 32 << 20
UPLOAD_ROUTES = ("/read", "/export")
BODY_TIMEOUT_S = 120
SILENCE_S = 15
"""How long a client may send nothing of its body."""
# A body that has been silent for a second is stalled, and only so many of those may hold a place.
_STALLED_AFTER_S, MOST_STALLED = 1, 32

_RELAY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")


def key_digest_from_environment() -> bytes | None:
    """Only this digest travels through Ray. Comparing digests also hides the key's length."""
    key = os.fsencode(os.environ.get(KEY_VARIABLE, "").strip())
    return hashlib.sha256(key).digest() if key else None


@dataclass(frozen=True)
class Access:
    """With a key, the model routes need it from everyone. Without, only this machine is answered."""

    key_digest: bytes | None = field(default=None, repr=False)
    open: bool = False

    def check(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        if self.key_digest is None:
            if not self.open and not _is_local(scope, headers):
                raise Refusal(
                    403,
                    "This server answers only its own machine, at localhost. To serve other hosts, start it "
                    f"with a key in {KEY_VARIABLE}, or open it to all with --open (in YAML, open: true).",
                )
        elif scope["path"].removeprefix(scope.get("root_path", "")).startswith("/v1/"):
            scheme, _, key = headers.get("authorization", "").partition(" ")
            given = hashlib.sha256(key.strip().encode("latin-1")).digest()
            if not (hmac.compare_digest(given, self.key_digest) and scheme.lower() == "bearer"):
                raise Refusal(401, 'The key is missing or wrong. Send it as "Authorization: Bearer KEY".')


def _is_local(scope: Scope, headers: Headers) -> bool:
    # Serve's HAProxy mode passes on no client address, and a relay on this machine speaks for other hosts.
    if os.environ.get("RAY_SERVE_ENABLE_HA_PROXY") == "1" or any(name in headers for name in _RELAY_HEADERS):
        return False
    try:
        # A web page can point its own name at 127.0.0.1; the Host header then gives it away.
        host = urlsplit("//" + headers.get("host", "localhost")).hostname or ""
        names_us = host in ("localhost", "0.0.0.0", socket.gethostname().lower()) or is_loopback(host)
    except ValueError:
        return False
    return names_us and scope.get("client") is not None and is_loopback(scope["client"][0])


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


class Gate:
    """ASGI middleware that applies an `Access` and the limits on a body's size and slowness."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._stalled = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        most = MAX_UPLOAD_BYTES if scope["path"].endswith(UPLOAD_ROUTES) else MAX_BODY_BYTES
        try:
            self._access.check(scope)
            _check_size(int(Headers(scope=scope).get("content-length", 0)), most)
        except Refusal as refusal:
            return await reply_to(refusal)(scope, receive, send)
        return await self._app(scope, self._limited(receive, most), send)

    def _limited(self, receive: Receive, most: int) -> Receive:
        deadline = asyncio.get_running_loop().time() + BODY_TIMEOUT_S
        size, is_whole = 0, False

        async def receive_within_limits() -> Message:
            nonlocal size, is_whole
            if is_whole:  # the application is now waiting to hear that the client has left
                return await receive()
            message = await self._next_part(receive, deadline)
            size, is_whole = size + len(message.get("body", b"")), not message.get("more_body")
            _check_size(size, most)
            return message

        return receive_within_limits

    async def _next_part(self, receive: Receive, deadline: float) -> Message:
        loop, part = asyncio.get_running_loop(), asyncio.ensure_future(receive())
        deadline = min(deadline, loop.time() + SILENCE_S)
        try:
            await asyncio.wait([part], timeout=min(_STALLED_AFTER_S, deadline - loop.time()))
            if not part.done():
                if self._stalled >= MOST_STALLED:
                    raise Refusal(
                        429, "Too many uploads have stalled, and so has this one. Try again shortly."
                    )
                self._stalled += 1
                try:
                    await asyncio.wait([part], timeout=deadline - loop.time())
                finally:
                    self._stalled -= 1
            if not part.done():
                raise Refusal(
                    408, f"The body paused for {SILENCE_S} seconds, or took more than {BODY_TIMEOUT_S}."
                )
            return part.result()
        finally:
            part.cancel()


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise Refusal(413, f"The body is over the limit of {most >> 20} MB. Send fewer texts at a time.")
