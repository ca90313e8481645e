"""What the Predictor returns. Nothing here imports torch."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Protocol, Self, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.tasks.task import DOUBTS, Long, Task
from evtcefr.terminal import html_table

MAX_CHARACTERS = 100_000


@dataclass(frozen=True)
class WeightedWord:
    word: str
    weight: float
    """How far the label's lead falls without this word, in logits. Below 0, the word speaks against it."""


@dataclass(frozen=True)
class Reference:
    """A model-written, model-labelled item of the starter data, or an example of a user's codebook."""

    text: str
    label: str


@dataclass(frozen=True)
class Clause:
    text: str
    label: str


@dataclass(frozen=True)
class Explanation:
    """Why an item got its label.

    Attributes:
        words: Its first 60 words in order, each with its weight.
        references: The starter items that are nearest to it in wording.
        clauses: If it is double-barrelled, two of its clauses that measure different constructs.
    """

    words: tuple[WeightedWord, ...]
    references: tuple[Reference, ...]
    clauses: tuple[Clause, ...]

    @property
    def key_words(self) -> list[str]:
        """Up to three that weigh most, the heaviest first."""
        heaviest = sorted(self.words, key=lambda each: -each.weight)[:3]
        return [
            each.word.strip(".,;:?!") for each in heaviest if each.weight >= max(heaviest[0].weight / 4, 1e-3)
        ]


@dataclass(frozen=True, slots=True)
class Prediction:
    """The answer for one text.

    Attributes:
        label: The construct or level. None if the text is flagged "empty" or "too_long".
        confidence: The label's probability; for OTHER, one minus the highest. It is the chance of being right
            if the model is calibrated, as `evt` and `cefr` are, and else only a score.
        probabilities: By label. EVT's are independent of each other, and OTHER has none.
        flags: Reasons to doubt the label, such as "not_english", and how a long text was read.
        score: For CEFR, the expected level, from 0 (A1) to 5 (C2).
        set: From a calibrated model, the labels that cannot be ruled out.
        range: For CEFR, that set as "B1–B2", or as "B1".
        explanation: For EVT, why the item got its label, if that was asked for.
        standing: The label in words, such as "Utility value" or "high B1".
        close_call: Whether the two best labels' scores lie within 0.1 of each other.
        traits: From a model that has traits, such as cefr, the score of each on its rubric's scale.
    """

    label: str | None
    confidence: float | None
    probabilities: dict[str, float]
    flags: tuple[str, ...] = ()
    score: float | None = None
    set: tuple[str, ...] | None = None
    range: str | None = None
    explanation: Explanation | None = None
    standing: str | None = None
    close_call: bool = False
    traits: dict[str, float] | None = None


class Predictions(list[Prediction]):
    """A list, which Jupyter shows as a table."""

    def _repr_html_(self) -> str:
        rows = (
            [
                each.standing,
                each.confidence and round(each.confidence, 3),
                each.close_call,
                " ".join(each.flags),
            ]
            for each in self
        )
        return html_table(["label", "confidence", "close call", "flags"], rows, len(self))


@dataclass(frozen=True)
class Decisions:
    """What is reported of n texts. Of one that was not classified, only the flags mean anything."""

    classified: NDArray[np.bool_]
    labels: NDArray[np.int64]
    confidences: NDArray[np.floating]
    probabilities: NDArray[np.floating]
    sets: NDArray[np.bool_] | None
    """(n, labels)"""
    flags: pa.Array
    traits: NDArray[np.floating]

    @classmethod
    def of(cls, predictions: Sequence[Prediction], info: ModelInfo) -> Self:
        """From that model's predictions, as a client of the server has them."""
        task = info.task

        def numbers(rows: list[dict[str, float]], names: Sequence[str]) -> NDArray[np.float32]:
            cells = [[row.get(name) for name in names] for row in rows]
            return np.array(cells, np.float32).reshape(len(rows), len(names))

        sets = None
        if info.calibration is not None:
            marks = [[label in (each.set or ()) for label in task.labels] for each in predictions]
            sets = np.array(marks, bool).reshape(-1, len(task.labels))
        return cls(
            np.array([each.label is not None for each in predictions], bool),
            np.array([task.labels.index(each.label) if each.label else 0 for each in predictions], np.int64),
            np.array([each.confidence for each in predictions], np.float32),
            numbers([each.probabilities for each in predictions], task.outputs),
            sets,
            pa.array([";".join(each.flags) for each in predictions], pa.string()),
            numbers([each.traits or {} for each in predictions], info.trait_names),
        )

    def expected_levels(self) -> NDArray[np.floating]:
        return self.probabilities @ np.arange(self.probabilities.shape[1], dtype=np.float32)


