"""DeepSpeed over NCCL, on two GPUs if there are two."""

import pytest
import torch

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("precision", ["fp32", "fp16", "bf16"])
def test_gpus_update_weights_as_one_plain_cpu_process_does(cefr_model, precision, tmp_path):
    pytest.importorskip("deepspeed")
    from tests.training.fitting import Case, fit_on_ranks
    from tests.training.textbook import assert_follows_fp32, assert_same_training, train_plainly

    cases = [
        Case(
            cefr_model,
            tmp_path / f"zero{stage}",
            {"zero_stage": stage, "micro_batch_size": 3, "precision": precision},
        )
        for stage in range(3)
    ]
    fit_on_ranks(cases, tmp_path, ranks=min(torch.cuda.device_count(), 2), device="cuda")
    for case in cases:
        if precision == "fp32":
            assert_same_training(case.stored(), train_plainly(case))
        else:
            assert_follows_fp32(case)
