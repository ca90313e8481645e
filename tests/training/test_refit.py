import shutil

import numpy as np
import pyarrow as pa
import pytest
import safetensors.torch
import torch

import evtcefr
from evtcefr.encoders.batch import Batch
from evtcefr.encoders.pretrained import read_tokenizer
from evtcefr.encoders.tokens import Tokenizer
from evtcefr.errors import UserError
from evtcefr.model_store.seen import Seen, read_seen
from evtcefr.storage.locations import locate
from evtcefr.tasks import CEFR, scale
from evtcefr.training.data.token_table import TokenRows
from evtcefr.training.events import Refitting
from tests import tiny
from tests.training.fitting import LABELS, TEXTS, Case, fit


@pytest.mark.usefixtures("one_rank")
@pytest.mark.parametrize("architecture", ["roberta", "bert", "electra"])
def test_without_epochs_only_the_output_layer_changes_and_it_ranks_the_texts(architecture, tmp_path):
    model = tiny.model(tmp_path / "model", "cefr", architecture=architecture)
    network = fit(Case(model, tmp_path / "run", {"epochs": 0, "regression_head": True, "average_best": 2}))
    before, after = safetensors.torch.load_file(model / "model.safetensors"), network.stored.state_dict()
    changed = {name for name, weight in before.items() if not torch.equal(weight, after[name])}
    layer = "classifier" if architecture == "bert" else "classifier.out_proj"
    assert changed == {f"{layer}.weight", f"{layer}.bias"}

    ids = Tokenizer(read_tokenizer(model, network.encoder.config), 512)(TEXTS).ids
    logits = network.logits(Batch.of(ids, torch.device("cpu"))).detach().numpy()
    # Level k's logit is (k · score − k² / 2) / σ², which gives both away.
    variance = 1 / (2 * logits[:, 1] - logits[:, 0] - logits[:, 2])
    scores = (logits[:, 1] - logits[:, 0]) * variance + 0.5
    assert scores.mean() == pytest.approx(LABELS.mean(), abs=1e-2)
    assert np.corrcoef(scores, LABELS)[0, 1] > 0.2


@pytest.mark.usefixtures("one_rank")
def test_a_trial_skips_the_regression_and_a_resumed_run_ends_as_an_unbroken_one(
    cefr_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(scale, "MAX_ROWS", 20)
    case, events = Case(cefr_model, tmp_path / "broken", {"regression_head": True, "epochs": 1}), []
    fit(case.but(max_steps=2), report=lambda event, _: events.append(event))
    fit(case, report=lambda event, _: events.append(event))
    assert [event for event in events if isinstance(event, Refitting)] == [Refitting(20)]
    unbroken = fit(Case(cefr_model, tmp_path / "unbroken", case.settings))
    torch.testing.assert_close(fit(case).state_dict(), unbroken.state_dict(), rtol=0, atol=0)


@pytest.mark.usefixtures("one_rank")
def test_with_repeated_rows_repetition_leaves_the_mean_score_as_it_is(cefr_model, tmp_path):
    def rise(repeated_rows):
        settings = {"epochs": 0, "regression_head": True, "repeated_rows": repeated_rows}
        network = fit(Case(cefr_model, tmp_path / str(repeated_rows), settings))
        tokenizer = Tokenizer(read_tokenizer(cefr_model, network.encoder.config), 512)
        once = TokenRows(tokenizer(TEXTS).ids, LABELS)
        before, after = (
            network.logits(Batch.of(rows.ids, torch.device("cpu"))).detach().numpy()
            for rows in (once, once.repeated(3, max_tokens=512))
        )
        return abs(np.diff(after - before).mean())

    assert rise(len(TEXTS)) < rise(0) / 50


def test_a_repeated_row_keeps_its_ends_and_the_token_limit():
    rows = TokenRows(pa.array([[0, 7, 2], [0, 7, 8, 9, 2]], pa.large_list(pa.int32())), np.array([1, 4]))
    assert rows.repeated(3, max_tokens=7).ids.to_pylist() == [[0, 7, 7, 7, 2], [0, 7, 8, 9, 7, 8, 2]]


def test_a_head_without_a_bias_is_refused_before_training(tmp_path):
    encoder = tiny.encoder(tmp_path / "encoder", "gpt_neox")
    with pytest.raises(UserError, match="of a gpt_neox encoder cannot be fitted"):
        CEFR.network_type().from_encoder(str(encoder)).output_layer(6)


@pytest.mark.usefixtures("ray_cluster")
def test_the_recipe_moves_a_model_to_stricter_raters_scale_and_keeps_its_history(cefr_model, cli, tmp_path):
    texts = list(dict.fromkeys(tiny.sentences(300, longest=20)))
    logits = np.log(evtcefr.load(cefr_model, precision="fp32").score(texts).probabilities)
    trait = logits[:, 1] - logits[:, 0]
    levels = np.searchsorted(np.quantile(trait, [0.3, 0.7]), trait)
    rows = (f'"{text}",{CEFR.labels[level]}\n' for text, level in zip(texts, levels, strict=True))
    (tmp_path / "rated.csv").write_text("text,label\n" + "".join(rows))
    earlier = shutil.copytree(cefr_model, tmp_path / "earlier" / "model")
    Seen.of([*texts[::2], "An earlier essay."], {"prompt": ["holidays"]}).write(locate(earlier))

    outcome = cli(
        *("train", "cefr-refit", "--data", tmp_path / "rated.csv", "--out", tmp_path / "run"),
        *("--set", f"encoder={earlier.parent}", "--set", "precision=fp32"),
    )
    assert outcome.status == 0, outcome.stderr
    assert "train the head alone" not in outcome.stderr
    card = (tmp_path / "run/model/README.md").read_text()
    assert "fitted anew, by regression" in card
    assert "The training data held" in card
    model = evtcefr.load(tmp_path / "run", precision="fp32")
    assert (model.score(texts).probabilities.argmax(axis=1) == levels).mean() > 0.8
    seen = read_seen(model.info)
    assert seen.has_texts(["An earlier essay.", "A new essay."]).tolist() == [True, False]
    assert seen.has_texts(texts[1::2]).mean() > 0.8
    assert seen.has_groups("prompt", ["holidays"]).all()
