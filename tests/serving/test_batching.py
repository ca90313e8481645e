import asyncio
import contextvars
import random

import pytest

from evtcefr.inference.prediction import Prediction
from evtcefr.serving.batching import MAX_QUEUED_CHARACTERS, Answer, Batcher, Question
from evtcefr.serving.refusals import Refusal

TEN_TOKENS = 32  # characters, with the two special tokens


class Replicas:
    """They label a text with itself and their version, and only when told to."""

    def __init__(self, count=1, *, batch_tokens=40, max_queued=100):
        self.batcher = Batcher(self._send, batch_tokens=batch_tokens, max_tokens=20, max_queued=max_queued)
        self.batcher.replicas = count
        self.batches, self.held = [], []

    async def _send(self, questions):
        self.batches.append([text.strip() for question in questions for text in question.texts])
        self.held.append(version := asyncio.get_running_loop().create_future())
        model = {"fingerprint": await version}
        return [
            None
            if "poison" in each.texts[0]
            else Answer(model, [Prediction(text.strip(), each.threshold, model) for text in each.texts])
            for each in questions
        ]

    async def ask(self, *texts, threshold=None, long="windows"):
        question = Question([text.ljust(TEN_TOKENS) for text in texts], threshold, long)
        task = asyncio.create_task(self.batcher.ask(question))
        await settle()
        return task

    async def finish(self, index=0, version="old"):
        self.held.pop(index).set_result(version)
        await settle()

    async def finish_all(self, version="old"):
        while self.held:
            await self.finish(version=version)


async def settle():
    for _ in range(10):
        await asyncio.sleep(0)


def labels(task):
    return [prediction.label for prediction in task.result().predictions]


pytestmark = pytest.mark.anyio


async def test_lone_request_leaves_at_once_and_later_ones_share_a_batch():
    replicas = Replicas()
    await replicas.ask("a")
    assert replicas.batches == [["a"]]
    others = [await replicas.ask(text) for text in "bcd"]
    await replicas.finish_all()
    assert replicas.batches == [["a"], ["b", "c", "d"]]
    assert [labels(task) for task in others] == [["b"], ["c"], ["d"]]


async def test_request_goes_to_a_free_replica_while_another_is_busy():
    replicas = Replicas(2)
    for text in "abc":
        await replicas.ask(text)
    assert replicas.batches == [["a"], ["b"]]


async def test_large_request_spreads_over_replicas_and_lets_a_small_one_pass():
    replicas = Replicas(2)
    large = await replicas.ask(*map(str, range(100)))
    assert [len(batch) for batch in replicas.batches] == [4] * 4
    await replicas.ask("small")
    await replicas.finish()
    assert "small" in replicas.batches[4]
    await replicas.finish_all()
    assert labels(large) == list(map(str, range(100)))


@pytest.mark.parametrize(("long", "sizes"), [("windows", [1, 1, 1, 1]), ("truncate", [2, 2])])
async def test_budget_counts_only_the_tokens_that_will_be_read(long, sizes):
    replicas = Replicas()
    await replicas.ask(*["word " * 100] * 4, long=long)
    await replicas.finish_all()
    assert [len(batch) for batch in replicas.batches] == sizes


async def test_long_texts_in_flight_hold_back_no_shorter_one():
    replicas = Replicas()
    await replicas.ask(*["book" * 1000] * 2)
    await replicas.ask(*["essay" * 50] * 2)
    await replicas.ask("small")
    assert [batch[0][:4] for batch in replicas.batches] == ["book", "essa", "smal"]
    await replicas.finish_all()


async def test_queue_is_bounded_in_requests_and_in_characters():
    replicas = Replicas(max_queued=2)
    *_, too_many = [await replicas.ask(text) for text in "abc"]
    await replicas.finish_all()
    half = "x" * (MAX_QUEUED_CHARACTERS // 2 + 1)
    taken, too_much = await replicas.ask(half), await replicas.ask(half)
    assert [too_many.exception().status_code, too_much.exception().status_code] == [429, 429]
    await replicas.finish_all()
    assert labels(taken) == [half]


async def test_texts_of_a_client_that_left_are_not_sent():
    replicas = Replicas()
    left = await replicas.ask(*map(str, range(100)))
    left.cancel()
    stayed = await replicas.ask("a")
    await replicas.finish_all()
    assert [len(batch) for batch in replicas.batches] == [4, 4, 1]
    assert (labels(stayed), replicas.batcher.requests) == (["a"], 0)


async def test_batch_belongs_to_no_requests_context():
    request, seen = contextvars.ContextVar("request", default=None), []

    async def send(questions):
        seen.append(request.get())
        return [Answer({"fingerprint": "a"}, [Prediction(None, None, {})])]

    request.set("the first client's")
    await Batcher(send, batch_tokens=9, max_tokens=9, max_queued=9).ask(Question(["a"], None, "windows"))
    assert seen == [None]


async def test_failure_stays_with_its_request_and_the_queue_goes_on():
    replicas = Replicas()
    lost, poisoned, beside = [await replicas.ask(text) for text in ("a", "poison", "b")]
    replicas.held.pop().set_exception(Refusal(503, "No replica."))
    await settle()
    await replicas.finish_all()
    assert (lost.exception().status_code, poisoned.exception().status_code, labels(beside)) == (
        503,
        500,
        ["b"],
    )


@pytest.mark.parametrize("seed", range(30))
async def test_in_any_order_of_events_each_request_gets_its_own_answers_from_one_model(seed):
    chance = random.Random(seed)
    replicas, asked = Replicas(chance.randint(0, 3), batch_tokens=chance.choice([5, 40, 300])), []
    for step in range(60):
        if replicas.held and chance.random() < 0.6:
            await replicas.finish(chance.randrange(len(replicas.held)), chance.choice(["old", "new"]))
        elif asked and chance.random() < 0.1:
            asked.pop(chance.randrange(len(asked)))[0].cancel()
        else:
            texts = [f"{step}.{index}" + "x" * chance.randrange(200) for index in range(chance.randint(1, 9))]
            asked.append((await replicas.ask(*texts, threshold=step), texts, step))
    await replicas.finish_all("new")
    assert asked
    for task, texts, threshold in asked:
        answer = task.result()
        assert answer.predictions == [Prediction(text, threshold, answer.model) for text in texts]
