import json
import os
from itertools import product

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evtcefr
from evtcefr.labeling.command import label
from evtcefr.tables.opening import read_table
from evtcefr.tables.writing import WRITERS
from tests import tiny
from tests.labeling.corpora import DEEP_FAULTS, FAULTS, spoil


@pytest.fixture
def items(tmp_path):
    (tmp_path / "items.csv").write_text("id,stem,text\n007,maths,is fun\nNA,maths,\nNone,,i like art\n")
    return tmp_path / "items.csv"


@pytest.fixture
def no_model_loads(monkeypatch):
    def fail(*_, **__):
        raise AssertionError("a model was loaded")

    monkeypatch.setattr("evtcefr.inference.predictor.Predictor", fail)
    monkeypatch.setattr("evtcefr.labeling.to_folder.ray_session", fail)


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_row_comes_out_with_the_predictors_answer(cli, items, evt_model, suffix):
    out = items.with_name(f"out{suffix}")
    done = cli(
        "label", items, "--model", evt_model, "--out", out, "--precision", "fp32", "--stem-column", "Stem"
    )
    assert done.status == 0, done.stderr
    assert "3 rows labelled" in done.stdout
    assert "Flags: empty 1" in done.stdout

    table = read_table(out)
    assert table.select(["id", "stem", "text"]) == read_table(items)
    expected = evtcefr.load(evt_model, "fp32").predict(["maths is fun", None, "i like art"])
    assert table["evt_label"].to_pylist() == [each.label for each in expected]
    found = table["evt_p_cost"].cast(pa.float64()).to_pylist()
    assert found == pytest.approx([each.probabilities.get("COST") for each in expected], abs=1e-4)


def test_many_files_keep_their_order_and_are_traced(tmp_path, evt_model):
    texts = tiny.sentences(9000)
    (tmp_path / "in").mkdir()
    for name, part in {"a": texts[:3], "b": [], "c": texts[3:]}.items():
        pq.write_table(pa.table({"text": pa.array(part, pa.string())}), tmp_path / "in" / f"{name}.parquet")
    label(tmp_path / "in", model=evt_model, out=tmp_path / "out.parquet", precision="fp32")
    table = pq.read_table(tmp_path / "out.parquet")
    assert table["text"].to_pylist() == texts
    assert table["evt_source_file"].to_pylist() == ["a.parquet"] * 3 + ["c.parquet"] * 8997
    assert table["evt_source_row"].to_pylist() == [1, 2, 3, *range(1, 8998)]


def test_small_files_may_have_more_categories_between_them_than_one_could_hold(tmp_path, evt_model):
    kind, schools = pa.dictionary(pa.int8(), pa.string()), [f"{number:03d}" for number in range(150)]
    (tmp_path / "in").mkdir()
    for school in schools:
        table = pa.table({"text": ["i like art"], "school": pa.array([school], kind)})
        pq.write_table(table, tmp_path / "in" / f"{school}.parquet")
    label(tmp_path / "in", model=evt_model, out=tmp_path / "out.parquet")
    found = read_table(tmp_path / "out.parquet")["school"]
    assert (found.type, found.to_pylist()) == (kind, schools)


def test_the_manifest_records_model_input_settings_and_counts(items, tmp_path):
    model = tiny.model(tmp_path / "starter", "evt", starter_data_only=True)
    summary = label(items, model=model, out=tmp_path / "out.csv", threshold=1, precision="fp32")
    manifest = json.loads((tmp_path / "out.csv.manifest.json").read_text())
    assert manifest["model"]["fingerprint"] == evtcefr.load(model).info.fingerprint
    assert "starter data" in manifest["model"]["notice"]
    assert manifest["settings"] == {
        "text_column": "text",
        "stem_column": "stem",
        "threshold": 1,
        "long": "truncate",
        "prefix": "evt",
        "precision": "fp32",
    }
    assert manifest["versions"]["evtcefr"] == evtcefr.__version__
    assert [file["name"] for file in manifest["input"]["files"]] == ["items.csv"]
    assert (summary.rows, summary.labels["OTHER"], summary.flags) == (3, 2, {"empty": 1})


