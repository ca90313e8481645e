"""Evaluating a model: directly, through Ray Data, from what `label` wrote, and at the end of training."""

import importlib
import shutil

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import cohen_kappa_score

import evtcefr
from evtcefr.analysis.evaluate.held_out import assess_held_out
from evtcefr.model_store.model_info import describe_model
from evtcefr.model_store.seen import Seen, read_seen
from evtcefr.notes import taking_notes
from evtcefr.storage.locations import locate
from evtcefr.tables.opening import read_table
from evtcefr.tasks import CEFR, EVT
from tests import tiny

TEXTS = [*tiny.sentences(59), " "]
ITEMS = {"text": TEXTS, "label": [EVT.labels[i % 6] for i in range(60)], "scale": [i // 2 for i in range(60)]}
EXACT = ("--precision", "fp32")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A model that says it was trained on starter data: ten of the texts, and two of the scales."""
    folder = tiny.model(tmp_path_factory.mktemp("run") / "model", "evt", starter_data_only=True)
    seen = Seen.of([text.upper() for text in TEXTS[:10]], {"Scale": ["0", "7", "99"]})
    seen.write(locate(folder))
    seen.write_groups(locate(folder.parent))
    return folder


def test_the_figures_are_those_of_the_predictors_labels(save, run, out, trained):
    outcome = run(save(ITEMS), "--model", trained, "--threshold", 0.9, *EXACT)
    labels = [each.label for each in evtcefr.load(trained, "fp32").predict(TEXTS, threshold=0.9)]
    figures, page = outcome.figures, (out / "report.html").read_text()
    assert read_table(out / "predictions.csv")["evt_label"].to_pylist() == labels
    assert figures["metrics"]["kappa"]["value"] == pytest.approx(
        cohen_kappa_score(ITEMS["label"][10:59], labels[10:59])
    )
    assert (figures["rows"]["unclassified"], figures["rows"]["flags"]) == (1, {"empty": 1})

    (in_use,) = (step for step in figures["threshold_sweep"] if step["in_use"])
    assert (in_use["threshold"], in_use["metrics"]["kappa"]) == (0.9, figures["metrics"]["kappa"])
    for output in (outcome.stdout, page):
        assert output.count("only on the bundled starter data") == 1
    assert figures["methods"] == ""
    assert sum(f">{text}<" in page for text in TEXTS[:59]) == 20
    assert not any(text in (out / "metrics.json").read_text() + outcome.stderr for text in TEXTS[:59])
    assert not (out / "_labeling").exists()

    assert (figures["rows"]["trained_on"], figures["leakage"]["seen_texts"]) == (10, 0)
    assert figures["leakage"]["seen_groups"] == {
        "scale": sum(each in (0, 7) for each in ITEMS["scale"][10:59])
    }
    assert outcome.stderr.count("leave out 10 items that the model was trained on") == 1
    assert 'role="note">The figures leave out 10 items that the model was trained on' in page


def test_texts_that_were_all_trained_on_give_no_figures(save, cli, out, trained):
    seen = save({name: cells[:10] for name, cells in ITEMS.items()})
    outcome = cli("evaluate", seen, "--model", trained, "--out", out)
    assert (outcome.status, "trained on every labelled item" in outcome.stderr) == (2, True)


def test_a_model_that_leaves_its_run_knows_no_groups(trained, tmp_path):
    assert read_seen(describe_model(trained)).groups
    assert read_seen(describe_model(shutil.copytree(trained, tmp_path / "model"))).groups == {}


def test_a_telling_group_that_training_held_out_is_not_blamed_on_the_model(save, run, trained):
    outcome = run(
        save(ITEMS | {"scale": [20 + i % 6 for i in range(60)]}),
        "--model",
        trained,
        "--group-column",
        "scale",
    )
    assert '"scale" alone predicts 100%' in outcome.stderr
    assert "trained on none of the evaluated groups" in outcome.stderr


def test_a_model_without_hashes_is_not_called_free_of_leakage(save, run, out, cefr_model):
    essays = {"essay": TEXTS, "cefr": [CEFR.labels[i % 6] for i in range(60)]}
    outcome = run(save(essays), "--model", cefr_model)
    assert outcome.figures["leakage"]["seen_texts"] is None
    assert "could not be checked" in (out / "report.html").read_text()
    assert ("calibration" in outcome.figures, "threshold_sweep" in outcome.figures) == (True, False)


def test_what_label_or_evaluate_wrote_gives_the_same_evaluation(save, cli, run, out, tmp_path, trained):
    settings = ("--model", trained, "--threshold", 0.9, "--prefix", "first", *EXACT)
    direct = run(save(ITEMS), *settings).figures
    assert cli("label", save(ITEMS), "--out", tmp_path / "labelled.xlsx", *settings).status == 0
    for source in (tmp_path / "labelled.xlsx", out / "predictions.csv"):
        again = run(
            source, "--task", "evt", "--predicted-column", "first_label", out=tmp_path / "again"
        ).figures
        for part in ("metrics", "calibration", "threshold_sweep", "rows", "model", "settings"):
            assert again[part] == direct[part], part
    assert read_table(tmp_path / "again/predictions.csv").column_names.count("evt_outcome") == 1


def test_edited_labels_and_damaged_probabilities_are_pointed_out(save, cli, run, tmp_path, trained):
    labelled = tmp_path / "labelled.csv"
    cli("label", save(ITEMS), "--out", labelled, "--model", trained)
    columns, arguments = (
        read_table(labelled).to_pydict(),
        ("--task", "evt", "--predicted-column", "evt_label"),
    )

    columns["evt_label"][20] = "OTHER" if columns["evt_label"][20] != "OTHER" else "COST"
    columns["evt_p_cost"] = [cell and cell.replace(".", ",") for cell in columns["evt_p_cost"]]
    edited = run(save(columns, labelled.name), *arguments)
    assert "of the model's own labels" in edited.stderr
    assert edited.figures["confusion"] == run(save(ITEMS), "--model", trained).figures["confusion"]

    labelled.with_name(f"{labelled.name}.manifest.json").unlink()
    columns["evt_p_cost"][20:22] = ["high", "1.5"]
    damaged = run(save(columns, labelled.name), *arguments)
    assert "The probabilities of 2 items are missing" in damaged.stderr
    assert "calibration" not in damaged.figures


@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        ({"label": ["B1"] * 60}, (), "unknown labels"),
        ({"evt_label": ITEMS["label"]}, (), "--task evt --predicted-column evt_label"),
        ({}, ("--task", "cefr"), "a model for the task evt"),
        ({}, ("--threshold", 2), "from 0 to 1"),
    ],
)
def test_mistakes_are_found_before_the_weights_are_read(save, cli, out, trained, columns, arguments, message):
    hollow = shutil.copytree(trained, out.with_name("hollow"), ignore=shutil.ignore_patterns("*.safetensors"))
    outcome = cli("evaluate", save(ITEMS | columns), "--model", hollow, "--out", out, *arguments)
    assert outcome.status == 2
    assert message in outcome.stderr


@pytest.mark.usefixtures("ray_cluster")
def test_a_corpus_is_labelled_through_ray_data_with_the_same_result(
    save, run, tmp_path, trained, monkeypatch
):
    for part in range(3):
        save({name: cells[20 * part :][:20] for name, cells in ITEMS.items()}, f"corpus/{part}.parquet")
    arguments = (tmp_path / "corpus", "--model", trained, "--group-column", "scale", *EXACT)
    here = run(*arguments, out=tmp_path / "here")
    for module in ("analysis.evaluate.outputs", "tables.rows"):
        monkeypatch.setattr(importlib.import_module(f"evtcefr.{module}"), "CORPUS_ROWS", 30)
    corpus = run(*arguments)
    assert ("part(s)" in here.stderr, "part(s)" in corpus.stderr) == (False, True)
    for part in ("metrics", "confusion", "rows", "leakage"):
        assert corpus.figures[part] == here.figures[part]
    assert read_table(tmp_path / "out/predictions.parquet")["text"].to_pylist() == TEXTS


def test_an_analysis_labels_a_raw_corpus_through_ray_data_once(
    save, tmp_path, trained, ray_cluster, monkeypatch
):
    source = save(ITEMS)
    here = evtcefr.coverage(source, model=trained, precision="fp32", out=tmp_path / "here")
    monkeypatch.setattr("evtcefr.tables.rows.CORPUS_ROWS", 30)
    written = set()
    for _ in range(2):
        tables = evtcefr.coverage(source, model=trained, precision="fp32", out=tmp_path / "out").tables
        assert tables["coverage"] == here.tables["coverage"]
        assert tables["doubtful"] == here.tables["doubtful"]
        written |= {
            (part.name, part.stat().st_mtime_ns) for part in (tmp_path / "out/labels").glob("*.parquet")
        }
    assert len(written) == len(dict(written)) > 0


@pytest.mark.parametrize("split", ["test", "validation"])
@taking_notes()
def test_training_ends_with_the_same_evaluation(save, run, tmp_path, trained, split):
    direct = run(save(ITEMS), "--model", trained, *EXACT).figures
    result = assess_held_out(
        pa.table(ITEMS).rename_columns(["text", "evt_label", "scale"]),
        info=describe_model(trained),
        probabilities=evtcefr.load(trained, "fp32").score(TEXTS).probabilities,
        text_column="text",
        label_column="evt_label",
        group_column="scale",
        split_name=split,
        seen=read_seen(describe_model(trained)),
        out=locate(tmp_path / "held-out"),
    )
    assert result.document["confusion"] == direct["confusion"]
    assert result.document["leakage"] == direct["leakage"]
    assert (result.document["rows"]["unclassified"], result.document["intervals"]["groups"]) == (
        1,
        len(set(ITEMS["scale"][10:59])),
    )
    assert f"| Accuracy | {np.trace(direct['confusion']['matrix']) / 49:.3f} |" in result.markdown()
    for output in (result.report.read_bytes().decode(), result.markdown()):
        assert ("chose the checkpoint or was watched in training" in output) == (split == "validation")
