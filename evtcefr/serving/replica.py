"""The deployment that runs one model."""

import asyncio
import logging
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import ray

from evtcefr.cluster.ray_internals import keep_replica_on_loopback
from evtcefr.errors import EvtCefrError, UserError
from evtcefr.inference.devices import ONLY_DECLARED, workers_device
from evtcefr.inference.explanations import explained
from evtcefr.inference.int8_check import Int8Check
from evtcefr.model_store.model_info import describe_model
from evtcefr.serving.batching import CALLS_PER_REPLICA, Answer, Question
from evtcefr.serving.metrics import BatchMetrics
from evtcefr.serving.settings import ModelSettings

log = logging.getLogger("ray.serve")

_MOST_SHARED_THREADS = 8
"""So that replicas which share a large node do not each start a thread for every core."""
_WARM_UP_TEXTS = ("A short text.", "This sentence is here to fill a longer text. " * 6)


class ModelReplica:
    def __init__(self, settings: ModelSettings, fingerprint: str) -> None:
        # Here, so that the ingress and the process that builds the application go without torch.
        import torch

        from evtcefr.inference.predictor import Predictor

        keep_replica_on_loopback()
        self._info = describe_model(settings.model)
        if self._info.fingerprint != fingerprint:
            raise UserError(
                f"{settings.model} has changed since it was deployed. Give a new model a folder of its own."
            )
        self._predictor = Predictor(
            self._info, precision=settings.precision, device=workers_device(settings.gpus or 0)
        )
        if settings.gpus and self._predictor.device.type == "cpu":
            log.warning(ONLY_DECLARED)
        self._summary = self._info.summary()
        self._metrics = BatchMetrics()
        self._suspect = False
        # Each call has a thread, so the event loop stays free. They take turns on the device, by batches.
        threads = int(settings.cpus) or min(_cpus_of_this_node(), _MOST_SHARED_THREADS)
        self._threads = ThreadPoolExecutor(
            CALLS_PER_REPLICA, initializer=torch.set_num_threads, initargs=(threads,)
        )
        self._threads.submit(self._predictor.score, _WARM_UP_TEXTS).result()
        self._predictor.int8_check = Int8Check()  # it is to count users' texts alone

    async def answer(self, questions: list[Question]) -> list[Answer | None]:
        return await asyncio.wrap_future(self._threads.submit(self._answer_each, questions))

    async def check_health(self) -> None:
        """After a failure, have Serve replace this replica if good texts fail too, as after a CUDA error."""
        if self._suspect:
            await asyncio.wrap_future(self._threads.submit(self._predictor.score, _WARM_UP_TEXTS))
            self._suspect = False

    def _answer_each(self, questions: list[Question]) -> list[Answer | None]:
        """Together if possible; else one by one, so that a request fails only by its own texts."""
        try:
            return [*self._answer_together(questions)]
        except Exception as error:
            self._suspect = True
            # Another library's message may quote a text.
            cause = error if isinstance(error, EvtCefrError) else type(error).__name__
            log.error("A batch failed: %s\n%s", cause, "".join(traceback.format_tb(error.__traceback__)))
        return [None] if len(questions) == 1 else [self._answer_each([each])[0] for each in questions]

    def _answer_together(self, questions: list[Question]) -> list[Answer]:
        started = time.monotonic()
        answers: dict[int, Answer] = {}
        predictions = []
        tokens = 0
        for long in {question.long for question in questions}:
            alike = {index: question for index, question in enumerate(questions) if question.long == long}
            scores = self._predictor.score(
                [text for each in alike.values() for text in each.texts], long=long
            )
            tokens += int(scores.tokens.sum())
            summary, end = asdict(self._predictor.int8_check.noted_in(self._summary)), 0
            for index, question in alike.items():
                own = scores.take(np.arange(end, end := end + len(question.texts)))
                if question.undecided:
                    rows = np.arange(len(question.texts))[:, None]
                    answers[index] = Answer(summary, list(map(own.take, rows)))
                    continue
                found = own.predictions(self._info, question.threshold)
                if question.explain:
                    found = explained(self._predictor, question.texts, found, question.threshold)
                answers[index] = Answer(summary, found)
                predictions += found
        self._metrics.record(predictions, tokens=tokens, seconds=time.monotonic() - started)
        return [answers[index] for index in range(len(questions))]


def _cpus_of_this_node() -> int:
    here = ray.get_runtime_context().get_node_id()
    (node,) = (node for node in ray.nodes() if node["NodeID"] == here)
    return max(1, int(node["Resources"].get("CPU", 0)))
