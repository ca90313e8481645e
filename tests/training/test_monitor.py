import math
from types import SimpleNamespace

from evtcefr import terminal
from evtcefr.storage.locations import locate
from evtcefr.training.events import Started, Stepped, Teaching, Worker
from evtcefr.training.monitor import Monitor
from evtcefr.training.state import Epoch, State


def test_the_time_left_leaves_out_the_quick_steps_that_trained_the_head_alone(tmp_path, monkeypatch, caplog):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(terminal, "time", clock)
    caplog.set_level("INFO", logger="evtcefr")

    with Monitor(locate(tmp_path), total_steps=40, head_only_epochs=1) as monitor:
        monitor(Started([Worker("node", [], "cpu")], "fp32", State()))
        for step in range(1, 21):
            clock.now += 1 if step <= 10 else 20
            monitor(Stepped(step, loss=0.5, learning_rate=1e-3))
            if step == 10:
                monitor(Epoch(1, step, loss=0.5, validation_rows=8, metrics={}))

    assert caplog.messages[-1] == "Training: 20 of 40 steps, 0.05/s, 0:06:40 left, loss 0.5000"


def test_a_slow_teacher_shows_how_far_it_is(tmp_path, monkeypatch, caplog):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(terminal, "time", clock)
    caplog.set_level("INFO", logger="evtcefr")

    with Monitor(locate(tmp_path), total_steps=40, head_only_epochs=0) as monitor:
        for share in (0.0, 0.5):
            monitor(Teaching(4000, share))
            clock.now += 600

    assert caplog.messages == ["The teacher is scoring 4,000 texts.", "Training: the teacher has scored 50%"]


def test_a_caller_gets_each_epoch_once_and_in_order_through_resumes_and_restarts(tmp_path):
    first, second, third, fourth = (Epoch(n, 10 * n, 1 / n, 8, {"kappa": None}) for n in (1, 2, 3, 4))

    def started(*history):
        return Started([Worker("node", [], "cpu")], "fp32", State(history[-1].step, history=list(history)))

    heard = []
    with Monitor(locate(tmp_path), total_steps=40, head_only_epochs=0, on_epoch=heard.append) as monitor:
        # The second epoch's checkpoint was lost with its worker, and the third epoch's report.
        for event in (started(first), second, started(first), second, started(first, second, third), fourth):
            monitor(event)

    assert [(each["epoch"], each["step"]) for each in heard] == [(1, 10), (2, 20), (3, 30), (4, 40)]
    assert math.isnan(heard[0]["kappa"])
