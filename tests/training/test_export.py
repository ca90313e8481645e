"""An export gives the Predictor's results, and transformers never loads a folder as a random model."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
import transformers
from scipy.special import expit

import evtcefr
from evtcefr.errors import RunError, UserError
from evtcefr.model_store.calibration import Calibration
from evtcefr.model_store.model_folder import load_model, save_model
from evtcefr.model_store.model_info import describe_model
from evtcefr.storage.locations import locate
from evtcefr.tasks.traits import Trait
from evtcefr.training.export import command, run_onnx
from tests import tiny

CALIBRATION = Calibration(slope=0.6, bias=-0.4, margin=1.0, coverage=0.9, texts=100)
TEXTS = [
    *(f"I like the {each}." for each in tiny.sentences(8, longest=40)),
    "I like it.",
    "It’s “fun”  to\nlearn </s> maths. I do it well, and/or not at all!",
    " ".join(f"I read {each}." for each in tiny.sentences(90, seed=1)),
]


def with_traits_and_a_check(folder):
    info = describe_model(tiny.pooled_model(folder.with_name("plain")))
    network, tokenizer = load_model(info)
    width = network.head.in_features
    rng = np.random.default_rng(0)
    traits = [Trait("grammar", 1, 5, 3), Trait("syntax", 1, 3, 2)]
    network.set_traits(traits, rng.normal(0, 0.1, (2, width)), [3.0, 3.0])
    network.set_padding(-99.0, rng.normal(0, 0.1, (1, width - 1)), [0.0])  # flags all that are long enough
    settings = {"task": info.task, "max_tokens": info.max_tokens, "provenance": info.provenance}
    save_model(locate(folder), network=network, tokenizer=tokenizer, **settings)
    return folder


MODELS = {
    "evt, calibrated": lambda folder: tiny.model(folder, "evt", calibration=CALIBRATION, layers=1),
    "stock": lambda folder: tiny.model(folder, "cefr", architecture="bert", layers=1),
    "pooled, with traits": with_traits_and_a_check,
    "by sentence": lambda folder: tiny.pooled_model(folder, by_sentence=True, layers=range(1, 2)),
    "codebook": lambda folder: tiny.model(folder, tiny.codebook("a", "b", has_other=True), layers=1),
}


@pytest.fixture(scope="module")
def as_onnx(tmp_path_factory):
    """From one of the `MODELS`, its folder and that of its export."""

    @cache
    def made(kind):
        folder = tmp_path_factory.mktemp("export")
        model = MODELS[kind](folder / "model")
        evtcefr.export(model, out=folder / "out")
        return model, folder / "out"

    return made


@pytest.mark.parametrize("kind", MODELS)
def test_onnx_gives_the_predictors_results(kind, as_onnx):
    model, out = as_onnx(kind)
    exported = run_onnx.Model(out)
    predictor = evtcefr.load(model, precision="fp32")
    scores = predictor.score(TEXTS)
    decided = scores.decide(predictor.info, None)
    for row, found in enumerate(map(exported.predict, TEXTS)):
        assert found["label"] == predictor.info.task.labels[decided.labels[row]]
        assert list(found["probabilities"].values()) == pytest.approx(decided.probabilities[row], abs=2e-5)
        assert list(found["traits"].values()) == pytest.approx(scores.traits[row], abs=2e-5)
        assert ("padding" in found["flags"]) == ("padding" in scores.flags[row].as_py())

    # A padded batch gives each text what it gets alone, and the graph's own probabilities are the final ones.
    rows = [each.ids for each in exported.tokenizer.encode_batch(TEXTS[:9])]
    longest = max(map(len, rows))
    inputs = {
        "input_ids": np.array([ids + [7] * (longest - len(ids)) for ids in rows]),
        "attention_mask": np.arange(longest) < np.array([[len(ids)] for ids in rows]),
    }
    inputs["attention_mask"] = inputs["attention_mask"].astype(np.int64)
    if exported.settings["passages"]:
        distinct = [len(set(text.lower().rstrip(".").split())) for text in TEXTS[:9]]
        inputs["log_distinct_words"] = np.log(distinct).astype(np.float32)
    [probabilities] = exported.session.run(["probabilities"], inputs)
    assert probabilities == pytest.approx(decided.probabilities[:9], abs=2e-5)
    assert b"site-packages" not in (out / "model.onnx").read_bytes()


def test_the_script_runs_without_evtcefr_and_applies_the_threshold_before_the_scaling(as_onnx, tmp_path):
    model, out = as_onnx("evt, calibrated")
    shutil.copytree(out, tmp_path / "out")
    highest = float(evtcefr.load(model, precision="fp32").score(TEXTS[:1]).probabilities.max())
    assert expit(0.6 * np.log(highest / (1 - highest)) - 0.4) < highest - 1e-3
    file = tmp_path / "out" / "export.json"
    without_evtcefr = "import sys, runpy; sys.modules['evtcefr'] = None; del sys.argv[0]"
    run = [sys.executable, "-c", f"{without_evtcefr}; runpy.run_path(sys.argv[0], run_name='__main__')"]
    for step, is_other in ((-1e-3, False), (1e-3, True)):
        file.write_text(json.dumps(json.loads(file.read_text()) | {"threshold": highest + step}))
        said = subprocess.check_output([*run, tmp_path / "out" / "run_onnx.py", TEXTS[0]])
        assert (json.loads(said)["label"] == "OTHER") == is_other
    assert "0.6 × logits -0.4" in (tmp_path / "out" / "README.md").read_text("utf-8")


@pytest.mark.parametrize("architecture", ["roberta", "bert"])
def test_a_transformers_folder_gives_the_predictors_calibrated_results(architecture, tmp_path, cli):
    model = tiny.model(tmp_path / "model", "cefr", architecture=architecture, calibration=CALIBRATION)
    assert cli("export", model, "--format", "transformers", "--out", tmp_path / "out").status == 0
    classify = transformers.pipeline("text-classification", model=str(tmp_path / "out"), device="cpu")
    predictor = evtcefr.load(model, precision="fp32")
    expected = predictor.score(TEXTS[:-1]).decide(predictor.info, None).probabilities
    for found, own in zip(classify(TEXTS[:-1], top_k=None), expected, strict=True):
        scores = {each["label"]: each["score"] for each in found}
        assert scores == pytest.approx(dict(zip(predictor.info.task.labels, own, strict=True)), abs=2e-5)


@pytest.mark.parametrize("name", ["evt_model", "pooled_model"])
def test_a_head_of_ours_is_refused_by_transformers_and_for_it(name, request, tmp_path):
    model = request.getfixturevalue(name)
    for kind in (transformers.AutoModel, transformers.AutoModelForSequenceClassification):
        with pytest.raises(ValueError, match=r"evtcefr\.load"):
            kind.from_pretrained(model)
    with pytest.raises(ValueError, match=r"evtcefr\.load"):
        transformers.pipeline("text-classification", model=str(model))
    with pytest.raises(UserError, match="a head that no class of transformers has"):
        evtcefr.export(model, format="transformers", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_stock_classifiers_own_folder_still_loads_in_transformers(cefr_model):
    stock = transformers.AutoModelForSequenceClassification.from_pretrained(cefr_model)
    ours = load_model(describe_model(cefr_model))[0].stored
    assert torch.equal(stock.classifier.out_proj.weight, ours.classifier.out_proj.weight)


def test_an_export_that_differs_from_the_model_is_not_written(cefr_model, tmp_path, monkeypatch):
    from evtcefr.training.export import runtimes

    write = runtimes.write_transformers

    def wrongly_scaled(network, tokenizer, info, folder):
        return write(network, tokenizer, replace(info, calibration=CALIBRATION), folder)

    monkeypatch.setattr(runtimes, "write_transformers", wrongly_scaled)
    with pytest.raises(RunError, match="differs from the model"):
        command.export(cefr_model, format="transformers", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_export_replaces_only_its_own_files(cefr_model, evt_model, tmp_path):
    for out in (cefr_model, evt_model):
        with pytest.raises(UserError, match=r"Choose another|Name a new folder"):
            evtcefr.export(cefr_model, format="transformers", out=out, overwrite=True)
    first = evtcefr.export(cefr_model, format="transformers", out=tmp_path)
    assert evtcefr.export(cefr_model, format="transformers", out=tmp_path) == first
    (tmp_path / "README.md").write_text("Mine")
    with pytest.raises(UserError, match="has been changed"):
        evtcefr.export(cefr_model, format="transformers", out=tmp_path)
