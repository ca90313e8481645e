"""A model's bounded queue, from which concurrent requests leave in shared batches.

Batching happens here, before the call to a replica, and not in `serve.batch` behind it: that call costs a
few milliseconds of CPU, which a whole batch then pays once. Nothing here knows Ray.
"""

import asyncio
import contextvars
from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from evtcefr.inference.explanations import MOST_WORDS
from evtcefr.serving.refusals import Refusal
from evtcefr.tasks.task import Long

MAX_QUEUED_CHARACTERS = 32 << 20
BATCHES_PER_REPLICA = 2
"""One running, and one ready to follow it."""
# A text of more than one batch, and one of more than eight, each wait in a lane of their own.
_LONG_TEXTS = (1, 8)
CALLS_PER_REPLICA = BATCHES_PER_REPLICA + len(_LONG_TEXTS)


@dataclass(frozen=True)
class Question:
    """A request, or the part of one that travels in a batch."""

    texts: Sequence[str] = field(repr=False)
    threshold: float | None
    long: Long
    explain: bool = False
    undecided: bool = False
    """Whether to answer with the network's own `Scores`, as the page's jobs need them."""


@dataclass(frozen=True)
class Answer:
    model: dict[str, Any]
    predictions: list[Any]
    """A `Prediction` for each text or, if the question is `undecided`, its `Scores`."""


# An answer to each question, or None for one on which the model failed.
Send = Callable[[list[Question]], Awaitable[list[Answer | None]]]


@dataclass(eq=False)
class _Request:
    question: Question
    done: asyncio.Future[Answer]
    fingerprint: str | None = None
    predictions: dict[int, Any] = field(default_factory=dict)


@dataclass
class _Lane:
    unsent: OrderedDict[_Request, deque[int]] = field(default_factory=OrderedDict)
    """Each waiting request's texts, in the order of the requests' turns."""
    tokens: int = 0
    in_flight: set[asyncio.Task[None]] = field(default_factory=set)


class Batcher:
    """Sends what is waiting as soon as a replica is free, so that no request waits for a batch to fill.

    Requests take turns to add a text to the batch, so a large one neither holds up small ones nor stays
    on one replica. Long texts are sent apart, and a replica lets short ones pass between their windows.
    """

    def __init__(self, send: Send, *, batch_tokens: int, max_tokens: int, max_queued: int) -> None:
        self.replicas = 0
        """How many are running. The owner keeps it up to date."""
        self.requests = 0
        """How many are taken and not yet answered."""
        self._send = send
        self._batch_tokens, self._max_tokens, self._max_queued = batch_tokens, max_tokens, max_queued
        self._lanes = [_Lane() for _ in range(1 + len(_LONG_TEXTS))]
        self._characters = 0

    async def ask(self, question: Question) -> Answer:
        """The predictions in order, all from one model. Cancelling withdraws the texts not yet sent."""
        characters = sum(map(len, question.texts))
        if self.requests >= self._max_queued or self._characters + characters > MAX_QUEUED_CHARACTERS:
            raise Refusal(429, "This model's queue is full. Try again shortly.")
        request = _Request(question, asyncio.get_running_loop().create_future())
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
        tokens = min(tokens, self._max_tokens) if request.question.long == "truncate" else tokens
        return tokens * (min(tokens, MOST_WORDS) if request.question.explain else 1)

    def _enqueue(self, request: _Request, indices: Sequence[int]) -> None:
        for index in indices:
            tokens = self._tokens(request, index)
            lane = self._lanes[sum(tokens > batches * self._batch_tokens for batches in _LONG_TEXTS)]
            lane.unsent.setdefault(request, deque()).append(index)
            lane.tokens += tokens

    def _withdraw(self, request: _Request) -> None:
        for lane in self._lanes:
            lane.tokens -= sum(self._tokens(request, index) for index in lane.unsent.pop(request, ()))

    def _dispatch(self) -> None:
        for lane in self._lanes:
            while lane.unsent:
                # A batch that is not full would gain nothing by waiting at a busy replica, and can grow here.
                may_wait = lane is self._lanes[0] and lane.tokens >= self._batch_tokens
                if len(lane.in_flight) >= max(self.replicas, 1) * (BATCHES_PER_REPLICA if may_wait else 1):
                    break
                # In no request's context: Serve cancels the calls of a request whose client has left.
                task = asyncio.create_task(self._run(self._take_batch(lane)), context=contextvars.Context())
                lane.in_flight.add(task)
                task.add_done_callback(partial(self._landed, lane))

    def _landed(self, lane: _Lane, task: asyncio.Task[None]) -> None:
        lane.in_flight.remove(task)
        self._dispatch()

    def _take_batch(self, lane: _Lane) -> dict[_Request, list[int]]:
        batch: dict[_Request, list[int]] = {}
        room = self._batch_tokens
        while lane.unsent:
            request, indices = next(iter(lane.unsent.items()))
            tokens = self._tokens(request, indices[0])
            if batch and tokens > room:
                break
            room -= tokens
            lane.tokens -= tokens
            batch.setdefault(request, []).append(indices.popleft())
            lane.unsent.move_to_end(request)
            if not indices:
                del lane.unsent[request]
        return batch

    async def _run(self, batch: dict[_Request, list[int]]) -> None:
        questions = [
            replace(r.question, texts=[r.question.texts[index] for index in indices])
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
