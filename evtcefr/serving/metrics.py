"""Prometheus metrics, which Ray exports with the prefix ``ray_`` beside its own."""

import collections
from collections.abc import Sequence

from ray.serve.metrics import Counter, Histogram

from evtcefr.inference.prediction import Prediction

_SECONDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300]


class RequestMetrics:
    def __init__(self) -> None:
        self._seconds = Histogram(
            "evtcefr_request_seconds", "Time from queueing to answer.", _SECONDS, tag_keys=("task",)
        )

    def record(self, model: str, seconds: float) -> None:
        self._seconds.observe(seconds, {"task": model})


class BatchMetrics:
    """Serve tags each of these with the deployment, whose name is the model's."""

    def __init__(self) -> None:
        self._seconds = Histogram("evtcefr_batch_seconds", "Time that the model took on a batch.", _SECONDS)
        self._texts = Histogram("evtcefr_batch_texts", "Texts in a batch.", [2**i for i in range(13)])
        self._tokens = Counter("evtcefr_tokens", "Tokens scored.")
        self._labels = Counter("evtcefr_labels", "Texts given each label.", tag_keys=("label",))
        self._flags = Counter("evtcefr_flags", "Texts given each flag.", tag_keys=("flag",))

    def record(self, predictions: Sequence[Prediction], *, tokens: int, seconds: float) -> None:
        self._seconds.observe(seconds)
        self._texts.observe(len(predictions))
        if tokens:
            self._tokens.inc(tokens)
        for label, count in collections.Counter(p.label for p in predictions if p.label).items():
            self._labels.inc(count, {"label": label})
        for flag, count in collections.Counter(flag for p in predictions for flag in p.flags).items():
            self._flags.inc(count, {"flag": flag})
