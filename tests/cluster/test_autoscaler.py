"""Ray's real autoscaler, on its provider of local nodes. Each has a declared GPU, and none runs at first."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx2
import numpy as np
import pyarrow.parquet as pq
import pytest

import evtcefr
from evtcefr.storage.locations import locate
from evtcefr.tables.writing import write_table
from evtcefr.tasks import EVT
from tests import tiny
from tests.cluster.autoscaling import VARIABLES, start_autoscaling_head, workers
from tests.labeling.corpora import assert_same_labels, numbered_texts, parts_of
from tests.ray_nodes import BIN, free_port, kill_tree, ray_nodes, wait_until

pytestmark = [pytest.mark.ray, pytest.mark.cluster]


@pytest.fixture(scope="module")
def cluster(s3_bucket, tmp_path_factory):
    cache = str(tmp_path_factory.mktemp("cache"))
    with ray_nodes(XDG_CACHE_HOME=cache, **VARIABLES, **s3_bucket.environment) as nodes:
        kinds = {"gpu": {"resources": {"CPU": 1, "GPU": 1}, "min_workers": 0, "max_workers": 2}}
        start_autoscaling_head(nodes, nodes.folder / "ray_bootstrap_config.yaml", kinds)
        yield nodes


@contextmanager
def running(cluster, *arguments):
    command, environment = [BIN / "evtcefr", *map(str, arguments)], cluster.environment
    with subprocess.Popen(command, env=environment | {"RAY_ADDRESS": cluster.address}) as process:
        try:
            yield process
        finally:
            kill_tree(process.pid)


def test_training_starts_all_its_nodes_at_once_and_finishes(cluster, tmp_path):
    table = numbered_texts(120).append_column("label", [np.tile(EVT.labels, 20)])
    write_table(table, tmp_path / "items.parquet")
    options = ["--data", tmp_path / "items.parquet", "--workers", 2, "--set", "epochs=1"]
    options += ["--set", f"encoder={tiny.encoder(tmp_path / 'encoder', 'bert')}"]
    assert not workers(cluster)
    with running(cluster, "train", "evt-small", "--out", tmp_path / "run", *options) as driver:
        wait_until(lambda: len(workers(cluster)) == 2 or driver.poll() is not None)
        assert not (tmp_path / "run/run.json").exists()  # which is written once the first node has answered
        assert driver.wait(600) == 0
    record = json.loads((tmp_path / "run/run.json").read_text())
    assert (record["status"], len({worker["node"] for worker in record["workers"]})) == ("finished", 2)


def test_labeling_on_s3_outlives_a_node(cluster, evt_model, s3_bucket, tmp_path):
    """The input and the model, on the driver's disk, are sent along."""
    source, out = tmp_path / "in.parquet", locate(s3_bucket.uri) / "lost node"
    write_table(numbered_texts(30_000), source)
    options = ["--model", evt_model, "--out", out, "--precision", "fp32", "--max-actors", 2]
    with running(cluster, "label", source, *options) as driver:
        before = wait_until(lambda: parts_of(out) or driver.poll() is not None, what="a part")
        kill_tree(workers(cluster)[0].pid)
        parts_at_the_loss = len(parts_of(out))
        assert driver.wait(600) == 0
    assert parts_at_the_loss < len(parts_of(out))
    assert before.items() <= parts_of(out).items()
    assert {tuple(actor["gpus"]) for actor in (out / "_manifest.json").read_json()["actors"]} == {("0",)}
    evtcefr.label(source, model=evt_model, out=tmp_path / "undisturbed.parquet", precision="fp32")
    assert_same_labels(out, pq.read_table(tmp_path / "undisturbed.parquet"))


def test_load_adds_a_replica_on_a_node_of_its_own_and_then_every_node_goes(cluster, evt_model):
    port, settings = free_port(), ["gpus=1", "min_replicas=0", "upscale_delay_s=1", "downscale_delay_s=2"]
    options = [
        "--evt",
        evt_model,
        "--port",
        port,
        *(f"--set={each}" for each in [*settings, "target_load=0.2"]),
    ]
    client = httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False)

    def replicas():
        with suppress(httpx2.TransportError, ValueError):
            return client.get("/v1/models").json()["models"][0]["replicas"]

    def ask_until_there_are_two(_):
        wait_until(
            lambda: client.post("/v1/evt", json={"texts": texts}).raise_for_status() and replicas() == 2
        )

    texts = tiny.sentences(500)
    with running(cluster, "serve", *options), ThreadPoolExecutor(2) as clients:
        wait_until(lambda: replicas() is not None, what="the server")
        list(clients.map(ask_until_there_are_two, range(2)))
        assert len(workers(cluster)) == 2
        wait_until(lambda: replicas() == 0 and not workers(cluster), what="the nodes to go")
