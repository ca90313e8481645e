"""What the routes know of the models, and what they may ask of them."""

from dataclasses import asdict, dataclass
from typing import Any, Protocol, Self

from evtcefr.model_store.model_info import ModelInfo
from evtcefr.serving.batching import Answer, Question
from evtcefr.tasks.task import Task


@dataclass(frozen=True)
class ServedModel:
    """What is known of a model without a replica, of which there may be none."""

    task: Task
    summary: dict[str, Any]
    source: str

    @classmethod
    def of(cls, info: ModelInfo) -> Self:
        return cls(info.task, asdict(info.summary()), info.source)


class Models(Protocol):
    """What stands behind the routes. Each method may raise a `Refusal`."""

    async def ask(self, name: str, question: Question) -> Answer: ...

    async def describe(self) -> list[dict[str, Any]]: ...

    def check_available(self) -> None: ...
