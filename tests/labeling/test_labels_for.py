"""A labelled table that a person has edited."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evtcefr
from evtcefr.analysis.source import texts_to_analyse
from evtcefr.inference.predictor import Predictor
from evtcefr.labeling.labels_for import PlaceForLabels, labels_for
from evtcefr.storage.locations import locate
from evtcefr.tasks import EVT
from evtcefr.tasks.labels import MISSING
from tests import tiny

SUBJECTS = ("maths", "art", "school", "reading")
TEXTS = [
    f"{start} {subject}." for start in ("I like", "I am good at", "I never need") for subject in SUBJECTS
]


@pytest.fixture(autouse=True)
def table(evt_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(evt_model, "model")
    evtcefr.label(pd.DataFrame({"text": TEXTS}), model="model", out="labelled.csv", precision="fp32")
    return pd.read_csv("labelled.csv")


@pytest.fixture
def scored(table, monkeypatch):
    """The texts that reach a model from now on."""
    texts, score = [], Predictor.score

    def listening(predictor, given, **options):
        texts.extend(map(str, given))
        return score(predictor, given, **options)

    monkeypatch.setattr(Predictor, "score", listening)
    return texts


def labels_of(source, **options):
    texts, wanted = texts_to_analyse("coverage", source, options | {"precision": "fp32"}, EVT)
    return labels_for(texts, wanted, PlaceForLabels(locate("labels"), None))


def another(label):
    return "COST" if label != "COST" else "EXPECTANCY"


def assert_is_the_models(labelled, texts):
    expected = evtcefr.load("model", "fp32").score(texts).probabilities
    np.testing.assert_allclose(labelled.probabilities, expected, atol=1e-5)
    assert labelled.predicted.tolist() == EVT.decide(expected)[0].tolist()


def without_row_record():
    manifest = json.loads((file := Path("labelled.csv.manifest.json")).read_text())
    del manifest["row_record"]
    file.write_text(json.dumps(manifest))


@pytest.mark.parametrize("options", [{}, {"model": "model"}])
def test_only_reworded_and_added_rows_are_labelled_again(table, scored, options):
    table.loc[2, "text"] = "School takes all my time."
    table.loc[len(table), "text"] = "I love my teacher."
    table = table[::-1]
    table.to_csv("labelled.csv", index=False)
    labelled = labels_of("labelled.csv", **options)
    assert scored == ["I love my teacher.", "School takes all my time."]
    assert (labelled.coded == MISSING).all()
    assert_is_the_models(labelled, table["text"].tolist())


def test_texts_that_were_sorted_without_their_labels_get_their_own(table):
    table.assign(text=TEXTS[::-1]).to_csv("labelled.csv", index=False)
    labelled = labels_of("labelled.csv")
    assert (labelled.coded == MISSING).all()
    assert_is_the_models(labelled, TEXTS[::-1])


@pytest.mark.parametrize("name", ["labelled.csv", "saved as.xlsx"])
@pytest.mark.parametrize("kept", [slice(None), slice(3), slice(2)])
def test_a_changed_label_is_the_persons_and_needs_no_model(table, scored, name, kept):
    if name.endswith("xlsx") and kept == slice(2):
        name = "labelled.csv"  # without its confidences, a copy cannot be matched with a manifest
    theirs = another(table.loc[1, "evt_label"])
    edited = table.iloc[:, kept].copy()
    edited.loc[1, "evt_label"] = theirs
    getattr(edited, "to_csv" if name.endswith("csv") else "to_excel")(name, index=False)
    shutil.rmtree("model")
    labelled = labels_of(name)
    assert np.flatnonzero(labelled.coded != MISSING).tolist() == [1]
    assert EVT.labels[labelled.final()[1]] == theirs
    assert [EVT.labels[each] for each in labelled.predicted] == table["evt_label"].tolist()
    assert (labelled.model is not None, scored) == (True, [])


def test_a_persons_label_outlasts_another_model_and_reaches_the_paper(table, tmp_path):
    table.loc[1, "evt_label"] = another(table.loc[1, "evt_label"])
    table.to_csv("labelled.csv", index=False)
    for options in ({}, {"model": tiny.model(tmp_path / "other", "evt", seed=1)}):
        figures = evtcefr.coverage("labelled.csv", out="coverage", **options).figures
        assert figures["coded_rows"] == 1
        assert "replaced the classifier's for 1 item." in figures["methods"]


@pytest.mark.parametrize("name", ["labelled.csv", "copy.csv"])
def test_rounded_numbers_are_no_edit(table, scored, name):
    table.round(2).to_csv(name, index=False)
    labelled = labels_of(name)
    assert (labelled.coded == MISSING).all()
    assert labelled.model is not None
    assert scored == []


def test_without_its_model_a_reworded_row_stops_the_analysis(table):
    table.loc[2, "text"] = "School takes all my time."
    table.to_csv("labelled.csv", index=False)
    shutil.rmtree("model")
    with pytest.raises(evtcefr.UserError, match=r"1 text changed after labeling, the first in row 4"):
        labels_of("labelled.csv")


def test_an_earlier_releases_file_is_checked_by_its_model(table):
    without_row_record()
    edited = table.assign(text=TEXTS[::-1])
    edited.loc[1, "evt_label"] = another(table.loc[1, "evt_label"])
    edited.to_csv("labelled.csv", index=False)
    labelled = labels_of("labelled.csv")
    assert np.flatnonzero(labelled.coded != MISSING).tolist() == [1]
    assert_is_the_models(labelled, TEXTS[::-1])


def test_where_nothing_shows_whose_a_label_is_the_analysis_asks(table):
    without_row_record()
    table.loc[1, "evt_label"] = another(table.loc[1, "evt_label"])
    table[["text", "evt_label"]].to_csv("labelled.csv", index=False)
    with pytest.raises(evtcefr.UserError, match="whether the text or the label was edited"):
        labels_of("labelled.csv")


@pytest.mark.parametrize(("command", "options"), [("coverage", {}), ("align", {"target": "A1"})])
def test_a_command_loads_its_model_once(command, options, cefr_model, monkeypatch):
    loads, load = [], Predictor.__init__
    monkeypatch.setattr(Predictor, "__init__", lambda *given, **named: loads.append(load(*given, **named)))
    frame = pd.DataFrame({"text": [" ".join(TEXTS), " ".join(TEXTS[::-1])]})
    model = "model" if command == "coverage" else cefr_model
    getattr(evtcefr, command)(frame, model=model, out="out", **options)
    assert len(loads) == 1


def test_what_was_left_out_and_guessed_reaches_the_report_and_the_json_of_each_run(tmp_path):
    Path("in").mkdir()
    Path("in/items.csv").write_text("Our pool\nid,item\n1,I like maths.\n2,I am good at art.\n")
    Path("in/photo.png").write_bytes(b"")
    for _ in range(2):
        evtcefr.coverage("in", model="model", out="out")
        findings, report = (
            json.loads(Path("out/findings.json").read_text()),
            Path("out/report.html").read_text(),
        )
        assert sum("photo.png" in each for each in findings["warnings"]) == 1
        assert sum("above the header of items.csv" in each for each in findings["notes"]) == 1
        assert "photo.png" in report
        assert "above the header of items.csv" in report
        assert str(tmp_path) not in report