@dataclass(frozen=True)
class Scores:
    """The network's answer for n texts, before any decision."""

    probabilities: NDArray[np.float32]
    """(n, outputs), with a row of NaN for a text that was not read."""
    flags: pa.Array
    """(n,) each text's, joined by semicolons."""
    tokens: NDArray[np.int64]
    """(n,) how many tokens of each text the encoder read, special ones included."""
    traits: NDArray[np.float32]
    """(n, the model's traits)"""

    def take(self, rows: NDArray[np.integer]) -> "Scores":
        return Scores(self.probabilities[rows], self.flags.take(rows), self.tokens[rows], self.traits[rows])

    @property
    def classified(self) -> NDArray[np.bool_]:
        """Which texts get a label. One that is too short or not English has probabilities, and gets none."""
        is_doubted = pc.match_substring_regex(self.flags, "|".join(DOUBTS)).to_numpy(zero_copy_only=False)
        return ~np.isnan(self.probabilities[:, 0]) & ~is_doubted

    def decide(self, info: ModelInfo, threshold: float | None) -> Decisions:
        """None leaves the threshold to the model."""
        task = info.task
        own = self.probabilities
        calibration = info.calibration
        labels, confidences = task.decide(own, info.threshold if threshold is None else threshold)
        shown, sets = own, None
        if calibration is not None:
            shown = calibration.scaled(task, own).astype(np.float32)
            confidences = task.confidences(shown, labels)
            sets = calibration.sets(task, own, labels)
        return Decisions(self.classified, labels, confidences, shown, sets, self.flags, self.traits)

    def predictions(self, info: ModelInfo, threshold: float | None) -> list[Prediction]:
        task = info.task
        decided = self.decide(info, threshold)
        names = info.trait_names
        nothing = [None] * len(self.flags)
        rows = zip(
            decided.labels.tolist(),
            decided.confidences.tolist(),
            decided.probabilities.tolist(),
            [tuple(filter(None, each.split(";"))) for each in self.flags.to_pylist()],
            decided.expected_levels().tolist() if task.ordinal else nothing,
            nothing if decided.sets is None else [tuple(compress(task.labels, row)) for row in decided.sets],
            task.are_close_calls(
                self.probabilities, info.threshold if threshold is None else threshold
            ).tolist(),
            [dict(zip(names, row, strict=True)) for row in self.traits.tolist()] if names else nothing,
            strict=True,
        )
        return [
            Prediction(
                task.labels[label],
                confidence,
                dict(zip(task.outputs, row, strict=True)),
                flags,
                score,
                members,
                range_of(members) if members and task.ordinal else None,
                standing=task.standing(task.labels[label], score),
                close_call=is_close,
                traits=traits,
            )
            if known
            else Prediction(None, None, {}, flags)
            for known, (label, confidence, row, flags, score, members, is_close, traits) in zip(
                decided.classified, rows, strict=True
            )
        ]


class Scorer(Protocol):
    """What the label columns and the explanations ask of a Predictor."""

    info: ModelInfo

    def score(self, texts: Iterable[str | None], *, long: Long | None = None) -> Scores: ...

    def predict(self, texts: Iterable[str | None], *, threshold: float | None = None) -> list[Prediction]: ...


def named_marks(names: Sequence[str], marks: NDArray[np.bool_], join: Callable[[list[str]], str]) -> pa.Array:
    """For each row of `marks` (n, names), the names that it marks, joined. Each pattern is joined once."""
    patterns = pa.array(marks @ (1 << np.arange(len(names)))).dictionary_encode()
    found = (
        [name for bit, name in enumerate(names) if each >> bit & 1]
        for each in patterns.dictionary.to_pylist()
    )
    return pa.array(list(map(join, found)), pa.string()).take(patterns.indices)


def range_of(levels: Sequence[str]) -> str:
    return levels[0] if len(levels) == 1 else f"{levels[0]}–{levels[-1]}"


def check_explainable(task: Task, asked: bool) -> None:
    if asked and task.unit != "item":
        raise UserError(
            f"Only items are explained word by word. For {task.name.upper()}, `evtcefr rate` gives "
            "measures of a text, and `evtcefr align` its hardest sentences."
        )


def check_long(long: str | None) -> None:
    if long is not None and long not in get_args(Long):
        raise UserError(f'A long text is read in "windows" or by "truncate"; there is no "{long}".')
