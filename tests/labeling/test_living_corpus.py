"""A folder of labels follows its corpus. The actors run in this process, so that many histories are quick."""

import json
import os
import random
import shutil
from contextlib import nullcontext, suppress
from itertools import count
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import evtcefr
from evtcefr.cluster.capacity import Cluster, Node
from evtcefr.errors import UserError
from evtcefr.labeling import actors, dataset, shards, workers
from evtcefr.labeling.command import label
from evtcefr.labeling.pool import Pool, PoolSettings
from evtcefr.model_store.model_info import describe_model
from evtcefr.storage.locations import Location, locate
from evtcefr.storage.manifests import manifest_of
from evtcefr.tables.formats.parquet import row_groups
from evtcefr.tables.opening import read_table
from tests.labeling.corpora import assert_same_labels, numbered_texts, parts_of, spoil

TEXTS = numbered_texts(400)


@pytest.fixture(autouse=True)
def labelled(monkeypatch, tmp_path):
    """The size of each table that reached the model."""
    sizes = []

    def run_pool(work, pool, _):
        actor = actors.Labeler(work, pool)
        for unit in range(len(work.units)):
            if fault := actor({"unit": np.array([unit])})["fault"][0]:
                raise UserError(fault)
            yield unit

    def label_batch(predictor, table, settings, real=actors.label_batch):
        sizes.append(len(table))
        return real(predictor, table, settings)

    cluster = Cluster((Node(1, 0),), (Node(1, 0),), embedded=True)
    monkeypatch.setattr("evtcefr.labeling.to_folder.ray_session", lambda **_: nullcontext(cluster))
    monkeypatch.setattr("evtcefr.labeling.units._LIGHTEST", 1000)
    monkeypatch.setattr(workers, "for_each", lambda work, jobs: list(map(work, jobs)))
    monkeypatch.setattr(actors, "_run_pool", run_pool)
    monkeypatch.setattr(actors, "_check_access", lambda work: describe_model(work.model))
    monkeypatch.setattr(actors, "load_predictor", lambda info, *_: evtcefr.Predictor(info, precision="fp32"))
    monkeypatch.setattr(actors, "label_batch", label_batch)
    monkeypatch.chdir(tmp_path)
    return sizes


@pytest.fixture
def run(evt_model):
    def run(source="in", out="out", **options):
        return label(source, model=evt_model, out=out, precision="fp32", **options)

    return run


