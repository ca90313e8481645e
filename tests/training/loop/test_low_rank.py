import pytest
import safetensors.torch
import torch

from tests import tiny
from tests.training.fitting import Case, fit

pytestmark = pytest.mark.usefixtures("one_rank")

SETTINGS = {"lora_rank": 2, "frozen_layers": 1, "head_only_epochs": 1, "learning_rate": 2e-2}


@pytest.mark.parametrize(
    ("task", "architecture"), [("evt", "mpnet"), ("cefr", "roberta"), ("cefr", "electra")]
)
def test_only_the_head_and_low_rank_parts_of_the_upper_layers_change(task, architecture, tmp_path):
    model = tiny.model(tmp_path / "model", task, architecture=architecture)
    before = safetensors.torch.load_file(model / "model.safetensors")
    after = fit(Case(model, tmp_path / "run", SETTINGS)).stored.state_dict()
    assert after.keys() == before.keys()
    for name, weight in after.items():
        change = weight - before[name]
        if not name.startswith(("base_model.", "roberta.", "electra.")):
            assert change.any(), name
        elif ".layer.1." in name and weight.ndim == 2:
            assert torch.linalg.matrix_rank(change, rtol=1e-3) == 2, name
        else:
            assert not change.any(), name


def test_a_resumed_run_ends_as_an_unbroken_one_from_checkpoints_without_the_encoder(evt_model, tmp_path):
    case = Case(evt_model, tmp_path / "broken", SETTINGS | {"average_best": 2})
    fit(case.but(max_steps=6))
    assert all("lora_" in name for name in case.stored()["weights"] if name.startswith("base_model."))
    unbroken = fit(Case(evt_model, tmp_path / "unbroken", case.settings))
    torch.testing.assert_close(fit(case).state_dict(), unbroken.state_dict(), rtol=0, atol=0)
