import subprocess
from contextlib import suppress

import psutil
import pyarrow.parquet as pq
import pytest

from evtcefr.labeling.command import label
from evtcefr.storage.locations import locate
from evtcefr.tables.writing import write_table
from tests.labeling.corpora import assert_same_labels, numbered_texts, parts_of
from tests.ray_nodes import BIN, is_alive, wait_until

ROWS = 40_000


@pytest.fixture(scope="module")
def undisturbed(evt_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    write_table(numbered_texts(ROWS), folder / "in.parquet")
    label(folder / "in.parquet", model=evt_model, out=folder / "out.parquet", precision="fp32")
    return pq.read_table(folder / "out.parquet")


def is_agent(process):
    with suppress(psutil.NoSuchProcess):
        return "Agent" in "".join(process.cmdline())
    return False


@pytest.mark.cluster
@pytest.mark.parametrize("storage", ["disk", "s3"])
@pytest.mark.usefixtures("ray_cluster")
def test_rerun_after_kill_labels_every_row_once(cli, evt_model, undisturbed, storage, s3_bucket, tmp_path):
    root = locate(tmp_path) if storage == "disk" else locate(s3_bucket.uri) / "killed-driver"
    table = numbered_texts(ROWS)
    write_table(table[: ROWS // 2], root / "in/a.parquet")
    write_table(table[ROWS // 2 :], root / "in/b.jsonl")
    command = ["label", root / "in", "--model", evt_model, "--out", root / "out", "--precision", "fp32"]

    its_ray = []
    with subprocess.Popen([BIN / "evtcefr", *map(str, command)]) as driver:
        try:
            wait_until(
                lambda: len(parts_of(root / "out")) >= 2 or driver.poll() is not None, what="two parts"
            )
            its_ray = psutil.Process(driver.pid).children(recursive=True)
            # Ray's two agents do no work, and take a minute to give up on the rest.
            working = [each for each in its_ray if not is_agent(each)]
            driver.kill()
            wait_until(lambda: not any(map(is_alive, working)), what="its Ray to end by itself")
        finally:
            for process in [driver, *its_ray]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
    before = parts_of(root / "out")
    assert (root / "out/_manifest.json").read_json()["finished"] is None

    again = cli(*command)
    assert again.status == 0, again.stderr
    assert "by an earlier run" in again.stdout
    assert 2 <= len(before) < len(parts_of(root / "out"))
    assert before.items() <= parts_of(root / "out").items()
    assert_same_labels(root / "out", undisturbed)
    assert not [file for file in (root / "out").children() if file.name.startswith((".", "_staging"))]