def save(name, table):
    path = Path("in", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(pa.table(table), path, row_group_size=10)
    else:
        path.write_text("".join(json.dumps(row) + "\n" for row in pa.table(table).to_pylist()))


def three_files():
    for number, name in enumerate("bdf"):
        save(f"{name}.parquet", TEXTS[40 * number :][:40])


def assert_as_a_first_run(run, **options):
    """The rows, their order and their types are those of one file, made from nothing."""
    run(out="whole.parquet", overwrite=True, **options)
    expected = pq.read_table("whole.parquet")
    assert_same_labels("out", expected.sort_by("id"))
    assert ds.dataset("out").to_table()["id"].to_pylist() == expected["id"].to_pylist()
    assert manifest_of(locate("out")).counts == manifest_of(locate("whole.parquet")).counts


def test_only_new_and_changed_files_are_labelled_and_removed_ones_are_dropped(run, cli, evt_model, labelled):
    three_files()
    save("h.parquet", TEXTS[300:])
    run()
    before = parts_of("out")
    labelled.clear()
    save("c.jsonl", TEXTS[200:207])
    save("d.parquet", TEXTS[210:215])
    os.remove("in/b.parquet")
    done = cli("label", "in", "--model", evt_model, "--out", "out", "--precision", "fp32")
    assert "1 new file (c.jsonl), 1 changed file (d.parquet), 1 removed file (b.parquet)" in done.stderr
    assert "152 rows labelled by evt in fp32 (140 by an earlier run)" in done.stdout
    assert sum(labelled) == 12
    assert len(before.items() & parts_of("out").items()) >= 5
    assert_as_a_first_run(run)


def test_a_file_of_the_same_size_and_time_is_seen_to_have_changed(run):
    save("a.jsonl", {"id": [1], "text": ["i like art"]})
    run()
    before = os.stat("in/a.jsonl")
    save("a.jsonl", {"id": [1], "text": ["i hate art"]})
    os.utime("in/a.jsonl", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run().changes.changed == ["a.jsonl"]
    assert read_table("out")["text"].to_pylist() == ["i hate art"]


def test_a_file_that_changes_during_the_run_leaves_no_rows_under_its_old_digest(run, monkeypatch):
    three_files()

    def changing(*given, real=shards.make_shards):
        made = real(*given)
        save("f.parquet", TEXTS[200:240])
        return made

    with monkeypatch.context() as patch:
        patch.setattr("evtcefr.labeling.to_folder.make_shards", changing)
        with pytest.raises(UserError, match="changed during the run"):
            run()
    three_files()
    run()
    assert_as_a_first_run(run)


def test_columns_come_and_go_with_their_files_and_nothing_is_labelled_again(run):
    three_files()
    run()
    save("a.parquet", {"ID": [1000.5], "Text": ["i like art"], "school": ["North"]})
    assert run().labelled_now == 1
    assert pd.read_parquet("out")["school"].count() == 1
    assert pd.read_parquet("out")["ID"].tolist() == [1000.5, *range(120)]
    os.remove("in/a.parquet")
    assert run().labelled_now == 0
    assert "school" not in ds.dataset("out").schema.names
    assert_as_a_first_run(run)


def test_a_new_column_of_stems_is_not_passed_over(run):
    three_files()
    run()
    save("g.parquet", {"id": [1000], "text": ["is fun"], "stem": ["Learning maths ..."]})
    with pytest.raises(UserError, match="labelled with `no_stem=True`"):
        run()
    assert run(no_stem=True).labelled_now == 1


def test_a_column_that_was_named_is_not_kept_when_it_is_no_longer_named(run):
    save("a.parquet", TEXTS[:5].append_column("comment", TEXTS["text"][5:10]))
    run(text_column="comment")
    with pytest.raises(UserError, match="labelled with `text_column='comment'`"):
        run()


def hide_all():
    for file in Path("in").iterdir():
        file.unlink()


def hide_most():
    os.remove("in/b.parquet")
    os.remove("in/d.parquet")
    save("f.parquet", TEXTS[:0])


def mistype():
    shutil.copytree("in", "2023/in")
    pq.write_table(TEXTS[200:240], "2023/in/b.parquet")
    return "2023/in"


def leave_out_of_the_listing(monkeypatch):
    real = evtcefr.tables.listing.entries_below
    monkeypatch.setattr("evtcefr.tables.listing.entries_below", lambda root: real(root)[1:])


def add_a_damaged_file():
    spoil(Path("in/new"), "page")


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        (hide_all, "Found no file"),
        (hide_most, "has lost 120 of the 120 rows"),
        (mistype, "labelled with another input"),
        (leave_out_of_the_listing, "may still be there"),
        (add_a_damaged_file, "Cannot read new/b.parquet"),
    ],
)
def test_a_mishap_with_the_input_leaves_the_folder_finished_and_as_it_was(run, monkeypatch, mishap, message):
    three_files()
    run()
    before = parts_of("out"), Path("out/_manifest.json").read_bytes()
    source = mishap(monkeypatch) if mishap is leave_out_of_the_listing else mishap()
    with pytest.raises(UserError, match=message):
        run(source or "in")
    assert (parts_of("out"), Path("out/_manifest.json").read_bytes()) == before
    assert len(pd.read_parquet("out")) == 120


