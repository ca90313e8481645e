"""`evtcefr serve` with three models, over real HTTP."""

import io
import ipaddress
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pandas as pd
import psutil
import pyarrow as pa
import pytest
import requests
from huggingface_hub import InferenceClient
from prometheus_client.parser import text_string_to_metric_families

import evtcefr
from evtcefr.inference.columns import LabelSettings, label_batch
from tests import tiny
from tests.ray_nodes import BIN, wait_until

SECRET = "my diary says xyzzy"
ESSAY = " ".join(tiny.sentences(150))
TEXTS = [*tiny.sentences(200), ESSAY, "", " \n", "\x00", "a\x00b", "naïve 😀 日本語", "maths", "maths"]
JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("evt", {}),
        ("evt", {"threshold": 0.98, "long": "windows"}),
        ("cefr", {}),
        ("cefr", {"long": "truncate"}),
    ],
)
def test_answers_equal_the_batch_jobs_and_name_the_model(server, models, task, options):
    predictor = evtcefr.load(models[task], precision="fp32")
    rows = label_batch(predictor, pa.table({"text": TEXTS}), LabelSettings("text", **options)).to_pylist()
    reply = server.post(f"/v1/{task}", {"texts": TEXTS, **options}).json()
    assert reply["model"] == asdict(predictor.info.summary())
    for result, row in zip(reply["results"], rows, strict=True):
        assert (result["label"], ";".join(result["flags"])) == (
            row[f"{task}_label"],
            row[f"{task}_flags"] or "",
        )
        assert result["range"] == row.get(f"{task}_range")
        assert (result["label"] in (result["set"] or ())) == bool(task == "cefr" and result["label"])
        numbers = {f"p_{label.lower()}": p for label, p in result["probabilities"].items()}
        numbers |= {"confidence": result["confidence"], "score": result["score"]}
        assert numbers == pytest.approx({name: row.get(f"{task}_{name}") for name in numbers}, abs=1e-4)


def test_concurrent_clients_get_their_own_answers_beside_bad_requests(server, models):
    texts = tiny.sentences(48, seed=1)
    bodies = [body for text in texts for body in ({"texts": [text]}, {"texts": [text, 7]})]
    with ThreadPoolExecutor(32) as pool:
        replies = list(pool.map(lambda body: server.post("/v1/evt", body), bodies))
    assert [reply.status_code for reply in replies] == [200, 422] * len(texts)
    for reply, expected in zip(replies[::2], evtcefr.load(models["evt"], "fp32").predict(texts), strict=True):
        assert reply.json()["results"][0]["probabilities"] == pytest.approx(expected.probabilities, abs=1e-4)


def test_client_that_leaves_does_not_fail_those_who_share_its_batch(server):
    with ThreadPoolExecutor() as pool, server.stalled("evt"):
        staying = [pool.submit(server.post, "/v1/evt", {"texts": [text]}) for text in TEXTS[:4]]
        for _ in range(3):
            with pytest.raises(requests.Timeout):
                requests.post(f"{server.url}/v1/evt", json={"texts": TEXTS}, timeout=0.3)
    assert [reply.result().status_code for reply in staying] == [200] * 4


def test_a_further_model_wakes_from_zero_and_answers_under_its_own_name(server, models):
    def listed():
        return next(
            each for each in server.get("/v1/models").json()["models"] if each["path"] == "/v1/cefr-reading"
        )

    assert listed()["replicas"] == 0
    (result,) = server.post("/v1/cefr-reading", {"texts": [ESSAY]}).json()["results"]
    (expected,) = evtcefr.load(models["cefr-reading"], precision="fp32").predict([ESSAY])
    assert result["probabilities"] == pytest.approx(expected.probabilities, abs=1e-4)
    assert listed()["replicas"] == 1


def test_an_upload_is_labelled_by_the_replicas(server, models):
    file = ("a.csv", "\n".join(["text", *TEXTS[:150]]))
    table = pd.read_csv(
        io.BytesIO(server.post("/v1/evt/export", files={"files": file}, data={"as": "csv"}).content)
    )
    expected = evtcefr.load(models["evt"], precision="fp32").predict(TEXTS[:150])
    assert table["evt_confidence"].tolist() == pytest.approx([each.confidence for each in expected], abs=1e-4)


def test_an_item_is_read_after_its_stem_without_its_markings(server):
    apart = {"texts": ["1. maths (R)", "i sit"], "stems": ["i enjoy", ""]}
    replies = [server.post("/v1/evt", body).json() for body in (apart, {"texts": ["i enjoy maths", "i sit"]})]
    assert replies[0] == replies[1]
    assert server.post("/v1/evt", {"texts": ["a"], "stems": []}).status_code == 422


