"""Corpora as Spark, pandas and Hugging Face store them."""

import datetime as dt
import json

import pandas as pd
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest

import evtcefr
from evtcefr.errors import UserError
from evtcefr.storage.locations import locate
from evtcefr.tables.formats.parquet import read_parquet
from evtcefr.tables.opening import read_table
from evtcefr.tables.writing import WRITERS

TEXTS = ["I enjoy chemistry at school.", "Zoé’s lessons are useful to me.", "It takes too much time."]


def save(file, content=None, **options):
    file.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        file.write_text(content)
    else:
        pq.write_table(pa.table(content or {"text": TEXTS}), file, **options)
    return file


@pytest.mark.parametrize(
    ("log", "kind"),
    [("_delta_log/0.json", "Delta"), (".hoodie/a", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")],
)
@pytest.mark.parametrize("source", ["", "table", "table/**/*.parquet", "table/{}year=2026"])
def test_a_table_that_keeps_old_rows_is_refused_by_name(tmp_path, log, kind, source):
    data = "data/" if kind == "Iceberg" else ""
    save(tmp_path / "table" / log, "{}")
    save(tmp_path / f"table/{data}year=2026/a.parquet")
    with pytest.raises(UserError, match=f"{kind} table"):
        read_table(tmp_path / source.format(data))
    save(tmp_path / "plain/a.parquet")
    assert len(read_table(tmp_path / "pl*/*.parquet")) == 3


def test_a_saved_data_set_gives_its_splits_rows_and_not_its_caches(tmp_path, caplog):
    caplog.set_level("WARNING", "evtcefr")
    save(tmp_path / "dataset_dict.json", '{"splits": ["test", "train"]}')
    for split, texts in (("test", TEXTS[:1]), ("train", TEXTS[1:])):
        name = "data-00000-of-00001.arrow"
        save(tmp_path / split / "state.json", json.dumps({"_data_files": [{"filename": name}]}))
        save(tmp_path / split / "dataset_info.json", "{}")
        table = pa.table({"text": texts})
        for each in (name, "cache-1f3a.arrow"):
            with pa.ipc.new_stream(tmp_path / split / each, table.schema) as writer:
                writer.write_table(table)
    assert read_table(tmp_path).to_pydict() == {"text": TEXTS}
    assert read_table(tmp_path / "train").to_pydict() == {"text": TEXTS[1:]}
    assert not caplog.messages


def test_an_arrow_file_is_read(tmp_path):
    feather.write_feather(pa.table({"text": TEXTS}), tmp_path / "a.feather", chunksize=2)
    assert read_table(tmp_path / "a.feather").to_pydict() == {"text": TEXTS}


@pytest.mark.parametrize("source", ["", "site=a", "*/*.parquet", "site=a/0.parquet"])
def test_one_partition_keeps_its_keys(tmp_path, source):
    save(tmp_path / "run=1/corpus/year=2026/site=a/0.parquet")
    rows = read_table(tmp_path / "run=1/corpus/year=2026" / source).to_pylist()
    assert rows[0] == {"text": TEXTS[0], "year": 2026, "site": "a"}


@pytest.mark.parametrize("suffix", WRITERS)
def test_far_dates_an_index_and_binary_texts_are_right_in_every_output(tmp_path, evt_model, suffix):
    dates = [dt.datetime(9999, 12, 31), dt.datetime(1600, 1, 2), dt.datetime(2026, 3, 4, 5, 6, 7)]
    columns = {"said": [text.encode() for text in TEXTS], "digest": [b"ab", b"\xff\x00", b"\x01"]}
    table = pa.Table.from_pandas(pd.DataFrame(columns, pd.RangeIndex(101, 107, 2, name="item_id")))
    table = table.append_column("until", pa.array(dates))
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    evtcefr.label(tmp_path / "a.parquet", model=evt_model, out=tmp_path / f"out{suffix}")
    found = read_table(tmp_path / f"out{suffix}").to_pydict()
    assert [str(each)[:10] for each in found["until"]] == ["9999-12-31", "1600-01-02", "2026-03-04"]
    assert list(map(int, found["item_id"])) == [101, 103, 105]
    if suffix == ".parquet":
        assert found["said"] == columns["said"]
        assert pd.read_parquet(tmp_path / "out.parquet").index.tolist() == [101, 103, 105]
    else:
        assert (found["said"], found["digest"]) == (TEXTS, ["6162", "ff00", "01"])


def test_an_index_is_right_from_any_row_on_and_a_stale_or_unnamed_one_is_no_column(tmp_path):
    frame = pd.DataFrame({"text": TEXTS}, pd.RangeIndex(9, 6, -1, name="n"))
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=2)
    assert read_parquet(locate(tmp_path / "a.parquet"), start=1).read_all()["n"].to_pylist() == [8, 7]
    pq.write_table(pa.Table.from_pandas(frame)[:2], tmp_path / "stale.parquet")
    frame.rename_axis(None).to_parquet(tmp_path / "unnamed.parquet")
    assert read_table(tmp_path / "[su]*.parquet").column_names == ["text"]