def test_overwrite_drops_what_is_gone_and_keeps_the_rest(run):
    three_files()
    save("g.parquet", TEXTS[200:201])
    run()
    for name in "bdf":
        os.remove(f"in/{name}.parquet")
    with pytest.raises(UserError, match="overwrite=True"):
        run()
    summary = run(overwrite=True)
    assert (summary.rows, summary.labelled_now, len(summary.changes.removed)) == (1, 0, 3)


class Killed(BaseException):
    pass


def run_killed_after(steps, run, monkeypatch):
    """Whether it finished. From the kill on, nothing changes on the disk but the claim and the drafts."""
    done = count()

    def until_killed(real):
        def step(self, *given, **named):
            if ".claim-" not in self.name and (real is not remove or self.exists()) and next(done) >= steps:
                raise Killed
            return real(self, *given, **named)

        return step

    remove = Location.remove
    with monkeypatch.context() as patch, suppress(Killed):
        for name in ("move_to", "remove", "writing"):
            patch.setattr(Location, name, until_killed(getattr(Location, name)))
        return run(overwrite=True)
    return None


def ids_if_it_opens(folder):
    with suppress(pa.ArrowInvalid):
        return sorted(ds.dataset(folder).to_table()["id"].to_pylist())
    return None


def test_after_a_kill_at_any_step_of_an_update_a_reader_gets_a_whole_result_or_none(run, monkeypatch):
    for name, start in {"k=1/b": 0, "k=1/d": 5, "k=1/f": 10, "k=2/a": 15}.items():
        save(f"{name}.parquet", TEXTS[start:][:5])
    run()
    shutil.copytree("out", "before")
    save("k=1/c.jsonl", TEXTS[20:25])
    os.remove("in/k=1/f.parquet")
    shutil.rmtree("in/k=2")
    after = [*range(10), *range(20, 25)]
    for steps in count():
        shutil.rmtree("out")
        shutil.copytree("before", "out")
        is_finished = run_killed_after(steps, run, monkeypatch)
        assert ids_if_it_opens("out") in (list(range(20)), after, None)
        assert ids_if_it_opens("out/evtcefr_k=1") in (list(range(15)), after, None)
        assert run().labelled_now in (0, 5)
        assert ids_if_it_opens("out") == after
        assert sorted(os.listdir("out")) == ["_manifest.json", "evtcefr_k=1"]
        assert len(os.listdir("out/evtcefr_k=1")) == len(manifest_of(locate("out")).parts)
        if is_finished:
            break
    assert steps > 10


@pytest.mark.parametrize("seed", range(2))
def test_any_history_of_changes_and_kills_ends_as_a_first_run(run, monkeypatch, seed):
    rng = random.Random(seed)
    ids = count()
    names = [f"{name}.{kind}" for name in "abcd" for kind in ("parquet", "jsonl")]
    save("c0.parquet", {"id": [next(ids)], "text": ["i like art"]})
    for turn in range(10):
        for name in rng.sample(names, 3):
            Path("in", name).unlink(missing_ok=True)
            if rng.random() < 0.7:
                rows = [next(ids) for _ in range(rng.choice([1, 3, 40]))]
                further = {"further": rows} if rng.random() < 0.15 else {}
                save(name, {"id": rows, "text": TEXTS["text"].take([row % 400 for row in rows]), **further})
        if run_killed_after(rng.randrange(30) if turn < 9 else 10**6, run, monkeypatch):
            assert_as_a_first_run(run)


@pytest.mark.parametrize(
    "values", [[1, 2, 10], ["007", "008"], ["a%2Fb c", "__HIVE_DEFAULT_PARTITION__", "é"]]
)
def test_a_partitioned_folder_opens_whole_in_three_ways(run, values):
    for number, value in enumerate(values):
        save(f"year=2024/wave={value}/a.parquet", TEXTS[10 * number :][:10])
    run()
    expected = read_table("in").sort_by("id")
    assert len(list(Path("out").glob("evtcefr_year=2024/evtcefr_wave=*"))) == len(values)
    for table in (
        pa.table(pd.read_parquet("out")),
        ds.dataset("out").to_table(),
        duckdb.sql("select * from read_parquet('out')").to_arrow_table(),
    ):
        assert table.sort_by("id").select(expected.column_names).to_pylist() == expected.to_pylist()
    assert read_table("out").column_names == ds.dataset("out").schema.names
    run("out", "second", prefix="second")
    assert set(map(os.path.dirname, parts_of("second"))) == set(map(os.path.dirname, parts_of("out")))


