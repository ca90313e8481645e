"""Ready models by name, and models that are stored as an update to an encoder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import evtcefr
from evtcefr.errors import UserError
from evtcefr.model_store.hub import BaseEncoder
from evtcefr.model_store.model_folder import load_model, save_model
from evtcefr.model_store.model_info import describe_model, digests_of
from evtcefr.model_store.seen import read_seen
from evtcefr.model_store.settings import Provenance
from evtcefr.storage.locations import locate
from evtcefr.tasks import TASKS
from ready.packing import pack
from tests import tiny

TEXTS = tiny.sentences(8)
PINNED = json.loads((Path(__file__).parents[1] / "released" / "ready.json").read_text())


def test_every_released_model_has_its_files_unchanged():
    for name in PINNED:
        info = describe_model(name)
        assert digests_of(info.folder / file for file in info.digests) == info.digests
        assert len(read_seen(info).texts) > 2000


def test_the_ready_models_are_small():
    folders = [Path(model.location) for model in evtcefr.models() if model.is_packaged]
    sizes = [sum(file.stat().st_size for file in folder.iterdir()) for folder in folders]
    assert max(sizes) <= 8_000_000
    assert sum(sizes) <= 30_000_000


@pytest.mark.parametrize("name", ["cefr", "CEFR", "cefr@2"])
def test_a_name_gives_the_pinned_version_and_its_licence(name):
    summary = describe_model(name).summary()
    assert summary.name == "cefr@2"
    assert "CC BY-NC-SA 4.0" in summary.notice


def test_an_unknown_version_names_the_known_ones():
    with pytest.raises(UserError, match="has cefr@1"):
        describe_model("cefr@99")


def test_a_model_folder_of_that_name_wins_and_a_folder_of_essays_does_not(evt_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(evt_model, "evt")
    Path("cefr").mkdir()
    Path("cefr/essay.txt").write_text("My holiday.")
    assert describe_model("evt").fingerprint == describe_model(evt_model).fingerprint
    assert [describe_model(name).name for name in ("evt@1", "cefr")] == ["evt@1", "cefr@2"]


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_the_published_names_stand_for_the_cards_checkpoints(task):
    with pytest.raises(UserError, match=f"{task.published_model} is not a folder here"):
        describe_model(f"{task.name}-published")


def test_the_list_gives_each_models_licence_and_what_a_commercial_user_can_do(cli):
    listed = json.loads(cli("models", "--json").stdout)
    assert {each["name"] for each in listed} == {*PINNED, "evt-published", "cefr-published"}
    assert all(all(each.values()) for each in listed)
    shown = " ".join(cli("models").stdout.split())
    assert all(each in shown for each in ("CC BY-NC-SA 4.0", "commercial", "Crossley", "Tack", "Arase"))


def test_without_a_network_the_error_says_what_to_fetch(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "evtcefr", "models", "--download"],
        env=os.environ | {"HF_HUB_CACHE": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    base = describe_model("evt").base
    assert done.returncode == 2
    assert f"hf download {base.hub_id} config.json model.safetensors" in done.stderr
    assert base.revision in done.stderr
    assert str(tmp_path) in done.stderr


@pytest.fixture
def base(tmp_path, monkeypatch):
    """A tiny encoder in a Hugging Face cache of its own."""
    encoder = tiny.encoder(tmp_path / "encoder", "mpnet")
    tiny.put_in_hub_cache(encoder, "lab/tiny", tmp_path / "hub")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    return BaseEncoder("lab/tiny", "0" * 40, digests_of(locate(encoder).children()))


def trained(folder, rank):
    """A model on `base`'s encoder, whose upper layer has changed by an update of this rank."""
    network, tokenizer = load_model(describe_model(tiny.model(folder, "evt")))
    for weight in network.layers()[-1].parameters():
        if weight.ndim == 2:
            weight.data += 0.1 * torch.randn(len(weight), rank) @ torch.randn(rank, weight.shape[1])
    settings = {"task": TASKS["evt"], "max_tokens": 192, "provenance": Provenance({}, "untrained")}
    save_model(locate(folder), network=network, tokenizer=tokenizer, **settings)
    return folder


def probabilities(model):
    return evtcefr.load(model, "fp32").score(TEXTS).probabilities


def test_an_update_merged_into_its_encoder_is_the_model_that_it_was_taken_from(base, tmp_path):
    whole, small = trained(tmp_path / "whole", rank=2), tmp_path / "small"
    pack(whole, base, small, Provenance({}, "untrained"), rank=2)
    assert sorted(each.name for each in small.iterdir()) == [
        "config.json",
        "evtcefr.json",
        "update.safetensors",
    ]
    np.testing.assert_allclose(probabilities(small), probabilities(whole), atol=1e-4)
    assert abs(probabilities(small) - probabilities(tiny.model(tmp_path / "before", "evt"))).max() > 0.05


def test_a_change_of_a_higher_rank_is_not_cut_down_in_silence(base, tmp_path):
    with pytest.raises(ValueError, match="more than an update of rank 2"):
        pack(trained(tmp_path / "whole", rank=3), base, tmp_path / "small", Provenance({}, ""), rank=2)


@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer.json"])
def test_another_encoder_of_the_same_name_is_refused(base, tmp_path, file):
    pack(trained(tmp_path / "whole", rank=1), base, tmp_path / "small", Provenance({}, ""), rank=1)
    other = tiny.encoder(tmp_path / "other", "mpnet" if file == "model.safetensors" else "bert", seed=1)
    shutil.copy(other / file, base.fetch())
    with pytest.raises(UserError, match=f"made for another lab/tiny.*{file} has changed"):
        evtcefr.load(tmp_path / "small")
