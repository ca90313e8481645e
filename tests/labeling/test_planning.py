import random

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from evtcefr.cluster.capacity import Cluster, Node
from evtcefr.errors import UserError
from evtcefr.inference.columns import LabelSettings
from evtcefr.labeling.corpus import Stretch, check_corpus
from evtcefr.labeling.folder import OutputFolder
from evtcefr.labeling.inventory import take_inventory
from evtcefr.labeling.plan import make_plan, pieces_of
from evtcefr.labeling.pool import Pool, PoolSettings
from evtcefr.labeling.selection import Selection
from evtcefr.labeling.shards import ShardReader, make_shards
from evtcefr.labeling.units import cut_into_units, cut_spans, unit_weight
from evtcefr.labeling.workers import Workers
from evtcefr.model_store.model_info import describe_model
from evtcefr.reading import Reading
from evtcefr.storage.locations import locate
from evtcefr.storage.manifests import Span
from evtcefr.storage.output import Output
from evtcefr.tables.writing import write_table
from evtcefr.tasks import EVT
from evtcefr.texts.texts import Texts

HEAD = Node(0, 0)


@pytest.mark.parametrize(
    ("nodes", "settings", "pool"),
    [
        ([Node(1, 0)], {}, Pool(1, 1, 1, 0)),
        ([Node(2, 0)], {}, Pool(2, 2, 1, 0)),
        ([Node(2, 0)], {"max_actors": 1}, Pool(1, 1, 2, 0)),
        ([Node(4, 0)], {}, Pool(2, 2, 2, 0)),
        ([Node(6, 0)], {}, Pool(2, 2, 3, 0)),
        ([Node(64, 0)], {"min_actors": 2}, Pool(2, 16, 4, 0)),
        ([HEAD, *[Node(2, 0)] * 5], {}, Pool(5, 5, 2, 0)),
        ([HEAD, *[Node(96, 8)] * 8], {}, Pool(64, 64, 8, 1)),
        ([HEAD, *[Node(4, 1)] * 64], {"min_actors": 4, "gpus_per_actor": 0.5}, Pool(4, 128, 2, 0.5)),
        ([Node(2, 1)], {"gpus_per_actor": 0.25}, Pool(4, 4, 0.5, 0.25)),
        ([Node(8, 1)], {"gpus_per_actor": 0}, Pool(2, 2, 4, 0)),
    ],
)
def test_the_pool_fills_the_cluster(nodes, settings, pool):
    assert PoolSettings(**settings).on(Cluster(tuple(nodes[:1]), tuple(nodes))) == pool


@pytest.mark.parametrize(
    ("running", "megabytes", "settings", "actors"),
    [
        (0, 0.5, {}, 1),
        (0, 200, {}, 4),
        (0, 9000, {}, 16),
        (1, 5, {}, 3),
        (1, 50, {}, 4),
        (0, 0.5, {"max_actors": 9}, 9),
    ],
)
def test_gpus_are_taken_and_started_as_the_work_repays(running, megabytes, settings, actors):
    nodes = (HEAD, *[Node(48, 4)] * 4)
    cluster = Cluster(nodes[: 1 + running], nodes)
    assert PoolSettings(**settings).for_work(megabytes * 2**20, cluster).on(cluster).max_actors == actors
    assert PoolSettings(**settings).in_precision("int8").on(cluster).gpus == 0


@pytest.mark.parametrize(("units", "pool"), [(1, Pool(1, 1, 2, 0)), (9, Pool(2, 2, 1, 0))])
def test_a_corpus_of_few_units_gets_fewer_and_larger_actors(units, pool):
    nodes = (Node(2, 0),)
    assert PoolSettings().for_units(units, Cluster(nodes, nodes)) == pool


@pytest.mark.parametrize("stretches", [[Stretch(1_000_000, 80_000_000)], [Stretch(100, 8000)] * 10_000])
def test_one_huge_file_and_many_small_ones_give_even_work_to_every_actor(stretches):
    units = cut_into_units(stretches, unit_weight(80_000_000, actors=64, on_gpus=True))
    assert len(units) >= 16 * 64
    assert max(map(len, units)) - min(map(len, units)) <= 1


def test_units_cover_each_row_once():
    rng = random.Random(0)
    for _ in range(300):
        sizes = [rng.choice([0, 0, 1, 7, 500]) for _ in range(rng.randint(0, 8))]
        stretches = [Stretch(rows, rows * rng.choice([16, 100_000])) for rows in sizes]
        units = cut_into_units(stretches, rng.choice([1000, 50_000]))
        assert [row for unit in units for row in unit] == list(range(sum(sizes)))