def test_a_partition_of_an_unfinished_folder_is_refused(run):
    save("wave=1/a.parquet", TEXTS[:5])
    run()
    manifest = Path("out/_manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"finished": None}))
    for source in ("out/evtcefr_wave=1", "out/*/part-*"):
        with pytest.raises(UserError, match="only partly labelled"):
            read_table(source)


def test_an_analysis_matches_labels_to_rows_whose_partitions_are_not_in_order(evt_model, monkeypatch):
    for number, name in enumerate(["a/wave=2", "b/wave=1", "c/wave=2"]):
        save(f"{name}/x.parquet", TEXTS[20 * number :][:20])
    options = {"model": evt_model, "precision": "fp32"}
    here = evtcefr.coverage("in", out="here", **options).tables["doubtful"]
    monkeypatch.setattr("evtcefr.tables.rows.CORPUS_ROWS", 30)
    found = evtcefr.coverage("in", out="out", **options).tables["doubtful"]
    assert len(here) > 0
    assert found["id"] == here["id"]
    assert len(list(Path("out/labels").glob("evtcefr_wave=*"))) == 2


@pytest.mark.parametrize("out", ["out", "out.parquet"])
def test_where_and_keep_column_choose_rows_and_columns_and_rows_keep_their_numbers(cli, evt_model, out):
    table = TEXTS[:60].append_column("lang", [["de"] * 25 + ["en"] * 10 + ["fr", None] * 12 + ["en"]])
    table = table.append_column("wide", [[[0.5]] * 60])
    save("wave=1/a.parquet", table)
    save("wave=2/a.jsonl", table[30:])
    Path("in/wave=3").mkdir()
    Path("in/wave=3/a.parquet").write_bytes(b"never opened")
    options = ["--where", "wave=1", "--where", "Wave=2", "--where", "lang=en", "--keep-column", "ID"]
    done = cli("label", "in", "--model", evt_model, "--out", out, "--precision", "fp32", *options)
    assert done.status == 0, done.stderr
    found = read_table(out)
    assert found.column_names[:6] == ["id", "text", "lang", "wave", "evt_source_file", "evt_source_row"]
    assert found["id"].to_pylist() == [*range(25, 35), 59, *range(30, 35), 59]
    assert found["evt_source_row"].to_pylist() == [*range(26, 36), 60, *range(1, 6), 30]


@pytest.mark.parametrize(
    ("cells", "value"),
    [
        (pa.array([1, 2, None]), 2),
        (pa.array([False, True, None]), True),
        (pa.array([0.5, 1.5, None], pa.float32()), "1.5"),
        (pa.array(["a", "b", None]).dictionary_encode(), "b"),
        (pa.array(["a", "b", None], pa.string_view()), "b"),
        (pa.array(["a", None, "b"]), None),
        (pa.array([1, None, 2]), ""),
        (pa.array([0, 1, None], pa.date32()), "1970-01-02"),
    ],
)
def test_where_takes_a_value_in_its_columns_type(run, cells, value):
    save("a.parquet", TEXTS[:3].append_column("kind", cells))
    run(where={"kind": value})
    assert read_table("out")["id"].to_pylist() == [1]


def test_row_groups_that_cannot_match_are_not_read():
    save("a.parquet", TEXTS[:40].append_column("lang", [["de"] * 15 + ["en"] * 10 + ["fr"] * 15]))
    schema = pq.read_schema("in/a.parquet")
    groups = row_groups(locate("in/a.parquet"), {"lang": pa.array(["en"], pa.large_string())}, schema)
    assert [group.rows for group in groups if group.may_match] == [range(10, 20), range(20, 30)]


@pytest.mark.parametrize("out", ["out", "out.csv"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--where wave=7", "No row of in meets --where wave=7"),
        ("--where id=900", "No row of in meets --where id=900"),
        ("--where id=x", 'Column "id" holds int64'),
        ("--where id>=3", "takes COLUMN=VALUE"),
        ("--where school=a", 'no column "school"'),
        ("--keep-column school", "Name one with --keep-column"),
    ],
)
def test_a_wrong_selection_is_named(cli, evt_model, options, message, out):
    save("wave=1/a.parquet", TEXTS[:5])
    refused = cli("label", "in", "--model", evt_model, "--out", out, *options.split())
    assert refused.status == 2
    assert message in refused.stderr


def test_another_selection_is_refused_and_the_same_one_follows_the_corpus(run):
    three_files()
    options = {"where": {"id": [3, 50, 201]}, "keep_columns": ["id"]}
    run(**options)
    for other in ({"where": {"id": 3}}, {"where": ()}, {"keep_columns": ()}):
        with pytest.raises(UserError, match="must not be mixed"):
            run(**options | other)
    save("c.parquet", TEXTS[200:210])
    assert run(where=["ID=201", "id=50", "id=3"], keep_columns=["id"]).labelled_now == 1
    assert_as_a_first_run(run, **options)


def test_essays_share_a_part_and_one_that_changes_is_the_only_one_labelled(cefr_model):
    Path("in").mkdir()
    for number in range(4):
        Path(f"in/{number}.txt").write_text(TEXTS["text"][number].as_py())
    label("in", model=cefr_model, out="out", precision="fp32")
    assert len(parts_of("out")) == 1
    Path("in/1.txt").write_text("i like art")
    assert label("in", model=cefr_model, out="out", precision="fp32").labelled_now == 1
    assert read_table("out").select(["file", "text"]) == read_table("in").select(["file", "text"])


def test_a_corpus_without_rows_gives_a_folder_that_opens_and_can_grow(run):
    save("a.parquet", TEXTS[:0])
    assert run().rows == run().rows == 0
    assert "evt_label" in pd.read_parquet("out").columns
    save("b.parquet", TEXTS[:2])
    assert run().rows == len(pd.read_parquet("out")) == 2


@pytest.mark.parametrize(("release", "model"), [("v1", "cefr"), ("v2", "adapted")])
@pytest.mark.parametrize("added", ["a.csv", "z.csv"])
def test_a_released_folder_is_brought_up_to_date(release, model, added):
    stored = Path(__file__).parents[1] / "released" / release
    shutil.copytree(stored / "parts", "out")
    Path("in").mkdir()
    shutil.copy(stored / "cefr.csv", "in")
    pd.read_csv("in/cefr.csv")[:3].to_csv(f"in/{added}", index=False)
    before = pd.read_parquet("out")
    assert label("in", model=stored / model, out="out", precision="fp32").labelled_now == 3
    after = pd.read_parquet("out")
    assert after["cefr_source_file"].is_monotonic_increasing
    pd.testing.assert_frame_equal(
        after.query("cefr_source_file == 'cefr.csv'").reset_index(drop=True), before
    )
    assert len(after) == len(before) + 3


@pytest.mark.parametrize(
    ("node", "pool"),
    [
        (Node(1, 0), Pool(1, 1, 0, 0)),
        (Node(2, 0), Pool(1, 1, 1, 0)),
        (Node(16, 0), Pool(1, 3, 4, 0)),
        (Node(16, 4), Pool(1, 4, 3, 1)),
    ],
)
def test_a_stage_of_a_pipeline_leaves_cpus_to_the_others(node, pool):
    assert dataset.pool_beside_other_stages(PoolSettings(min_actors=1), Cluster((node,), (node,))) == pool
