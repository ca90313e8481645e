import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evtcefr.cluster.capacity import Cluster, Node
from evtcefr.errors import UserError
from evtcefr.inference.columns import LabelSettings
from evtcefr.labeling.corpus import Stretch, check_corpus
from evtcefr.labeling.folder import OutputFolder
from evtcefr.labeling.pool import Pool, PoolSettings
from evtcefr.labeling.shards import ShardReader, make_shards
from evtcefr.labeling.units import cut_into_units, unit_weight
from evtcefr.model_store.model_info import describe_model
from evtcefr.reading import Reading
from evtcefr.storage.locations import locate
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


def test_any_ranges_in_any_order_are_read_exactly(tmp_path, evt_model):
    table = pa.table({"text": [f"This is row {number}." for number in range(30_000)]})
    (tmp_path / "in").mkdir()
    pq.write_table(table[:20_000], tmp_path / "in/a.parquet")
    pq.write_table(table[:0], tmp_path / "in/b.parquet")
    write_table(table[20_000:20_010], tmp_path / "in/c.csv")
    write_table(table[20_010:21_000], tmp_path / "in/d.jsonl")
    pq.write_table(table[21_000:], tmp_path / "in/e.parquet", row_group_size=700)
    source = Texts(tmp_path / "in", Reading(), EVT)
    corpus = check_corpus(source, describe_model(evt_model), LabelSettings(), traced=True)
    numbers = [number for rows in (20_000, 10, 990, 9000) for number in range(1, rows + 1)]
    shards, _ = make_shards(corpus, locate(tmp_path / "staging"), "fingerprint")
    reader, rng = ShardReader(corpus, shards), random.Random(0)
    starts = rng.choices(range(30_000), k=60)
    for start in [*starts, *sorted(starts), 19_999]:
        rows = range(start, min(start + rng.choice([1, 300, 9000]), 30_000))
        found = reader.read(rows)
        assert found["text"] == table["text"][rows.start : rows.stop]
        assert found["evt_source_row"].to_pylist() == numbers[rows.start : rows.stop]

    pq.write_table(table[:5], tmp_path / "in/a.parquet")
    with pytest.raises(UserError, match="changed during the run"):
        ShardReader(corpus, shards).read(range(3))


def test_a_run_whose_folder_was_taken_over_adds_no_part(tmp_path):
    with Output(locate(tmp_path), "label", is_folder=True).held() as lost:
        folder = OutputFolder(locate(tmp_path), lost.claim)
    with (
        Output(locate(tmp_path), "label", is_folder=True).held(),
        pytest.raises(UserError, match="took over"),
    ):
        folder.write_part("a", 0, pa.table({"text": ["late"]}))
    assert folder.names() == set()
