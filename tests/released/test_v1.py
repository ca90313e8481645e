"""What release a6cb00f stored opens whole, with the results that it gave then. make_v1.py made the files."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import evtcefr
from evtcefr.reading import Reading
from evtcefr.tasks import TASKS
from evtcefr.texts.texts import Texts
from evtcefr.training.data.examples import choose_examples
from evtcefr.training.data.labelled_table import read_labelled, starter_data
from evtcefr.training.recipe import load_recipe
from tests.released.predictions import assert_predicts

STORED = Path(__file__).with_name("v1")
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "study"))


@pytest.mark.parametrize("model", ["evt", "cefr", "calibrated", "run"])
def test_a_model_keeps_its_fingerprint_and_its_predictions(model):
    assert evtcefr.load(model).info.fingerprint == EXPECTED["fingerprints"][model]
    assert_predicts(model, EXPECTED["texts"], EXPECTED["predictions"][model])


@pytest.mark.usefixtures("ray_cluster")
def test_a_trial_goes_on_from_its_checkpoint_to_the_same_model(cli):
    outcome = cli("train", "run/recipe.yaml", "--data", "evt.csv", "--out", "run", "--resume")
    assert "Going on from the checkpoint at step 3" in outcome.stderr
    assert_predicts("run", EXPECTED["texts"], EXPECTED["predictions"]["resumed"], tolerance=1e-4)


def test_a_trial_does_not_go_on_under_a_setting_that_it_never_had():
    with pytest.raises(evtcefr.UserError, match="lora_rank was 0 and is now 4"):
        evtcefr.train("run/recipe.yaml", data="evt.csv", out="run", settings={"lora_rank": 4}, resume=True)


def test_a_trial_still_reads_its_items_as_it_did():
    """Today's wording would drop this code, and so take the file for the trial's own."""
    Path("coded.csv").write_text(Path("evt.csv").read_text().replace("\n", "\nST29Q01 ", 1))
    with pytest.raises(evtcefr.UserError, match="has other data"):
        evtcefr.train("run/recipe.yaml", data="coded.csv", out="run", resume=True)


def test_a_runs_recipe_is_still_the_bundled_one():
    assert load_recipe("run/recipe.yaml") == load_recipe("evt-small", EXPECTED["training"])


@pytest.mark.parametrize("task", TASKS)
def test_a_run_on_the_starter_data_would_find_the_same_data(task):
    examples = choose_examples(
        read_labelled(Texts(starter_data(TASKS[task]), Reading(), TASKS[task])), load_recipe(task)
    )
    assert examples.fingerprint == EXPECTED["starter_data"][task]


def test_a_labelled_file_is_analysed_without_its_model():
    shutil.rmtree("evt")
    findings = evtcefr.coverage("labelled.csv", out="coverage")
    assert findings.figures["rows"] == len(pd.read_csv("labelled.csv"))
    assert findings.figures["model"]["fingerprint"] == EXPECTED["fingerprints"]["evt"]


def test_a_labelled_folder_counts_as_finished_and_keeps_its_labels():
    assert evtcefr.label("cefr.csv", model="cefr", out="parts", precision="fp32").labelled_now == 0
    findings = evtcefr.align("parts", target="B1", out="align", paragraphs_of=0)
    assert findings.figures["model"]["fingerprint"] == EXPECTED["fingerprints"]["cefr"]
    levels = findings.tables["texts"].sort_by("row")["level"].to_pylist()
    stored = pd.read_parquet("parts").to_dict("records")
    assert levels == [
        None if re.search("short|not_english", row["cefr_flags"]) else row["cefr_label"] for row in stored
    ]


def test_a_coded_sheet_gives_the_same_shares_into_the_same_folder():
    shares = evtcefr.audit_estimate("labelled.csv", coded="sheet.csv", out="audit").tables["shares"]
    assert shares.to_pylist() == [pytest.approx(row) for row in EXPECTED["shares"]]
