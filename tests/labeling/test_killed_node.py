import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import partial

import pyarrow.parquet as pq

from evtcefr.labeling import label
from evtcefr.tables.storage import locate
from evtcefr.tables.writing import write_table
from tests.labeling.corpora import assert_same_labels, numbered_texts, parts_of
from tests.ray_nodes import BIN, kill_tree, ray_nodes, wait_until

# `ray start` adds no worker to a cluster that is kept on loopback, so do as `ray.cluster_utils` does.
WORKER = """
import signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams

ports = dict(min_worker_port=0, max_worker_port=0, dashboard_agent_listen_port=0)
sizes = dict(num_cpus=1, num_gpus=1, object_store_memory=100 << 20)
node = Node(RayParams(gcs_address=sys.argv[1], node_ip_address="127.0.0.1", **ports, **sizes))
print("joined", flush=True)
signal.pause()
"""


@contextmanager
def process(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as started:
        try:
            yield started
        finally:
            kill_tree(started.pid)


def test_a_run_on_s3_outlives_one_of_its_two_gpu_nodes(evt_model, s3_bucket, tmp_path):
    """The GPUs are only declared. The input and the model, on the driver's disk, are sent along."""
    source, out = tmp_path / "in.parquet", locate(s3_bucket.uri) / "killed node"
    write_table(numbered_texts(20_000), source)
    command = [BIN / "evtcefr", "label", source, "--model", evt_model, "--out", out, "--precision", "fp32"]

    with ray_nodes(XDG_CACHE_HOME=str(tmp_path / "cache")) as nodes, ExitStack() as stack:
        nodes.start("--num-cpus=0", "--num-gpus=0")
        start = partial(process, env={**nodes.environment, "RAY_ADDRESS": nodes.address})
        for _ in range(2):
            node = stack.enter_context(
                start(sys.executable, "-c", WORKER, nodes.address, stdout=subprocess.PIPE)
            )
            assert b"joined\n" in node.stdout
        driver = stack.enter_context(start(*command))
        before = wait_until(lambda: parts_of(out) or driver.poll() is not None, what="a part")
        kill_tree(node.pid)
        parts_at_the_kill = len(parts_of(out))
        assert driver.wait(timeout=600) == 0

    assert parts_at_the_kill < len(parts_of(out))
    assert before.items() <= parts_of(out).items()
    actors = (out / "_manifest.json").read_json()["actors"]
    assert [actor["gpus"] for actor in actors] == [["0"], ["0"]]
    assert actors[0]["node"] != actors[1]["node"]
    label(source, model=evt_model, out=tmp_path / "undisturbed.parquet", precision="fp32")
    assert_same_labels(out, pq.read_table(tmp_path / "undisturbed.parquet"))
