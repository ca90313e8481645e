import asyncio
import logging
import threading
from unittest import mock

import pytest

import evtcefr
from evtcefr.errors import UserError
from evtcefr.inference.predictor import Predictor
from evtcefr.model_store.model_info import describe_model
from evtcefr.serving import replica as module
from evtcefr.serving.batching import Question
from evtcefr.serving.settings import ModelSettings
from tests import tiny

pytestmark = pytest.mark.anyio


@pytest.fixture
def start(evt_model, monkeypatch):
    """A replica outside Ray."""
    monkeypatch.setattr(module, "BatchMetrics", mock.Mock())
    monkeypatch.setattr(module, "keep_replica_on_loopback", lambda: None)
    monkeypatch.setattr(module, "log", logging.getLogger("replica"))
    monkeypatch.setattr("torch.set_num_threads", lambda count: None)
    settings = ModelSettings(str(evt_model), precision="fp32", cpus=1)
    return lambda fingerprint=None: module.ModelReplica(
        settings, fingerprint or describe_model(evt_model).fingerprint
    )


async def test_model_has_run_before_the_replica_is_ready_and_runs_off_the_event_loop(start, monkeypatch):
    calls, score, may_finish = [], Predictor.score, threading.Event()

    def slow_after_the_first(self, texts, **options):
        calls.append(texts)
        assert len(calls) == 1 or may_finish.wait(60)
        return score(self, texts, **options)

    monkeypatch.setattr(Predictor, "score", slow_after_the_first)
    replica = start()
    assert len(calls) == 1
    answering = asyncio.create_task(replica.answer([Question(["a"], None, "truncate")]))
    while len(calls) == 1:
        await asyncio.sleep(0.01)
    may_finish.set()
    (answer,) = await answering
    assert answer.predictions[0].label


async def test_requests_in_one_batch_keep_their_own_options(start, evt_model):
    texts = [*tiny.sentences(3), " ".join(tiny.sentences(60))]
    options = [(None, "truncate"), (1.0, "windows"), (0.0, "truncate"), (1.0, "truncate")]
    questions = [Question(texts[index:], *each) for index, each in enumerate(options)]
    predictor = evtcefr.load(evt_model, precision="fp32")
    for question, answer in zip(questions, await start().answer(questions), strict=True):
        expected = predictor.predict(question.texts, threshold=question.threshold, long=question.long)
        assert [(p.label, p.flags) for p in answer.predictions] == [(p.label, p.flags) for p in expected]
        assert [p.confidence for p in answer.predictions] == pytest.approx(
            [p.confidence for p in expected], abs=1e-4
        )


async def test_text_that_breaks_the_model_fails_only_its_request_and_is_not_logged(
    start, monkeypatch, caplog
):
    replica, score = start(), Predictor.score

    def fragile(self, texts, **options):
        if "private" in texts:
            raise ValueError(f"cannot read {texts}")
        return score(self, texts, **options)

    monkeypatch.setattr(Predictor, "score", fragile)
    answers = await replica.answer([Question([text], None, "truncate") for text in ("a", "private", "b")])
    assert [answer is not None for answer in answers] == [True, False, True]
    assert "ValueError" in caplog.text
    assert "private" not in caplog.text
    await replica.check_health()


async def test_replica_that_fails_on_every_text_reports_itself_unhealthy(start, monkeypatch):
    replica = start()
    monkeypatch.setattr(Predictor, "score", mock.Mock(side_effect=RuntimeError("the device is gone")))
    assert await replica.answer([Question(["a"], None, "truncate")]) == [None]
    with pytest.raises(RuntimeError, match="device is gone"):
        await replica.check_health()


async def test_model_replaced_in_place_is_not_served_beside_the_deployed_one(start):
    with pytest.raises(UserError, match="has changed since it was deployed"):
        start(fingerprint="another")


@tiny.needs_int8
async def test_a_reply_says_when_int8_falls_short(start, evt_model, tmp_path):
    model = tiny.harmed_by_int8(evt_model, tmp_path / "model")
    settings = ModelSettings(str(model), precision="int8", cpus=1)
    replica = module.ModelReplica(settings, describe_model(model).fingerprint)
    (answer,) = await replica.answer([Question(tiny.sentences(30), None, "truncate")])
    assert "of 30 sampled texts" in answer.model["notice"]
