import subprocess

import pyarrow.parquet as pq
import pytest

from evtcefr.labeling import label
from evtcefr.storage.locations import locate
from evtcefr.tables.writing import write_table
from tests.labeling.corpora import assert_same_labels, numbered_texts, parts_of
from tests.ray_nodes import BIN, kill_tree, ray_nodes, wait_until


@pytest.mark.ray
def test_a_run_on_s3_outlives_one_of_its_two_gpu_nodes(evt_model, s3_bucket, tmp_path):
    """The GPUs are only declared. The input and the model, on the driver's disk, are sent along."""
    source, out = tmp_path / "in.parquet", locate(s3_bucket.uri) / "killed node"
    write_table(numbered_texts(20_000), source)
    command = [BIN / "evtcefr", "label", source, "--model", evt_model, "--out", out, "--precision", "fp32"]

    with ray_nodes(XDG_CACHE_HOME=str(tmp_path / "cache")) as nodes:
        nodes.start("--num-cpus=0", "--num-gpus=0")
        workers = [nodes.start_worker(cpus=1, gpus=1) for _ in range(2)]
        environment = {**nodes.environment, "RAY_ADDRESS": nodes.address}
        with subprocess.Popen(list(map(str, command)), env=environment) as driver:
            try:
                before = wait_until(lambda: parts_of(out) or driver.poll() is not None, what="a part")
                kill_tree(workers[1].pid)
                parts_at_the_kill = len(parts_of(out))
                assert driver.wait(timeout=600) == 0
            finally:
                kill_tree(driver.pid)

    assert parts_at_the_kill < len(parts_of(out))
    assert before.items() <= parts_of(out).items()
    actors = (out / "_manifest.json").read_json()["actors"]
    assert all(actor["gpus"] == ["0"] for actor in actors)
    assert len({actor["node"] for actor in actors}) == 2
    label(source, model=evt_model, out=tmp_path / "undisturbed.parquet", precision="fp32")
    assert_same_labels(out, pq.read_table(tmp_path / "undisturbed.parquet"))
