"""A model's bounded queue, from which concurrent requests leave in shared batches.

Batching happens here, before the call to a replica, and not in `serve.batch` behind it: that call costs a
few milliseconds of CPU, which a whole batch then pays once. Nothing here knows Ray.
"""

import asyncio
import contextvars
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from evtcefr.inference.prediction import Prediction
from evtcefr.serving.refusals import Refusal
from evtcefr.tasks.task import Long

MAX_QUEUED_CHARACTERS = 32 << 20
BATCHES_PER_REPLICA = 2
"""One running, and one ready to follow it."""


@dataclass(frozen=True)
class Question:
    """A request, or the part of one that travels in a batch."""

    texts: Sequence[str] = field(repr=False)
    threshold: float | None
    long: Long


@dataclass(frozen=True)
class Answer:
    model: dict[str, Any]
    predictions: list[Prediction]


# An answer to each question, or None for one on which the model failed.
Send = Callable[[list[Question]], Awaitable[list[Answer | None]]]


@dataclass(eq=False)
class _Request:
    question: Question
    unsent: deque[int]
    done: asyncio.Future[Answer]
    fingerprint: str | None = None
    predictions: dict[int, Prediction] = field(default_factory=dict)


class Batcher:
    """Sends what is waiting as soon as a replica is free, so that no request waits for a batch to fill.

    Requests take turns to add a text to the batch, so a large one neither holds up small ones nor stays
    on one replica.
    """

    def __init__(self, send: Send, *, batch_tokens: int, max_tokens: int, max_queued: int) -> None:
        self.replicas = 0
        """How many are running. The owner keeps it up to date."""
        self.requests = 0
        """How many are taken and not yet answered."""
        self._send = send
        self._batch_tokens, self._max_tokens, self._max_queued = batch_tokens, max_tokens, max_queued
        self._turns: deque[_Request] = deque()
        self._in_flight: set[asyncio.Task[None]] = set()
        self._characters = self._unsent_tokens = 0

    async def ask(self, question: Question) -> Answer:
        """The predictions in order, all from one model. Cancelling withdraws the texts not yet sent."""
        characters = sum(map(len, question.texts))
        if self.requests >= self._max_queued or self._characters + characters > MAX_QUEUED_CHARACTERS:
            raise Refusal(429, "This model's queue is full. Try again shortly.")
        request = _Request(question, deque(), asyncio.get_running_loop().create_future())
        self.requests += 1
        self._characters += characters
        try:
            self._enqueue(request, range(len(question.texts)))
            self._dispatch()
            return await request.done
        finally:
            self.requests -= 1
            self._characters -= characters
            self._withdraw(request)

    def _tokens(self, request: _Request, index: int) -> int:
        """An estimate, as tokenising belongs off this event loop. The Predictor then counts exactly."""
        tokens = len(request.question.texts[index].encode()) // 4 + 2
        return min(tokens, self._max_tokens) if request.question.long == "truncate" else tokens

    def _enqueue(self, request: _Request, indices: Sequence[int]) -> None:
        if indices and not request.unsent:
            self._turns.append(request)
        request.unsent.extend(indices)
        self._unsent_tokens += sum(self._tokens(request, index) for index in indices)

    def _withdraw(self, request: _Request) -> None:
        if request.unsent:
            self._turns.remove(request)
            self._unsent_tokens -= sum(self._tokens(request, index) for index in request.unsent)
            request.unsent.clear()

    def _dispatch(self) -> None:
        while self._turns:
            # A batch that is not full would gain nothing by waiting at a busy replica, and can grow here.
            full = self._unsent_tokens >= self._batch_tokens
            if len(self._in_flight) >= max(self.replicas, 1) * (BATCHES_PER_REPLICA if full else 1):
                return
            # In no request's context: Serve cancels the calls of a request whose client has left.
            task = asyncio.create_task(self._run(self._take_batch()), context=contextvars.Context())
            self._in_flight.add(task)
            task.add_done_callback(self._landed)

    def _landed(self, task: asyncio.Task[None]) -> None:
        self._in_flight.remove(task)
        self._dispatch()

    def _take_batch(self) -> dict[_Request, list[int]]:
        batch: dict[_Request, list[int]] = {}
        room = self._batch_tokens
        while self._turns:
            request = self._turns[0]
            tokens = self._tokens(request, request.unsent[0])
            if batch and tokens > room:
                break
            room -= tokens
            self._unsent_tokens -= tokens
            batch.setdefault(request, []).append(request.unsent.popleft())
            self._turns.popleft()
            if request.unsent:
                self._turns.append(request)
        return batch

    async def _run(self, batch: dict[_Request, list[int]]) -> None:
        questions = [
            Question([r.question.texts[index] for index in indices], r.question.threshold, r.question.long)
            for r, indices in batch.items()
        ]
        outcomes: Sequence[Answer | Exception]
        try:
            failure = Refusal(500, "The model failed on these texts. The replica's log has the place.")
            outcomes = [answer or failure for answer in await self._send(questions)]
        except Exception as error:
            outcomes = [error] * len(batch)
        for (request, indices), outcome in zip(batch.items(), outcomes, strict=True):
            if request.done.done():
                continue
            if isinstance(outcome, Exception):
                request.done.set_exception(outcome)
            else:
                self._record(request, indices, outcome)

    def _record(self, request: _Request, indices: list[int], answer: Answer) -> None:
        if answer.model["fingerprint"] != request.fingerprint:
            # A new model is rolling out. A reply names one model, so what the other answered is asked again.
            self._enqueue(request, list(request.predictions))
            request.fingerprint, request.predictions = answer.model["fingerprint"], {}
        request.predictions.update(zip(indices, answer.predictions, strict=True))
        count = len(request.question.texts)
        if len(request.predictions) == count:
            request.done.set_result(Answer(answer.model, [request.predictions[i] for i in range(count)]))
