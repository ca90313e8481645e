"""What the driver asks of S3, as the server counts it."""

import random

import pyarrow.parquet as pq
import pytest

from benchmarks.counted_s3 import counted_s3
from evtcefr.labeling.command import label
from evtcefr.storage.output import Output
from evtcefr.tables.opening import for_each
from tests.labeling.corpora import numbered_texts

FILES = 40


@pytest.fixture(scope="module")
def s3(s3_bucket, tmp_path_factory):
    with counted_s3(tmp_path_factory.mktemp("s3") / "requests.log") as server:
        yield server


def save(table, file):
    with file.writing() as sink:
        pq.write_table(table, sink, row_group_size=500)


def bytes_read(requests, folder):
    return sum(each.bytes_read for each in requests if each.path.startswith(f"/{folder.path}/"))


def tables_among(requests):
    return [each for each in requests if each.path.endswith(".parquet") and "UNFINISHED" not in each.path]


@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.cluster
def test_the_driver_opens_no_file_of_a_corpus_and_a_rerun_needs_no_ray(s3, evt_model, monkeypatch):
    source = s3.bucket / "small"
    table = numbered_texts(FILES * 5)
    for_each(lambda number: save(table[5 * number :][:5], source / f"{number:02d}.parquet"), range(FILES))

    def run():
        with s3.counting() as requests:
            return label(
                source, model=evt_model, out=s3.bucket / "small-labels", precision="fp32", max_actors=1
            ), *requests

    summary, drivers, workers = run()
    assert summary.rows == FILES * 5
    assert bytes_read(workers, source) > 0
    assert not tables_among(drivers)
    assert len(drivers) <= 3 * FILES

    monkeypatch.setattr("evtcefr.labeling.to_folder.ray_session", lambda **_: pytest.fail("Ray was joined"))
    summary, drivers, workers = run()
    assert (summary.rows, summary.labelled_now, workers) == (FILES * 5, 0, [])
    assert not tables_among(drivers)
    assert len(drivers) <= 60  # the claim, the manifest and the listings, for any number of files


@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.cluster
def test_a_wide_file_is_read_only_once_to_hash_it_if_its_wide_column_is_not_kept(s3, evt_model, monkeypatch):
    monkeypatch.setattr("evtcefr.labeling.inventory._PIECE_BYTES", 1 << 20)
    source = s3.bucket / "wide"
    rng = random.Random(0)
    save(
        numbered_texts(4000).append_column("picture", [[rng.randbytes(2000) for _ in range(4000)]]),
        source / "a.parquet",
    )
    size = (source / "a.parquet").info().size
    out = s3.bucket / "wide-labels"
    with s3.counting() as (drivers, workers):
        summary = label(source, model=evt_model, out=out, precision="fp32", keep_columns=["id"], max_actors=1)
    assert summary.manifest["input"]["files"][0]["sha256"].endswith("-8")
    assert bytes_read(drivers, source) == 0
    assert sum(each.bytes_read for each in drivers) < 0.01 * size
    assert size < bytes_read(workers, source) < 1.5 * size
    assert sum(part.info().size for part in out.children() if part.suffix == ".parquet") < 0.05 * size


def test_a_claim_is_one_upload(s3):
    with s3.counting() as (requests, _), Output(s3.bucket / "claimed", "test", is_folder=True).held():
        pass
    uploads = [each for each in requests if ".claim-" in each.path and each.method in ("PUT", "POST")]
    assert 1 <= len(uploads) <= 3  # Arrow begins, sends and ends it