@pytest.mark.parametrize("where", [{}, {"kind": [0, 3]}])
def test_any_spans_in_any_order_are_read_exactly(tmp_path, evt_model, monkeypatch, where):
    monkeypatch.setattr("evtcefr.labeling.shards.TASK_BYTES", 20_000)  # so that several jobs share a file
    monkeypatch.setattr("evtcefr.labeling.workers._LIGHT_BYTES", 10**9)
    kinds = [number // 1000 % 4 for number in range(30_000)]
    table = pa.table({"text": [f"This is row {number}." for number in range(30_000)], "kind": kinds})
    files = {"a.parquet": table[:20_000], "b.parquet": table[:0], "c.jsonl": table[20_000:20_010]}
    files |= {"d.arrow": table[20_010:21_000], "e.parquet": table[21_000:]}
    (tmp_path / "in").mkdir()
    pq.write_table(files["a.parquet"], tmp_path / "in/a.parquet")
    pq.write_table(files["b.parquet"], tmp_path / "in/b.parquet")
    write_table(files["c.jsonl"], tmp_path / "in/c.jsonl")
    feather.write_feather(files["d.arrow"], tmp_path / "in/d.arrow")
    pq.write_table(files["e.parquet"], tmp_path / "in/e.parquet", row_group_size=700)
    texts = Texts(tmp_path / "in", Reading(), EVT)
    info = describe_model(evt_model)
    corpus = check_corpus(texts, texts.columns, info, LabelSettings(), Selection.of((), where), traced=True)
    workers = Workers(pytest.fail)
    sources = take_inventory(texts.files, None, workers)
    shards = make_shards(corpus, sources, locate(tmp_path / "staging"), workers)
    assert [shards[source.id].rows for source in sources] == list(map(len, files.values()))

    reader = ShardReader(corpus, shards)
    rng = random.Random(0)
    starts = [
        (index, rng.randrange(shards[sources[index].id].rows)) for index in rng.choices([0, 2, 3, 4], k=60)
    ]
    for index, start in [*starts, *sorted(starts)]:
        whole = files[sources[index].file.name]
        stop = min(start + rng.choice([1, 300, 9000]), len(whole))
        expected = whole[start:stop].append_column("row", pa.array(range(start + 1, stop + 1)))
        if where:
            expected = expected.filter(pc.field("kind").isin(where["kind"]))
        found = reader.read([Span(sources[index].id, start, stop)])
        assert found["text"].to_pylist() == expected["text"].to_pylist()
        assert found["evt_source_row"] == expected["row"]

    pq.write_table(table[:5], tmp_path / "in/a.parquet")
    with pytest.raises(UserError, match="changed during the run"):
        ShardReader(corpus, shards).read([Span(sources[0].id, 0, 3)])


def planned(rows, parts, weight=7):
    def cut(spans):
        return cut_spans(spans, {span: [Stretch(span.rows, span.rows)] for span in spans}, weight)

    return make_plan(pieces_of(rows, parts), dict.fromkeys(rows, ""), cut, run="run", columns="columns")


def rows_in(parts):
    return [(span.file, row) for part in parts for span in part.spans for row in range(span.start, span.stop)]


def test_a_plan_has_each_row_once_in_order_and_labels_none_twice_whatever_killed_runs_left():
    rng = random.Random(0)
    for _ in range(100):
        sizes = {name: rng.choice([0, 1, 3, 20]) for name in "abcdefgh"}
        parts = []
        for _ in range(8):
            rows = {name: size for name, size in sizes.items() if rng.random() < 0.7}
            plan = planned(rows, parts, rng.choice([2, 7, 50]))
            every = [(name, row) for name, size in rows.items() for row in range(size)]
            assert rows_in(sorted(plan.parts, key=lambda part: part.path)) == every
            assert set(rows_in(plan.to_label)) == set(every) - set(rows_in(parts))
            for part, source in plan.to_copy:
                assert set(rows_in([part])) <= set(rows_in([source] if source else []))
            if rng.random() < 0.5:
                parts = [part for part in plan.parts if rng.random() < 0.5] + parts
            else:
                parts = plan.parts


@pytest.mark.parametrize("name", ["m{:03d}", "m-{:03d}"])
def test_names_stay_short_and_in_order_when_files_keep_coming_to_one_place(name):
    rows = {"a": 1, "z": 1}
    parts = planned(rows, [], 1).parts
    copied = 0
    for day in range(200):
        rows = dict(sorted((rows | {name.format(999 - day if "-" in name else day): 1}).items()))
        plan = planned(rows, parts, 1)
        parts = plan.parts
        copied += len(plan.to_copy)
        assert [part.path for part in parts] == sorted(part.path for part in parts)
    assert max(len(part.path) for part in parts) < 60
    assert copied < 5 * 200


def test_a_run_whose_folder_was_taken_over_adds_no_part(tmp_path):
    with Output(locate(tmp_path), "label", is_folder=True).held() as lost:
        folder = OutputFolder(locate(tmp_path), lost.claim)
    with (
        Output(locate(tmp_path), "label", is_folder=True).held(),
        pytest.raises(UserError, match="took over"),
    ):
        folder.write_part("part-late.parquet", pa.table({"text": ["late"]}))
    assert folder.names() == set()
