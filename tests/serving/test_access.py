"""The application alone, without sockets, so that a request can claim any client address."""

import asyncio

import httpx2
import pytest

from evtcefr.inference.prediction import Prediction
from evtcefr.serving import access
from evtcefr.serving.access import KEY_VARIABLE, Access, key_digest_from_environment
from evtcefr.serving.api import create_api
from evtcefr.serving.batching import Answer
from evtcefr.serving.served import ServedModel
from evtcefr.tasks import EVT

OTHER_HOST = "192.0.2.7"
SERVED = {"evt": ServedModel(EVT, {"name": "n"}, "evt")}
SITE = "https://survey.example.org"


class Models:
    async def ask(self, task, question):
        return Answer({"name": "n", "fingerprint": "f"}, [Prediction("COST", 1.0, {"COST": 1.0})])

    async def describe(self):
        return []

    def check_available(self):
        pass


def ask(rules, path="/v1/evt", *, client="127.0.0.1", method="POST", cors=(), **options):
    async def request():
        transport = httpx2.ASGITransport(create_api(Models(), SERVED, rules, cors), client=(client, 1))
        async with httpx2.AsyncClient(transport=transport, base_url="http://localhost:8000") as http:
            return await http.request(method, path, **{"json": {"texts": ["a"]}, **options})

    return asyncio.run(request())


@pytest.fixture
def keyed(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "sésame\n")
    return Access(key_digest_from_environment())


@pytest.mark.parametrize("client", ["127.0.0.1", "127.0.1.1", "::1", "::ffff:127.0.0.1"])
@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1", "[::1]:8000"])
def test_without_a_key_this_machine_is_answered(client, host):
    assert ask(Access(), client=client, headers={"Host": host}).status_code == 200


@pytest.mark.parametrize(
    ("client", "headers"),
    [
        (OTHER_HOST, {}),
        (f"::ffff:{OTHER_HOST}", {}),
        ("unknown", {}),
        (OTHER_HOST, {"X-Forwarded-For": "127.0.0.1"}),
        ("127.0.0.1", {"X-Forwarded-For": OTHER_HOST}),
        ("127.0.0.1", {"Forwarded": f"for={OTHER_HOST}"}),
        ("127.0.0.1", {"Host": "rebound.example.org:8000"}),
        ("127.0.0.1", {"Host": "["}),
    ],
)
def test_without_a_key_others_are_refused_unless_it_is_opened(client, headers):
    refused = ask(Access(), client=client, headers=headers)
    assert refused.status_code == 403
    assert KEY_VARIABLE in refused.json()["error"]
    assert ask(Access(open=True), client=client, headers=headers).status_code == 200


def test_behind_haproxy_nobody_counts_as_this_machine(monkeypatch):
    monkeypatch.setenv("RAY_SERVE_ENABLE_HA_PROXY", "1")
    assert ask(Access()).status_code == 403


def test_empty_key_is_no_key(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, " ")
    assert key_digest_from_environment() is None


@pytest.mark.parametrize("path", ["/v1/evt", "/v1/evt/predict", "/v1/models", "/%761/evt"])
@pytest.mark.parametrize("header", ["", "Bearer", "Bearer sésam", "Bearer sésame2", "Basic sésame", "sésame"])
def test_model_routes_need_the_key_even_here_and_even_if_opened(keyed, path, header):
    reply = ask(Access(keyed.key_digest, open=True), path, headers={"Authorization": header.encode()})
    assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_key_admits_other_hosts_and_the_pages_need_none(keyed):
    assert (
        ask(keyed, client=OTHER_HOST, headers={"Authorization": "bearer sésame".encode()}).status_code == 200
    )
    for path in ("/", "/docs", "/health"):
        assert ask(keyed, path, client=OTHER_HOST, method="GET").status_code == 200
    document = ask(keyed, "/openapi.json", method="GET").json()
    (requirement,) = document["paths"]["/v1/evt"]["post"]["security"]
    assert [document["components"]["securitySchemes"][name]["scheme"] for name in requirement] == ["bearer"]


@pytest.mark.parametrize(("cors", "allowed"), [((), None), (("https://example.org",), None), ((SITE,), SITE)])
def test_other_sites_pages_may_call_only_if_named(keyed, cors, allowed):
    headers = {
        "Origin": SITE,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization, content-type",
    }
    preflight = ask(keyed, method="OPTIONS", cors=cors, headers=headers)
    assert (preflight.is_success, preflight.headers.get("Access-Control-Allow-Origin")) == (
        bool(allowed),
        allowed,
    )


def test_body_that_never_ends_gives_up_its_place(monkeypatch):
    async def body():
        yield b'{"texts": '
        await asyncio.Event().wait()

    monkeypatch.setattr(access, "BODY_TIMEOUT_S", 0.01)
    assert ask(Access(), json=None, content=body()).status_code == 408


@pytest.mark.anyio
async def test_only_so_many_stalled_uploads_keep_their_place(monkeypatch):
    async def body():
        yield b"{"
        await asyncio.Event().wait()

    monkeypatch.setattr(access, "_STALLED_AFTER_S", 0.01)
    monkeypatch.setattr(access, "SILENCE_S", 1)
    transport = httpx2.ASGITransport(create_api(Models(), SERVED, Access(), ()))
    async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as http:
        stalled = [http.post("/v1/evt", content=body()) for _ in range(access.MOST_STALLED + 5)]
        replies = await asyncio.gather(*stalled, http.post("/v1/evt", json={"texts": ["a"]}))
    assert sorted(reply.status_code for reply in replies) == [200, *[408] * access.MOST_STALLED, *[429] * 5]


def test_model_that_was_left_out_is_named():
    reply = ask(Access(), "/v1/cefr/predict")
    assert reply.status_code == 404
    assert "Its models are: evt. Start it with --evt, --cefr or --also" in reply.json()["error"]
