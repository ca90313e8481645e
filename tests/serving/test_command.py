"""How `evtcefr serve` starts and stops."""

import shutil
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

from tests.ray_nodes import free_port, wait_until
from tests.serving.servers import KEY, alive, serve_command


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--evt", "/no/such/run"], "no model at /no/such/run"),
        (["--cefr", "MODEL"], "is a model for EVT, but was given for CEFR"),
        (["--evt", "MODEL", "--set", "cefr.cpus=1"], "Cannot read --set cefr.cpus=1"),
        (["--evt", "MODEL", "--set", "evt.max_replicas=0"], "max_replicas must be more than 0"),
    ],
)
def test_mistake_is_named_before_ray_starts(cli, evt_model, options, cause):
    outcome = cli(
        "serve", "--port", free_port(), *(evt_model if each == "MODEL" else each for each in options)
    )
    assert outcome.status == 2
    assert cause in outcome.stderr
    assert "embedded Ray" not in outcome.stderr


@pytest.mark.ray
@pytest.mark.cluster
def test_model_that_cannot_load_is_explained(tmp_path, evt_model):
    damaged = shutil.copytree(evt_model, tmp_path / "damaged")
    (damaged / "model.safetensors").write_bytes(b"cut short")
    with serve_command(tmp_path, "--evt", damaged) as server:
        assert server.process.wait(300) == 2, server.output
    assert f"Cannot start evt: {damaged}/model.safetensors has changed" in server.output
    assert "Traceback" not in server.output


@pytest.mark.ray
@pytest.mark.cluster
def test_keyed_server_answers_with_the_key_and_drains_on_sigterm(tmp_path, evt_model, browser):
    with serve_command(tmp_path, "--evt", evt_model, "--set=max_queued=1", EVTCEFR_API_KEY=KEY) as server:
        server.wait_until_ready()
        browser.open(server.url)
        browser.fill("Or paste", "i like maths")
        for key, outcome in (("wrong", "That key was not accepted"), (KEY, "1 result.")):
            browser.fill("Key", key)
            browser.press("Label")
            browser.wait_for(outcome, "#labeling")

        server.headers = {"Authorization": f"Bearer {KEY}"}
        processes = server.processes()
        with ThreadPoolExecutor() as pool, server.stalled("evt"):
            texts = [f"item {number}" for number in range(1000)]
            replies = as_completed([pool.submit(server.post, "/v1/evt", {"texts": texts}) for _ in range(2)])
            assert next(replies).result().status_code == 429  # so the other one is in the queue
            server.process.terminate()
            wait_until(lambda: server.get("/health").status_code == 503, what="the drain")
            assert "stopping" in server.post("/v1/evt", {"texts": ["late"]}).json()["error"]

        assert len(next(replies).result().json()["results"]) == 1000
        assert server.process.wait(120) == 0
        wait_until(lambda: not alive(processes), seconds=10, what="every process to end")
        assert KEY not in server.everything_logged()
