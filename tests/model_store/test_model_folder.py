import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import evtcefr
from benchmarks.reference import card_network, card_probabilities
from evtcefr.errors import UserError
from evtcefr.model_store.model_info import describe_model
from evtcefr.tasks import EVT
from tests import tiny

TEXTS = tiny.sentences(5)


def probabilities(folder):
    return evtcefr.load(folder, precision="fp32", device="cpu").score(TEXTS).probabilities


@pytest.fixture
def published_evt(evt_model, tmp_path):
    """A state dict with the pooler and pos_weights, and a tokenizer. There is no config."""
    folder = tmp_path / "published"
    folder.mkdir()
    weights = {**card_network(evt_model, "evt")[0].state_dict(), "pos_weights": torch.ones(5)}
    assert "base_model.pooler.dense.weight" in weights
    torch.save(weights, folder / "pytorch_model.bin")
    for file in evt_model.glob("tokenizer*"):
        shutil.copy(file, folder)
    return folder


@pytest.fixture
def published_cefr(cefr_model, tmp_path):
    """What stock transformers saves for a classifier whose six outputs were never named."""
    folder = tmp_path / "published"
    network = card_network(cefr_model, "cefr")[0]
    network.config.id2label = {index: f"LABEL_{index}" for index in range(6)}
    network.save_pretrained(folder)
    for file in cefr_model.glob("tokenizer*"):
        shutil.copy(file, folder)
    return folder


def test_the_published_evt_layout_loads(published_evt, evt_model):
    np.testing.assert_allclose(
        probabilities(published_evt), card_probabilities(evt_model, "evt", TEXTS), atol=1e-5
    )


def test_the_published_cefr_layout_loads(published_cefr, cefr_model):
    expected = card_probabilities(cefr_model, "cefr", TEXTS)
    np.testing.assert_allclose(probabilities(published_cefr), expected, atol=1e-5)


@pytest.mark.parametrize(
    "key",
    [
        "dense.bias",
        "norm_head.weight",
        "base_model.encoder.layer.1.attention.attn.k.weight",
        "base_model.encoder.relative_attention_bias.weight",
    ],
)
def test_a_missing_evt_weight_is_an_error(published_evt, key):
    weights = torch.load(published_evt / "pytorch_model.bin")
    del weights[key]
    torch.save(weights, published_evt / "pytorch_model.bin")
    with pytest.raises(UserError, match=f"lacks the weight {key}"):
        evtcefr.load(published_evt)


def test_a_missing_cefr_weight_is_an_error(published_cefr):
    weights = load_file(published_cefr / "model.safetensors")
    del weights["classifier.out_proj.weight"]
    save_file({key: value.clone() for key, value in weights.items()}, published_cefr / "model.safetensors")
    with pytest.raises(UserError, match=r"lacks the weight classifier\.out_proj\.weight"):
        evtcefr.load(published_cefr)


def test_a_bin_file_never_runs_code(published_evt, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"dense.weight": MakesAFolder()}, published_evt / "pytorch_model.bin")
    with pytest.raises(UserError, match="more than plain weights"):
        evtcefr.load(published_evt)
    assert not (tmp_path / "ran").exists()


def test_a_copy_has_the_same_fingerprint_and_a_damaged_one_is_refused(evt_model, tmp_path):
    copy = shutil.copytree(evt_model, tmp_path / "copy")
    assert describe_model(copy).fingerprint == describe_model(evt_model).fingerprint
    assert (
        describe_model(tiny.model(tmp_path / "other", "evt", seed=1)).fingerprint
        != describe_model(copy).fingerprint
    )

    content = (copy / "model.safetensors").read_bytes()
    (copy / "model.safetensors").write_bytes(content[:-4] + b"\0\0\0\0")
    with pytest.raises(UserError, match=r"model\.safetensors has changed"):
        evtcefr.load(copy)


def test_a_later_format_asks_for_an_upgrade(evt_model, tmp_path):
    file = shutil.copytree(evt_model, tmp_path / "copy") / "evtcefr.json"
    file.write_text(json.dumps({**json.loads(file.read_text()), "format_version": 99}))
    with pytest.raises(UserError, match="Upgrade evtcefr"):
        evtcefr.load(file.parent)


def test_a_model_on_s3_is_downloaded_once(evt_model, s3_bucket, tmp_path, monkeypatch):
    from evtcefr.storage.locations import locate

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    remote = locate(f"{s3_bucket.uri}/downloaded-once")
    locate(evt_model).copy_to(remote)
    first = probabilities(str(remote))
    (remote / "model.safetensors").remove()
    np.testing.assert_array_equal(probabilities(str(remote)), first)
    np.testing.assert_array_equal(probabilities(evt_model), first)


def test_a_hub_id_loads_from_the_hubs_cache(published_evt, evt_model, tmp_path, monkeypatch):
    tiny.put_in_hub_cache(published_evt, EVT.published_model, tmp_path / "hub")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    np.testing.assert_allclose(probabilities(EVT.published_model), probabilities(evt_model), atol=1e-6)


def test_a_refusal_by_the_hub_says_what_to_do(tmp_path):
    class Refusal(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Refusal) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        done = subprocess.run(
            [sys.executable, "-m", "evtcefr", "predict", "--model", EVT.published_model, "I like maths."],
            env={**os.environ, **variables, "HF_HUB_OFFLINE": "0"},
            capture_output=True,
            text=True,
            check=False,
        )
        hub.shutdown()
    assert done.returncode == 2
    assert "refused it (HTTP 403)" in done.stderr
    assert "name its folder" in done.stderr
    assert "Traceback" not in done.stderr
