"""What release 3c261b7 stored opens whole, with the results that it gave then. make_v2.py made the files."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import evtcefr
from evtcefr.model_store.seen import read_seen
from evtcefr.training.recipe import load_recipe
from tests import tiny
from tests.released.predictions import assert_predicts

STORED = Path(__file__).with_name("v2")
EXPECTED = json.loads((STORED / "expected.json").read_text())
SHEETS = ["first.xlsx", "second.xlsx", "settled.xlsx"]


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "study"))


@pytest.mark.parametrize("model", ["evt", "adapted", "went-on", "refit", "lora"])
def test_a_model_keeps_its_fingerprint_and_its_predictions(model):
    assert evtcefr.load(model).info.fingerprint == EXPECTED["fingerprints"][model]
    assert_predicts(model, EXPECTED["texts"], EXPECTED["predictions"][model])


@pytest.mark.parametrize("model", ["adapted", "went-on"])
def test_a_model_keeps_its_parents_licence_and_knows_the_texts_of_both(model):
    info = evtcefr.load(model).info
    assert info.provenance.licence == tiny.LICENCE
    seen = read_seen(info)
    assert seen.has_texts([EXPECTED["parents_text"], "A new essay."]).tolist() == [True, False]
    assert seen.has_texts(pd.read_csv("cefr.csv")["text"]).mean() > 0.7


@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.cluster
def test_a_lora_trial_goes_on_from_its_checkpoint_to_the_same_model(cli):
    outcome = cli("train", "lora/recipe.yaml", "--data", "evt.csv", "--out", "lora", "--resume")
    assert "Going on from the checkpoint at step 3" in outcome.stderr
    assert_predicts("lora", EXPECTED["texts"], EXPECTED["resumed"], tolerance=1e-4)


@pytest.mark.usefixtures("ray_cluster")
def test_training_goes_on_from_a_stored_run_and_keeps_its_history():
    evtcefr.train("went-on/recipe.yaml", data="cefr.csv", out="further", settings={"encoder": "went-on"})
    info = evtcefr.load("further").info
    assert info.provenance.licence == tiny.LICENCE
    assert read_seen(info).has_texts([EXPECTED["parents_text"], "A new essay."]).tolist() == [True, False]


def test_a_finished_run_counts_as_finished():
    assert (
        evtcefr.train("went-on/recipe.yaml", data="cefr.csv", out="went-on", resume=True).evaluation is None
    )


def test_a_runs_recipe_is_still_the_bundled_one():
    assert load_recipe("lora/recipe.yaml") == load_recipe("evt-lora", EXPECTED["lora"])


def test_a_recipe_with_a_regression_head_is_not_trained_as_if_it_had_none():
    with pytest.raises(evtcefr.UserError, match="evtcefr adapt"):
        evtcefr.train("refit/recipe.yaml", data="cefr.csv", out="again")
    assert not Path("again").exists()


def test_a_refitted_model_can_be_adapted():
    new = pd.read_csv("cefr.csv").assign(text=lambda rows: rows["text"] + " And that is all.")
    findings = evtcefr.adapt(new, model="refit", out="again", precision="fp32")
    assert findings.figures["agreement"]["before"]["qwk"]["value"] is not None
    recipe = evtcefr.load("again").info.provenance.recipe
    assert recipe["adapted"]["from"] == EXPECTED["fingerprints"]["refit"]


def test_an_items_table_is_labelled_as_it_was():
    evtcefr.label("items.csv", model="evt", out="again.xlsx", stem_column="stem", precision="fp32")
    now, then = pd.read_excel("again.xlsx"), pd.read_excel("items-labelled.xlsx")
    assert then["stem"].notna().any()
    pd.testing.assert_frame_equal(now[then.columns], then, atol=1e-5)


@pytest.mark.parametrize(
    ("file", "read"), [("labelled.csv", pd.read_csv), ("items-labelled.xlsx", pd.read_excel)]
)
def test_a_labelled_file_is_analysed_without_its_model(file, read):
    shutil.rmtree("evt")
    figures = evtcefr.coverage(file, out="analysed").figures
    assert figures["model"]["fingerprint"] == EXPECTED["fingerprints"]["evt"]
    counts = read(file)["evt_label"].value_counts().to_dict()
    assert {label: figures["overall"][label] for label in counts} == counts


def test_a_labelled_folder_counts_as_finished():
    assert evtcefr.label("cefr.csv", model="adapted", out="parts", precision="fp32").labelled_now == 0


@pytest.mark.parametrize("labelled", ["rated.parquet", "parts"])
def test_rated_texts_give_the_same_gains_into_the_same_folder(labelled):
    shutil.rmtree("adapted")
    learners = evtcefr.progress(labelled, out="progress").tables["learners"].to_pylist()
    for now, then in zip(learners, EXPECTED["learners"], strict=True):
        for name in ("learner", "texts", "last_level", "gain", "levels_per_year"):
            assert now[name] == pytest.approx(then[name], abs=1e-3)


def test_two_coders_sheets_give_the_same_disagreements_into_the_same_folder():
    compared = evtcefr.audit_compare("labelled.csv", coded=SHEETS[:2], out="compared")
    assert compared.tables["disagreements"]["text"].to_pylist() == EXPECTED["disagreements"]


def test_settled_sheets_give_the_same_shares_into_the_same_folder():
    shares = evtcefr.audit_estimate("labelled.csv", coded=SHEETS, out="audit").tables["shares"]
    assert shares.to_pylist() == [pytest.approx(row) for row in EXPECTED["shares"]]


def test_a_merged_file_counts_the_coders_labels():
    final = pd.read_csv("final.csv")
    counts = final["evt_final_label"].value_counts().to_dict()
    assert counts != final["evt_label"].value_counts().to_dict()
    overall = evtcefr.coverage("final.csv", out="analysed").figures["overall"]
    assert {label: overall[label] for label in counts} == counts


@pytest.mark.parametrize(
    ("command", "table"),
    [
        ("items questionnaires --out items.csv", "items.csv"),
        ("label evt.csv --model evt --precision fp32 --out labelled.csv", "labelled.csv"),
        ("coverage evt.csv --model evt --precision fp32 --out coverage", "coverage/coverage.csv"),
        (
            "evaluate evt.csv --model evt --precision fp32 --resamples 200 --out evaluation",
            "evaluation/predictions.csv",
        ),
        (f"audit merge labelled.csv --coded {' --coded '.join(SHEETS)} --out final.csv", "final.csv"),
    ],
)
def test_a_command_replaces_its_stored_output_unasked_with_the_same_table(cli, command, table):
    outcome = cli(*command.split())
    assert outcome.status == 0, outcome.stderr
    then = pd.read_csv(STORED / table)
    pd.testing.assert_frame_equal(pd.read_csv(table)[then.columns], then, atol=1e-5)


def test_an_edit_to_a_stored_output_is_not_lost(cli):
    table = Path("coverage/coverage.csv")
    edited = table.read_bytes() + b"My note\n"
    table.write_bytes(edited)
    outcome = cli("coverage", "evt.csv", "--model", "evt", "--out", "coverage")
    assert (outcome.status, table.read_bytes()) == (2, edited)
    assert table.name in outcome.stderr
