"""Random models of the real sizes. These need neither Ray nor a network."""

import numpy as np
import pytest
import torch

import evtcefr
from benchmarks.reference import card_probabilities
from benchmarks.subjects import SHAPES, distinct_texts, random_model
from evtcefr.encoders.attention import has_flash_attention
from evtcefr.tasks import TASKS

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module", params=["evt", "cefr", "evt-fast@1", "cefr@1"])
def subject(request, tmp_path_factory):
    task = SHAPES[request.param].task
    model = random_model(tmp_path_factory.mktemp("real-size") / "model", request.param)
    texts = distinct_texts(task, None, 64)
    return model, texts, card_probabilities(model, task, texts)


@pytest.fixture(autouse=True)
def without_language_check(monkeypatch):
    for task in TASKS.values():
        monkeypatch.setattr(task, "doubts", lambda texts: {})  # its library may be absent


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("fp16", 5e-3), ("auto", 3e-2)])
def test_a_gpu_gives_the_probabilities_of_stock_transformers_on_a_cpu(subject, precision, tolerance):
    model, texts, expected = subject
    predictor = evtcefr.load(model, precision)
    assert predictor.device.type == "cuda"
    np.testing.assert_allclose(
        predictor.score(texts, long="truncate").probabilities, expected, atol=tolerance
    )


def test_with_little_memory_the_batch_is_halved(subject, caplog):
    model, texts, expected = subject
    predictor = evtcefr.load(model, "fp32")
    many = [f"{text} {number}" for number in range(50) for text in texts]
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + (128 << 20)
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        found = predictor.score([*texts, *many], long="truncate").probabilities
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "Out of GPU memory" in caplog.text
    np.testing.assert_allclose(found[: len(texts)], expected, atol=1e-4)


def test_labeling_never_waits_for_the_whole_gpu(subject):
    model, texts, _ = subject
    predictor = evtcefr.load(model)
    predictor.score(texts)  # the first call checks the attention kernel
    torch.cuda.set_sync_debug_mode("error")
    try:
        assert predictor.score(texts).classified.all()
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_flash_attention_is_used_only_where_it_agrees(dtype, monkeypatch):
    gpu, check = torch.device("cuda", 0), has_flash_attention.__wrapped__
    assert check(gpu, dtype, 64) == (torch.cuda.get_device_capability() >= (8, 0))
    monkeypatch.setattr("torch.nn.attention.varlen.varlen_attn", lambda query, *_: torch.zeros_like(query))
    assert not check(gpu, dtype, 64)
