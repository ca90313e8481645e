"""How a model shares its device, and what happens where a GPU is there and cannot be used."""

import gc
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
import torch

import evtcefr
from evtcefr.errors import UserError
from evtcefr.inference.budget import TokenBudget
from evtcefr.inference.columns import LabelSettings
from evtcefr.inference.devices import REHEARSAL_VARIABLE, resolve_device, workers_device
from evtcefr.inference.stream import label_tables
from evtcefr.inference.turns import Turns
from tests import tiny
from tests.ray_nodes import wait_until


@pytest.fixture
def old_driver(monkeypatch):
    """The driver lists a GPU, and the first computation on it fails."""

    def ones(*_, **__):
        raise RuntimeError("The NVIDIA driver on your system is too old (found version 12020).")

    monkeypatch.delenv(REHEARSAL_VARIABLE)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)


@pytest.mark.usefixtures("old_driver")
def test_a_gpu_that_cannot_be_used_fails_a_worker_and_warns_a_laptop(caplog):
    for ask in (lambda: workers_device(0.25), lambda: resolve_device("cuda")):
        with pytest.raises(UserError, match=r"too old.*Update NVIDIA's driver"):
            ask()
    assert resolve_device("auto").type == "cpu"
    assert "too old" in caplog.text


def test_no_share_of_a_gpu_and_int8_mean_the_cpu_beside_a_sound_gpu(monkeypatch):
    monkeypatch.delenv(REHEARSAL_VARIABLE)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr("evtcefr.inference.devices._fault_of", lambda _: None)
    assert [workers_device(1), resolve_device("auto").type] == ["cuda", "cuda"]
    assert [workers_device(0), resolve_device("auto", "int8").type] == ["cpu", "cpu"]


def test_training_refuses_a_device_that_it_would_ignore(tmp_path):
    with pytest.raises(UserError, match="CUDA_VISIBLE_DEVICES"):
        evtcefr.train("evt", out=tmp_path, device="cuda:1")


def test_attention_never_goes_to_cudnn(evt_model, monkeypatch):
    attention, allowed = torch.nn.functional.scaled_dot_product_attention, set()

    def noting(*arguments):
        allowed.add(torch.backends.cuda.cudnn_sdp_enabled())
        return attention(*arguments)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", noting)
    evtcefr.load(evt_model).predict(["a"])
    assert (allowed, torch.backends.cuda.cudnn_sdp_enabled()) == ({False}, True)


def test_a_halved_batch_grows_back_and_waits_longer_after_each_failure():
    budget, waits = TokenBudget(1024), []
    for _ in range(3):
        budget.ran_out(1024)
        budget.ran_out(1024)  # a second thread, at the same size
        assert budget.tokens == 512
        waits.append(0)
        while budget.tokens < 1024:
            budget.ran(1)
            waits[-1] += 1
    assert waits == [64, 128, 256]


def test_a_batch_that_ran_out_of_memory_is_freed_before_the_next_is_tried(evt_model, monkeypatch):
    predictor, failed = evtcefr.load(evt_model), []
    logits = predictor._network.logits

    def with_room_for_one_try(batch):
        if failed and failed[0]() is None:
            return logits(batch)
        activations = torch.zeros(1)
        failed.append(weakref.ref(activations))
        raise torch.OutOfMemoryError

    monkeypatch.setattr(predictor._network, "logits", with_room_for_one_try)
    gc.disable()
    try:
        assert predictor.score(tiny.sentences(50)).classified.all()
    finally:
        gc.enable()
    assert len(failed) == 1


def test_a_rank_touches_no_gpu_but_its_own(monkeypatch):
    from evtcefr.training.launch.process_group import own_device

    touched = []
    monkeypatch.delenv(REHEARSAL_VARIABLE)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5,7")
    monkeypatch.setattr("ray.get_gpu_ids", lambda: [7])
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch.cuda, "set_device", lambda device: touched.append(str(device)))
    monkeypatch.setattr("evtcefr.inference.devices._fault_of", touched.append)
    assert (str(own_device()), touched) == ("cuda:2", ["cuda:2", "cuda:2"])


def test_a_short_call_waits_for_one_batch_and_long_ones_finish_in_turn():
    turns, ran, may_go_on = Turns(), [], threading.Event()

    def call(name, batches):
        def step():
            ran.append(name)
            assert may_go_on.wait(30)
            return 1 / (name != "!")

        return threads.submit(turns.run, [step] * batches)

    with ThreadPoolExecutor(4) as threads:
        calls = [call("A", 5)]
        wait_until(lambda: ran)
        for name, batches in (("B", 5), ("s", 1), ("!", 1)):
            calls.append(call(name, batches))
            wait_until(lambda: len(turns._waiting) == len(calls) - 1)
        may_go_on.set()
    assert "".join(ran) == "AsA!AAABBBBB"
    assert [each.result() for each in calls[:3]] == [[1] * 5, [1] * 5, [1]]
    assert isinstance(calls[3].exception(), ZeroDivisionError)


def test_several_feeders_give_each_table_its_own_labels_in_order(evt_model):
    predictor = evtcefr.load(evt_model, "fp32")
    tables = [pa.table({"text": tiny.sentences(rows, seed=rows)}) for rows in (400, 1, 30, 2, 300, 5)]
    alone, together = (
        pa.concat_tables(label_tables(predictor, tables, LabelSettings("text"), feeders=feeders))
        for feeders in (1, 3)
    )
    assert together["text"] == alone["text"]
    np.testing.assert_allclose(together["evt_p_cost"], alone["evt_p_cost"], atol=1e-6)


def test_labeling_goes_without_transformers(evt_model, cefr_model, pooled_model):
    program = (
        "import sys, evtcefr; sys.modules['transformers'] = None\nfor model in sys.argv[1:]: "
        "print(evtcefr.load(model).predict(['I like maths and art a lot.'])[0].label)"
    )
    models = [evt_model, cefr_model, pooled_model]
    done = subprocess.run([sys.executable, "-c", program, *models], capture_output=True, text=True)
    assert done.stdout.split() == [
        evtcefr.load(each).predict(["I like maths and art a lot."])[0].label for each in models
    ], done.stderr
