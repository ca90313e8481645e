import pytest

from tests.training.fitting import VALIDATION_ROWS, Case, fit, fit_on_ranks
from tests.training.textbook import assert_follows_fp32, assert_same_training, train_plainly

SETTINGS = {
    "evt-zero2": {"zero_stage": 2, "micro_batch_size": 2},
    "evt-zero2-one-pass": {"zero_stage": 2, "max_grad_norm": 0},
    "cefr-zero2": {"zero_stage": 2, "micro_batch_size": 3},
    "cefr-zero1": {"zero_stage": 1, "micro_batch_tokens": 40, "gradient_checkpointing": True},
    "cefr-zero0": {"zero_stage": 0, "micro_batch_size": 1, "max_grad_norm": 0},
    "evt-stopped": {"zero_stage": 2},
    "cefr-fp16": {"zero_stage": 2, "precision": "fp16"},
    "cefr-bf16": {"zero_stage": 1, "precision": "bf16"},
}


@pytest.fixture(scope="module")
def cases(one_rank, evt_model, cefr_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    cases = {
        name: Case(evt_model if name.startswith("evt") else cefr_model, folder / name, settings)
        for name, settings in SETTINGS.items()
    }
    cases["evt-stopped"] = cases["evt-stopped"].but(max_steps=6)
    cases["cefr-resumed"] = Case(cefr_model, folder / "cefr-resumed")
    fit(cases["cefr-resumed"].but(max_steps=5))
    fit_on_ranks(list(cases.values()), folder, ranks=2)
    return cases


@pytest.mark.parametrize("name", [name for name in SETTINGS if "zero" in name])
def test_two_ranks_update_weights_as_one_plain_process_does(cases, name):
    assert_same_training(cases[name].stored(), train_plainly(cases[name]))


@pytest.mark.parametrize("name", ["cefr-fp16", "cefr-bf16"])
def test_16_bits_with_fgm_follow_fp32(cases, name):
    assert_follows_fp32(cases[name])


def test_one_worker_goes_on_from_two_workers_checkpoint(cases):
    case = cases["evt-stopped"].but(zero_stage=0)
    assert case.checkpoints.latest().step == 6
    fit(case)
    assert_same_training(case.stored(), train_plainly(case))


def test_two_workers_go_on_from_one_workers_checkpoint(cases):
    assert_same_training(cases["cefr-resumed"].stored(), train_plainly(cases["cefr-resumed"]))


def test_validation_covers_each_row_once(cases, tmp_path):
    alone = Case(cases["cefr-zero2"].model, tmp_path / "alone")
    fit(alone)
    shared, expected = cases["cefr-zero2"].checkpoints.latest().history, alone.checkpoints.latest().history
    assert [epoch.validation_rows for epoch in shared] == [VALIDATION_ROWS] * 3
    assert [epoch.metrics for epoch in shared] == [epoch.metrics for epoch in expected]
