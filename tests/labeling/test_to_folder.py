import datetime as dt
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal

import duckdb
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray

import evtcefr
from evtcefr.labeling.command import label
from evtcefr.labeling.dataset import label_dataset
from evtcefr.tables.opening import read_table
from tests import tiny
from tests.labeling.corpora import DEEP_FAULTS, assert_same_labels, numbered_texts, parts_of, spoil
from tests.ray_nodes import wait_until

pytestmark = pytest.mark.usefixtures("ray_cluster")
ROWS = 3000


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Partitions, many types, a file of nulls, and texts that cannot be classified."""
    folder = tmp_path_factory.mktemp("corpus")
    texts = [None, None, " ", "a" * 100_001, *numbered_texts(ROWS - 4)["text"].to_pylist()]
    table = pa.table(
        {
            "id": range(ROWS),
            "text": texts,
            "big": [None, 2**60 + 1] * (ROWS // 2),
            "when": pa.array([dt.datetime(2024, 1, 31)] * ROWS, pa.timestamp("ms", "Europe/Paris")),
            "price": [Decimal("1.50")] * ROWS,
            "kind": pa.array(["a", "b"] * (ROWS // 2)).dictionary_encode(),
            "nested": [{"tags": ["x"]}] * ROWS,
        }
    )
    for wave, part in enumerate([table[:2].set_column(1, "text", pa.nulls(2)), table[2:50], table[50:]]):
        (folder / f"wave={wave}").mkdir()
        pq.write_table(part, folder / f"wave={wave}/0.parquet")
    return folder


@pytest.fixture(scope="module")
def finished(corpus, evt_model, tmp_path_factory, ray_cluster):
    out = tmp_path_factory.mktemp("finished") / "labels"
    label(corpus, model=evt_model, out=out, precision="fp32")
    return out


@pytest.fixture
def out(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "labels")


def test_ray_data_collects_no_usage_statistics():
    from ray.data._internal.usage.collector import usage_collection_disabled

    assert usage_collection_disabled()


@tiny.needs_int8
def test_the_actors_checks_of_int8_reach_the_manifest(evt_model, tmp_path):
    pq.write_table(numbered_texts(1000), tmp_path / "in.parquet")
    model = tiny.harmed_by_int8(evt_model, tmp_path / "model")
    summary = label(
        tmp_path / "in.parquet", model=model, out=tmp_path / "out", precision="int8", max_actors=1
    )
    assert summary.manifest["int8_check"]["checked"] == 32 + 1000 // 16
    assert (
        f"the label of {summary.manifest['int8_check']['changed']} of 94"
        in summary.manifest["model"]["notice"]
    )


def test_a_folder_holds_what_a_file_does_with_the_inputs_types(corpus, finished, evt_model, tmp_path):
    in_file = label(corpus, model=evt_model, out=tmp_path / "one.parquet", precision="fp32")
    assert len(parts_of(finished)) > 3
    assert_same_labels(finished, pq.read_table(tmp_path / "one.parquet"))
    table, original = read_table(finished), pq.read_table(corpus / "wave=2/0.parquet", partitioning=None)
    assert table.select(original.schema.names).schema.types == original.schema.types
    assert table.select(original.schema.names)[50:].to_pylist() == original.to_pylist()
    assert table["evt_flags"].to_pylist()[:5] == ["empty", "empty", "empty", "too_long", ""]
    assert table.select(["wave", "evt_source_file", "evt_source_row"]).to_pylist()[51] == {
        "wave": 2,
        "evt_source_file": "wave=2/0.parquet",
        "evt_source_row": 2,
    }
    manifest = json.loads((finished / "_manifest.json").read_text())
    assert manifest["counts"] == in_file.manifest["counts"]
    assert manifest["actors"][0] == {"node": ray.nodes()[0]["NodeID"], "address": "127.0.0.1", "gpus": []}


def test_pandas_and_duckdb_open_the_folder(finished):
    assert pd.read_parquet(finished)["id"].tolist() == list(range(ROWS))
    assert pd.read_parquet(finished)["wave"].tolist() == [0] * 2 + [1] * 48 + [2] * (ROWS - 50)
    query = f"select count(distinct id), count(evt_label) from read_parquet('{finished}')"
    assert duckdb.sql(query).fetchall() == [(ROWS, ROWS - 4)]


def test_after_success_the_command_does_nothing_even_for_a_copy_of_the_input(cli, corpus, out, evt_model):
    before = {file: file.stat().st_mtime_ns for file in out.iterdir()}
    copy = shutil.copytree(corpus, out.with_name("copy"), copy_function=shutil.copy)
    options = ["--precision", "fp32", "--text-column", "TEXT", "--overwrite"]
    again = cli("label", copy, "--model", evt_model, "--out", out, *options)
    assert "3,000 rows labelled by evt in fp32 (3,000 by an earlier run)" in again.stdout
    assert {file: file.stat().st_mtime_ns for file in out.iterdir()} == before


def test_results_are_never_mixed(cli, corpus, out, evt_model, tmp_path):
    before = parts_of(out)
    changed = shutil.copytree(corpus, tmp_path / "changed")
    shutil.rmtree(changed / "wave=1")
    for source, model, options, cause in [
        (corpus, tiny.model(tmp_path / "other", "evt", seed=1), [], "another model"),
        (changed, evt_model, [], "another input"),
        (corpus, evt_model, ["--threshold", "0.3"], "--threshold 0.5"),
        (corpus, evt_model, ["--precision", "bf16"], "--precision fp32"),
        (corpus, evt_model, ["--precision", "auto"], "--precision fp32"),
        (corpus, evt_model, ["--stem-column", "kind"], "--no-stem"),
    ]:
        precision = [] if "--precision" in options else ["--precision", "fp32"]
        refused = cli("label", source, "--model", model, "--out", out, *precision, *options)
        assert refused.status == 2
        assert f"was labelled with {cause}" in refused.stderr
        assert "--overwrite" in refused.stderr
    assert parts_of(out) == before


def test_a_second_model_labels_the_first_ones_folder_over_older_results(finished, out, cefr_model):
    summary = label(finished, model=cefr_model, out=out, overwrite=True, max_actors=1)
    table, first = read_table(out), read_table(finished)
    assert table.select(first.schema.names).to_pylist() == first.to_pylist()
    flags = table["cefr_flags"].to_pylist()
    assert sum(each in ("empty", "too_long") for each in flags) == 4
    assert table["cefr_label"].null_count == sum(each not in ("", "windowed") for each in flags)
    assert summary.manifest["settings"]["precision"] == evtcefr.load(cefr_model).precision
    assert label(finished, model=cefr_model, out=out).labelled_now == 0


def test_a_lost_or_damaged_part_is_made_again(corpus, finished, out, evt_model):
    lost, damaged, *kept = sorted(before := parts_of(out))
    (out / lost).unlink()
    sound = (out / damaged).read_bytes()
    (out / damaged).write_bytes(sound[:300] + bytes(20) + sound[320:])  # in a column that no count reads
    assert label(corpus, model=evt_model, out=out, precision="fp32", cpus_per_actor=1).rows == ROWS
    assert_same_labels(out, read_table(finished))
    assert all(parts_of(out)[name] == before[name] for name in kept)


@pytest.mark.parametrize("fault", DEEP_FAULTS)
def test_a_fault_deep_in_a_file_is_named_before_an_actor_starts(cli, evt_model, tmp_path, fault):
    message = spoil(tmp_path / "in", fault)
    refused = cli("label", tmp_path / "in", "--model", evt_model, "--out", tmp_path / "out")
    assert refused.status == 2
    assert message in refused.stderr
    assert not (tmp_path / "out/_manifest.json").exists()


def test_a_pool_that_can_never_run_is_refused_before_the_corpus_is_copied(cli, evt_model, tmp_path):
    (tmp_path / "in.csv").write_text("text\na\n")
    refused = cli(
        "label", tmp_path / "in.csv", "--model", evt_model, "--out", tmp_path / "out", "--min-actors", 9999
    )
    assert refused.status == 2
    assert "can never run here" in refused.stderr
    assert not (tmp_path / "out/_staging").exists()


def test_a_model_that_an_actor_cannot_load_is_the_users_mistake(cli, corpus, evt_model, tmp_path):
    model = shutil.copytree(evt_model, tmp_path / "model")
    (model / "model.safetensors").write_bytes(b"cut short")
    refused = cli("label", corpus, "--model", model, "--out", tmp_path / "out", "--precision", "fp32")
    assert refused.status == 2
    assert "Traceback" not in refused.stderr
    with pytest.raises(evtcefr.UserError, match="only partly labelled"):
        read_table(tmp_path / "out")


def test_workers_bring_a_folder_up_to_date(corpus, evt_model, out, tmp_path, monkeypatch):
    monkeypatch.setattr("evtcefr.labeling.workers._LIGHT_BYTES", 0)
    source = shutil.copytree(corpus, tmp_path / "in")
    shutil.rmtree(source / "wave=0")
    (source / "wave=2/1.jsonl").write_text('{"id": 9000, "text": "i like art", "further": 1}\n')
    summary = label(source, model=evt_model, out=out, precision="fp32", overwrite=True)
    assert (summary.rows, summary.labelled_now) == (ROWS - 1, 1)
    label(source, model=evt_model, out=tmp_path / "one.parquet", precision="fp32")
    assert_same_labels(out, pq.read_table(tmp_path / "one.parquet"))


def test_a_dataset_is_labelled_lazily_and_as_a_file_is(evt_model, tmp_path):
    (tmp_path / "in").mkdir()
    pq.write_table(
        numbered_texts(300).append_column("stem", pa.repeat("i think that ...", 300)),
        tmp_path / "in/a.parquet",
    )

    def marking(batch):
        (tmp_path / "ran").touch()
        return batch

    dataset = ray.data.read_parquet(tmp_path / "in").map_batches(marking, batch_format="pyarrow")
    labelled = label_dataset(dataset, model=evt_model, stem_column="stem", precision="fp32", batch_size=128)
    assert not (tmp_path / "ran").exists()
    labelled.write_parquet(tmp_path / "out")
    label(tmp_path / "in", model=evt_model, out=tmp_path / "one.parquet", precision="fp32")
    assert_same_labels(tmp_path / "out", pq.read_table(tmp_path / "one.parquet"))


def kill_actors():
    killed = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "MapBatches(Labeler)" in " ".join(process.cmdline()):
                process.kill()
                killed += 1
    return killed


@pytest.mark.cluster
def test_a_killed_actor_costs_no_row_and_no_finished_part(evt_model, tmp_path):
    source, out = tmp_path / "in.parquet", tmp_path / "out"
    pq.write_table(numbered_texts(40_000), source)
    with ThreadPoolExecutor() as threads:
        run = threads.submit(label, source, model=evt_model, out=out, precision="fp32", max_actors=1)
        before = wait_until(lambda: parts_of(out) or (run.done() and run.result()), what="a part")
        assert kill_actors()
        parts_at_the_kill = len(parts_of(out))
    assert run.result().rows == 40_000
    assert parts_at_the_kill < len(parts_of(out))
    assert len(run.result().manifest["actors"]) > 1
    assert before.items() <= parts_of(out).items()
    label(source, model=evt_model, out=tmp_path / "undisturbed.parquet", precision="fp32")
    assert_same_labels(out, pq.read_table(tmp_path / "undisturbed.parquet"))
