import copy
import threading
from dataclasses import replace

import pytest
import safetensors.torch
import torch

from evtcefr.errors import RunError
from evtcefr.training.events import Stepped
from evtcefr.training.loop.checkpoints import Checkpoints
from evtcefr.training.recipe import load_recipe
from evtcefr.training.state import Epoch, State
from tests import tiny
from tests.training.fitting import Case, fit
from tests.training.textbook import assert_follows_fp32, assert_same_training, train_plainly

pytestmark = pytest.mark.usefixtures("one_rank")


def weights_by_epoch(case):
    epochs = {}

    def keep(event, network):
        if isinstance(event, Epoch):
            epochs[event.number] = copy.deepcopy(network.state_dict())

    return fit(case, report=keep).state_dict(), epochs


@pytest.mark.parametrize(
    ("task", "architecture"),
    [("evt", "mpnet"), ("evt", "bert"), ("cefr", "roberta"), ("cefr", "electra")],  # ELECTRA runs padded
)
def test_one_worker_updates_weights_as_plain_pytorch_does(task, architecture, tmp_path):
    case = Case(tiny.model(tmp_path / "model", task, architecture=architecture), tmp_path / "run")
    fit(case.but(micro_batch_size=3))
    assert_same_training(case.stored(), train_plainly(case))


def test_the_encoder_is_untouched_in_epoch_1_and_moves_in_epoch_2(evt_model, tmp_path):
    initial = fit(
        Case(evt_model, tmp_path / "first", max_steps=1)
    ).state_dict()  # warm-up begins at a rate of 0
    _, epochs = weights_by_epoch(Case(evt_model, tmp_path / "run"))
    for name, weight in initial.items():
        assert torch.equal(epochs[1][name], weight) == name.startswith("base_model."), name
        assert not torch.equal(epochs[2][name], epochs[1][name]), name


def test_frozen_layers_and_the_embeddings_stay_as_they_were_through_a_resumed_run(evt_model, tmp_path):
    initial = safetensors.torch.load_file(evt_model / "model.safetensors")
    case = Case(evt_model, tmp_path, {"frozen_layers": 1})
    fit(case.but(max_steps=6))
    for name, weight in fit(case).state_dict().items():
        is_frozen = name.startswith("base_model.") and ".layer.1." not in name
        assert torch.equal(weight, initial[name]) == is_frozen, name


def test_the_final_weights_are_the_mean_of_the_best_three_epochs(evt_model, tmp_path, monkeypatch):
    kappas = iter([0.1, 0.6, 0.2, 0.7, 0.5, 0.3])
    monkeypatch.setattr("evtcefr.training.loop.fit.headline_metrics", lambda *_: {"kappa": next(kappas)})
    case = Case(evt_model, tmp_path, {"epochs": 6, "average_best": 3})
    fit(case.but(max_steps=1))
    final, epochs = weights_by_epoch(case)
    for name, weight in final.items():
        torch.testing.assert_close(weight, (epochs[2][name] + epochs[4][name] + epochs[5][name]) / 3)
    kept = sorted(each.name for each in tmp_path.iterdir())
    assert kept == ["epoch-2.safetensors", "epoch-4.safetensors", "epoch-5.safetensors", "step-00000024"]


@pytest.mark.parametrize(
    ("kappas", "is_finished"),
    [
        ([0.1, 0.6, 0.5, 0.6, 0.5], False),
        ([0.1, 0.6, 0.5, 0.6, 0.5, 0.6], True),
        ([0.1, 0.6, 0.5, 0.5, 0.5, 0.7], False),
        ([None, 0.1, None, None, None, None], True),
        ([index / 20 for index in range(12)], True),
    ],
)
def test_training_stops_after_four_epochs_without_a_better_kappa(kappas, is_finished):
    history = [Epoch(number, number, 0, 1, {"kappa": each}) for number, each in enumerate(kappas, start=1)]
    assert State(history=history).is_finished(load_recipe("evt")) == is_finished


def test_a_run_stopped_anywhere_ends_as_an_undisturbed_one_with_dropout_too(evt_model, tmp_path):
    whole = Case(evt_model, tmp_path / "whole", {"epochs": 4, "average_best": 3}, dropout=True)
    pieces = replace(whole, folder=tmp_path / "pieces")
    for step in (2, 4, 7, 12):
        fit(pieces.but(max_steps=step))
    torch.testing.assert_close(fit(pieces).state_dict(), fit(whole).state_dict(), rtol=0, atol=0)
    assert pieces.checkpoints.latest() == whole.checkpoints.latest()


def test_a_checkpoint_without_its_marker_does_not_count(cefr_model, tmp_path):
    case = Case(cefr_model, tmp_path)
    fit(case.but(max_steps=3))
    (tmp_path / "step-00000004").mkdir()
    (tmp_path / "step-00000004" / "weights.safetensors").write_bytes(b"half")
    assert case.checkpoints.latest().step == 3


def test_training_goes_on_while_a_checkpoint_is_written(cefr_model, tmp_path, monkeypatch):
    stepped, write = threading.Event(), Checkpoints._write
    monkeypatch.setattr(Checkpoints, "_write", lambda *given: write(*given) if stepped.wait(30) else 1 / 0)
    slow = Case(cefr_model, tmp_path / "slow", {"checkpoint_steps": 3, "epochs": 1})
    fit(slow, report=lambda event, _: isinstance(event, Stepped) and event.step == 4 and stepped.set())
    assert slow.checkpoints.latest().step == 4


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_good_checkpoint(cefr_model, tmp_path):
    @torch.no_grad()
    def damage(event, network):
        if isinstance(event, Stepped) and event.step == 7:
            network.stock.classifier.dense.bias.fill_(torch.nan)

    case = Case(cefr_model, tmp_path, {"checkpoint_steps": 3})
    with pytest.raises(RunError, match="loss is not finite at step 8"):
        fit(case, report=damage)
    assert case.checkpoints.latest().step == 6
    assert all(weight.isfinite().all() for weight in case.stored()["weights"].values())


@pytest.mark.parametrize("stage", [0, 2])
def test_an_overflow_in_fp16_takes_the_step_again_at_a_lower_scale(cefr_model, tmp_path, stage):
    case, state = (
        Case(cefr_model, tmp_path, {"precision": "fp16", "zero_stage": stage}),
        State(loss_scale=2.0**24),
    )
    fit(case, state=state)
    assert state.loss_scale < 2.0**20
    assert_follows_fp32(case)


@pytest.mark.parametrize("model", ["evt_model", "cefr_model"])
def test_bf16_follows_fp32(model, request, tmp_path):
    case = Case(request.getfixturevalue(model), tmp_path, {"precision": "bf16"})
    fit(case)
    assert_follows_fp32(case)


def test_that_comparison_notices_a_learning_rate_that_is_a_twentieth_too_high(cefr_model, tmp_path):
    case = Case(cefr_model, tmp_path, {"precision": "bf16"})
    fit(case.but(learning_rate=1.05 * case.recipe.learning_rate))
    with pytest.raises(AssertionError):
        assert_follows_fp32(case)


def test_deepspeed_still_has_the_private_parts_that_we_use():
    from deepspeed.ops import __compatible_ops__
    from deepspeed.ops.op_builder.cpu.comm import ShareMemCommBuilder
    from deepspeed.runtime.zero.stage_1_and_2 import DeepSpeedZeroOptimizer

    assert ShareMemCommBuilder().name in __compatible_ops__
    assert callable(DeepSpeedZeroOptimizer._relink_hp_params_optimizer_state)