def test_hugging_face_client_works_unchanged(server, models, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    (expected,) = evtcefr.load(models["cefr"], precision="fp32").predict(["i like school and my teacher"])
    client = InferenceClient(f"{server.url}/v1/cefr/predict", token="unused")
    found = client.text_classification("i like school and my teacher")
    assert found[0].label == expected.label
    assert {each.label: each.score for each in found} == pytest.approx(expected.probabilities, abs=1e-4)
    assert (
        client.text_classification("i like school and my teacher", top_k=2, function_to_apply="softmax")
        == found[:2]
    )


def test_hugging_face_route_puts_other_first_and_names_the_model_in_headers(server):
    reply = server.post("/v1/evt/predict", {"inputs": ["i sit", ""], "parameters": {"threshold": 1}})
    (other, *constructs), unclassified = reply.json()
    assert other == {"label": "OTHER", "score": pytest.approx(1 - constructs[0]["score"], abs=1e-6)}
    assert [each["score"] for each in constructs] == sorted(
        (each["score"] for each in constructs), reverse=True
    )
    assert (len(constructs), unclassified) == (5, [])
    assert reply.headers["X-Model-Fingerprint"] == server.model("evt")["fingerprint"]
    assert "starter data" in reply.headers["X-Model-Notice"]


def test_requests_at_the_limits_are_answered(server):
    assert len(server.post("/v1/evt", {"texts": ["a"] * 1024}).json()["results"]) == 1024
    assert server.post("/v1/evt", {"texts": ["😀" * 100_000]}).json()["results"][0]["label"]
    assert server.post("/v1/evt", data=b'{"texts": ["a"]}'.ljust(8 << 20), headers=JSON).status_code == 200


@pytest.mark.parametrize(("path", "field"), [("/v1/evt", "texts"), ("/v1/cefr/predict", "inputs")])
@pytest.mark.parametrize(
    ("value", "status", "cause"),
    [
        pytest.param(json.dumps([SECRET] * 1025), 422, "at most 1,024 texts", id="many"),
        pytest.param(
            json.dumps(["a", SECRET.ljust(100_001)]), 422, "[1]: a text holds at most 100,000", id="long"
        ),
        pytest.param(json.dumps([SECRET * 5000] * 90), 413, "8 MB", id="large"),
        pytest.param("[" * 100_000, 400, "parsing", id="deep"),
        pytest.param("1" * 10_000, 400, "parsing", id="digits"),
        (f'["{SECRET}\\ud800"]', 422, "lone surrogate"),
        (f'["{SECRET}\x00"]', 422, "not valid JSON"),
        (f'["{SECRET}\xff"]', 400, "parsing"),
        (f'["{SECRET}"', 422, "not valid JSON"),
        (f'["{SECRET}", null]', 422, "[1]: Input should be a valid string"),
        (f'{{"{SECRET}": NaN}}', 422, "Input should be a valid"),
        ("[]", 422, "at least one text"),
    ],
)
def test_bad_request_is_refused_with_its_cause_and_without_its_text(
    server, path, field, value, status, cause
):
    reply = server.post(path, data=f'{{"{field}": {value}}}'.encode("latin-1"), headers=JSON)
    assert reply.status_code == status
    assert cause in reply.json()["error"]
    assert "xyzzy" not in reply.text


@pytest.mark.parametrize(
    ("task", "options", "cause"),
    [
        ("evt", {SECRET: 1}, "unknown field"),
        ("evt", {"threshold": float("nan")}, "threshold"),
        ("evt", {"threshold": True}, "threshold"),
        ("evt", {"long": SECRET}, "'windows' or 'truncate'"),
        ("cefr", {"threshold": 0.5}, "takes no threshold"),
    ],
)
def test_bad_option_is_refused(server, task, options, cause):
    reply = server.post(f"/v1/{task}", data=json.dumps({"texts": ["a"], **options}), headers=JSON)
    assert reply.status_code == 422
    assert cause in reply.json()["error"]
    assert "xyzzy" not in reply.text


def test_body_of_unstated_length_is_held_to_the_limit(server):
    assert server.post("/v1/evt", data=(b" " * (1 << 20) for _ in range(9)), headers=JSON).status_code == 413


def test_form_post_is_told_the_header_that_it_lacks(server):
    assert "Content-Type: application/json" in server.post("/v1/evt", data={"texts": "a"}).json()["error"]


def test_texts_are_not_logged(server):
    for path, body in (("/v1/evt", {"texts": [SECRET]}), ("/v1/cefr/predict", {"inputs": [SECRET, 1]})):
        server.post(path, body)
    logged = server.everything_logged()
    assert "evtcefr_ingress" in logged
    assert "xyzzy" not in logged


def test_prometheus_counts_requests_batches_tokens_labels_and_flags(server):
    def total(name, **labels):
        families = text_string_to_metric_families(requests.get(server.printed("Metrics"), timeout=60).text)
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == f"ray_evtcefr_{name}" and labels.items() <= s.labels.items()
        )

    label = server.post("/v1/cefr", {"texts": [ESSAY, ""]}).json()["results"][0]["label"]
    wait_until(lambda: total("request_seconds_count", task="cefr"), what="the ingress's metrics")
    wait_until(lambda: total("tokens_total", deployment="cefr") > 512, what="the replica's metrics")
    wait_until(
        lambda: total("labels_total", label=label) and total("flags_total", flag="empty"), what="counts"
    )
    assert total("batch_texts_sum", deployment="cefr") >= 2
    assert total("batch_seconds_sum", deployment="cefr") > 0


def test_every_port_is_on_loopback(server):
    sockets = [each for process in server.processes() for each in process.net_connections()]
    hosts = {each.laddr.ip.removeprefix("::ffff:") for each in sockets if each.status == psutil.CONN_LISTEN}
    assert hosts
    assert [host for host in hosts if not ipaddress.ip_address(host).is_loopback] == []


def test_only_the_models_load_torch(server):
    with_torch = {p for p in server.processes() if any("libtorch" in part.path for part in p.memory_maps())}
    assert len(server.replicas("ingress")) == 1
    assert with_torch == {*server.replicas("evt"), *server.replicas("cefr")}


def test_second_server_is_told_that_the_port_is_taken(server, models, cli):
    outcome = cli("serve", "--evt", models["evt"], "--port", server.port)
    assert outcome.status == 2
    assert f"Port {server.port} is taken" in outcome.stderr


@pytest.mark.cluster
def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_schema(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    options = ["--checks", checks, "--max-examples=25", "--seed=0", "--request-timeout=120"]
    options += ["--exclude-path-regex=cefr-reading"]
    command = [
        BIN / "schemathesis",
        "run",
        f"{server.url}/openapi.json",
        *options,
        "--suppress-health-check=all",
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout
    assert "Tested: 10" in run.stdout
