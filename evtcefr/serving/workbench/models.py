"""The served models, as a job's commands see them. A job loads no weights: it asks the replicas."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, ValidationError

from evtcefr.errors import UserError
from evtcefr.inference.columns import LabelSettings, with_labels
from evtcefr.inference.int8_check import Int8Check
from evtcefr.inference.prediction import MAX_CHARACTERS, Decisions, Prediction, Scores
from evtcefr.labeling.local_model import LocalModel
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.tasks.task import Long
from evtcefr.texts.texts import Texts

Ask = Callable[[list[str], Long], list[Scores]]
"""Has one served model score some texts, and gives the scores of each."""

_TEXTS_AT_ONCE = 128
_NO_RESULT = Prediction(None, None, {})


class ServedScorer:
    """What the commands ask of a Predictor, answered by a model's replicas."""

    def __init__(self, info: ModelInfo, ask: Ask) -> None:
        self.info = info
        self._ask = ask

    def score(self, texts: Iterable[str | None], *, long: Long | None = None) -> Scores:
        given = texts.to_pylist() if isinstance(texts, pa.Array | pa.ChunkedArray) else texts
        strings = [(text or "")[: MAX_CHARACTERS + 1] for text in given]
        sent = strings or [""]  # even no rows have the model's columns
        each = []
        for start in range(0, len(sent), _TEXTS_AT_ONCE):
            each += self._ask(sent[start : start + _TEXTS_AT_ONCE], long or self.info.task.long)
        joined = (_joined([getattr(one, field.name) for one in each]) for field in fields(Scores))
        return Scores(*joined).take(np.arange(len(strings)))

    def predict(self, texts: Iterable[str | None], *, threshold: float | None = None) -> list[Prediction]:
        return self.score(texts).predictions(self.info, threshold)


def _joined(parts: list[Any]) -> Any:
    return pa.concat_arrays(parts) if isinstance(parts[0], pa.Array) else np.concatenate(parts)


class _PostedModel(BaseModel):
    fingerprint: str


class _Posted(BaseModel):
    model: _PostedModel
    results: list[Prediction | None]


class _WithoutWeights(LocalModel):
    def __init__(self, info: ModelInfo) -> None:
        # A manifest is handed to the user, and must not say where the server keeps the model.
        super().__init__(info if info.source == info.name else replace(info, source=f"./{info.name}"))

    def _predictions(self, texts: list[str | None]) -> Sequence[Prediction]:
        raise NotImplementedError

    @property
    def step_bytes(self) -> int:
        return 1 << 20

    def label(self, tables: Iterable[pa.Table], settings: LabelSettings) -> Iterator[pa.Table]:
        for table in tables:
            texts = settings.columns.for_a_predictor(table, self.info.task).to_pylist()
            decided = Decisions.of(self._predictions(texts), self.info)
            yield with_labels(table, decided, self.info, settings.prefix)

    def as_it_ran(self) -> tuple[str, Int8Check]:
        return self.precision, Int8Check()


class JobModel(_WithoutWeights):
    """It asks the replicas only about texts whose results the page has not sent back."""

    def __init__(self, info: ModelInfo, ask: Ask) -> None:
        super().__init__(info)
        self.predictor = ServedScorer(self.info, ask)  # type: ignore[assignment]
        self._known: dict[str | None, Prediction] = {}

    def remember(self, texts: Texts, reply: bytes) -> None:
        """`reply` is the model's own, with a result or null for each of the `texts`."""
        wordings = texts.columns.for_a_predictor(texts.rows.select(texts.columns.names), texts.task)
        try:
            posted = _Posted.model_validate_json(reply)
        except ValidationError:
            posted = None
        if posted is None or len(posted.results) != len(wordings):
            raise UserError(
                "The field results must be a file with the model's reply: one result for each row."
            )
        if posted.model.fingerprint != self.info.fingerprint:
            raise UserError(
                "The server's model has changed since these results were made. Label the texts again."
            )
        if any(each.label not in (None, *texts.task.labels) for each in posted.results if each):
            raise UserError("The field results names a label that this model lacks. Label the texts again.")
        pairs = zip(wordings.to_pylist(), posted.results, strict=True)
        self._known |= {text: result for text, result in pairs if result is not None}

    def _predictions(self, texts: list[str | None]) -> Sequence[Prediction]:
        if new := list(dict.fromkeys(text for text in texts if text not in self._known)):
            self._known.update(zip(new, self.predictor.predict(new), strict=True))
        return [self._known[text] for text in texts]


class SilentModel(_WithoutWeights):
    """It labels nothing, so that `labels_for` finds the labels that people gave at no cost."""

    def _predictions(self, texts: list[str | None]) -> Sequence[Prediction]:
        return [_NO_RESULT] * len(texts)
