"""The deployment that takes HTTP requests and holds a queue for each model."""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from fastapi import FastAPI
from ray import serve
from ray.exceptions import RayError
from ray.serve.exceptions import DeploymentUnavailableError
from ray.serve.handle import DeploymentHandle

from evtcefr.cluster.ray_internals import keep_replica_on_loopback
from evtcefr.serving.access import Access, key_digest_from_environment
from evtcefr.serving.api import create_api
from evtcefr.serving.batching import Answer, Batcher, Question
from evtcefr.serving.metrics import RequestMetrics
from evtcefr.serving.refusals import Refusal
from evtcefr.serving.served import ServedModel
from evtcefr.serving.settings import ServeSettings

log = logging.getLogger("ray.serve")

ATTEMPTS = 3
BATCH_TIMEOUT_S = 900
"""Long enough for a cluster to start a node and load the model on it."""
_STATUS_PERIOD_S = 1


@serve.ingress()
class Ingress:
    async def __init__(  # type: ignore[misc]
        self,
        settings: ServeSettings,
        served: Mapping[str, ServedModel],
        handles: Mapping[str, DeploymentHandle],
        key_digest: bytes | None,
    ) -> None:
        keep_replica_on_loopback()
        self._settings, self._served = settings, served
        self._access = Access(key_digest or key_digest_from_environment(), settings.open)
        self._batchers = {
            name: Batcher(
                partial(_send, handles[name]),
                batch_tokens=model.batch_tokens or 1,
                max_tokens=served[name].summary["max_tokens"],
                max_queued=model.max_queued,
            )
            for name, model in settings.models.items()
        }
        self._metrics = RequestMetrics()
        self._status = dict.fromkeys(served, "UPDATING")
        self._draining = False
        self._watching = asyncio.create_task(self._watch_replicas())

    def __serve_build_asgi_app__(self) -> FastAPI:
        return create_api(self, self._served, self._access, self._settings.cors_origins)

    async def ask(self, name: str, question: Question) -> Answer:
        self._refuse_if_draining()
        started = time.monotonic()
        answer = await self._batchers[name].ask(question)
        self._metrics.record(name, time.monotonic() - started)
        return answer

    async def describe(self) -> list[dict[str, Any]]:
        await self._count_replicas()
        return [
            model.summary
            | {"path": f"/v1/{name}", "status": self._status[name], "replicas": self._batchers[name].replicas}
            for name, model in self._served.items()
        ]

    def check_available(self) -> None:
        self._refuse_if_draining()
        for name, status in self._status.items():
            if status in ("DEPLOY_FAILED", "UNHEALTHY") and not self._batchers[name].replicas:
                raise _not_running(name)

    async def drain(self) -> None:
        """Refuse new requests, and return when those already taken are answered."""
        self._draining = True
        while any(batcher.requests for batcher in self._batchers.values()):
            await asyncio.sleep(0.1)

    def _refuse_if_draining(self) -> None:
        if self._draining:
            raise Refusal(503, "The server is stopping. Try again once it is back.")

    async def _watch_replicas(self) -> None:
        while True:
            await self._count_replicas()
            await asyncio.sleep(_STATUS_PERIOD_S)

    async def _count_replicas(self) -> None:
        # While Serve's controller restarts, replicas go on answering, and the last counts stand.
        with suppress(RayError, KeyError):
            status = await asyncio.to_thread(serve.status)
            deployments = status.applications[serve.get_replica_context().app_name].deployments
            for name, batcher in self._batchers.items():
                batcher.replicas = sum(
                    count for state, count in deployments[name].replica_states.items() if state == "RUNNING"
                )
                self._status[name] = deployments[name].status.value


async def _send(handle: DeploymentHandle, questions: list[Question]) -> list[Answer | None]:
    """Have a replica answer, and another if that one dies: asking twice does no harm."""
    for _ in range(ATTEMPTS):
        try:
            async with asyncio.timeout(BATCH_TIMEOUT_S):
                return await handle.answer.remote(questions)
        except DeploymentUnavailableError:
            raise _not_running(handle.deployment_name) from None
        except TimeoutError:
            break
        except RayError as error:
            log.warning("A batch for %s was lost (%s).", handle.deployment_name, type(error).__name__)
    raise Refusal(503, "No replica of the model could answer. Try again.")


def _not_running(name: str) -> Refusal:
    return Refusal(503, f"The model {name} is not running. The server's status gives the cause.")