def test_a_second_model_labels_the_first_ones_output(cli, items, evt_model, cefr_model):
    first, second, third = (items.with_name(f"{name}.csv") for name in "123")
    assert cli("label", items, "--model", evt_model, "--out", first).status == 0
    assert cli("label", first, "--model", cefr_model, "--out", second).status == 0
    assert cli("label", second, "--model", evt_model, "--out", third, "--prefix", "again").status == 0
    table = read_table(third)
    assert table.select(read_table(first).schema.names) == read_table(first)
    assert table["again_label"] == table["evt_label"]
    assert table["cefr_flags"].to_pylist() == ["short", "empty", "short"]
    assert table["cefr_label"].null_count == table["cefr_score"].null_count == 3


def test_an_earlier_output_among_the_input_is_not_labelled_again(items, evt_model):
    for _ in range(2):
        assert label(items.parent, model=evt_model, out=items.with_name("out.csv")).rows == 3


def test_a_table_without_rows_gives_one_without_rows(tmp_path, evt_model):
    (tmp_path / "in.csv").write_text("text\n")
    assert label(tmp_path / "in.csv", model=evt_model, out=tmp_path / "out.parquet").rows == 0
    assert "evt_label" in pq.read_schema(tmp_path / "out.parquet").names


@pytest.mark.usefixtures("no_model_loads")
def test_a_relative_output_is_refused_inside_a_ray_job(cli, items, evt_model, monkeypatch):
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}")
    refused = cli("label", items, "--model", evt_model, "--out", "labels")
    assert refused.status == 2
    assert "would vanish with the job" in refused.stderr


@pytest.mark.usefixtures("no_model_loads")
def test_the_input_is_never_overwritten(cli, items, evt_model):
    content, folder = items.read_bytes(), items.parent
    os.symlink(items, folder / "soft.csv")
    os.link(items, folder / "hard.csv")
    for source, out in [
        (items, items),
        (items, folder / "soft.csv"),
        (items, folder / "hard.csv"),
        (folder / "i*.csv", items),
        (folder, items),
        (folder, folder),
        (items, folder),
    ]:
        refused = cli("label", source, "--model", evt_model, "--out", out, "--overwrite")
        assert refused.status == 2
        assert "would overwrite the input" in refused.stderr
    assert items.read_bytes() == content


@pytest.mark.usefixtures("no_model_loads")
@pytest.mark.parametrize(
    ("fault", "out"), [*product(FAULTS, ["out.csv", "out"]), *product(DEEP_FAULTS, ["out.csv"])]
)
def test_faults_in_the_input_are_named_before_a_model_loads(cli, tmp_path, evt_model, out, fault):
    message = spoil(tmp_path / "in", fault)
    refused = cli("label", tmp_path / "in", "--model", evt_model, "--out", tmp_path / out)
    assert refused.status == 2
    assert message in refused.stderr
    assert not (tmp_path / out).exists()


@pytest.mark.usefixtures("no_model_loads")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out a.sav", "Cannot write .sav files"),
        ("--out a.xlsx", "longer than the 32,767"),
        ("--out in.jsonl/a.csv", "Cannot write"),
        ("--out a.csv --text-column n", 'Column "n" of'),
        ("--out a.csv --stem-column text", "both the texts and their stems"),
        ("--out a.csv --max-actors 2", "without actors"),
        ("--out a --min-actors 3 --max-actors 2", "is more than"),
        ("--out a --gpus-per-actor 2", "share of one GPU"),
        ("--out a --threshold 2", "from 0 to 1"),
        ("--out mine --overwrite", "did not write (thesis.tex)"),
    ],
)
def test_wrong_options_are_named_before_a_model_loads(
    cli, tmp_path, monkeypatch, evt_model, options, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.jsonl").write_text(json.dumps({"text": "a" * 40_000, "n": 1}))
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/thesis.tex").touch()
    refused = cli("label", "in.jsonl", "--model", evt_model, *options.split())
    assert refused.status == 2
    assert message in refused.stderr
