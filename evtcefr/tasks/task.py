"""What code outside this package may know about a classifier. Nothing here imports torch."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.errors import UserError

if TYPE_CHECKING:
    from evtcefr.tasks.codebook.book import Codebook
    from evtcefr.tasks.network import Network

Long = Literal["windows", "truncate"]
Wording = Callable[[str, str | None], str]
"""From a text and its stem, if it has one, to one text."""
WORDING_VERSION = 3
"""1 left instructions in an item. Up to 2, training used stems and groups only if their column was named."""
DOUBTS = ("short", "not_english")
"""The flags of a text whose label would mean nothing, and which so gets none."""
CLOSE_CALL = 0.1
"""Two labels whose scores differ by less than this cannot be told apart."""


def after_stem(text: str, stem: str | None = None) -> str:
    """`text` after its stem, as a person reads the two. A stem alone is no item."""
    return f"{stem.strip()} {text}" if stem and stem.strip() and text.strip() else text


class Task(ABC):
    """A classifier's labels and decision rule. Labels travel as indices into `labels`.

    Compare tasks with ``==``: a codebook's task is made anew from each place where it is stored.
    """

    name: str
    title: str
    unit: str
    """What a text is called: "item" or "text"."""
    label_noun: str
    """What a label is called: "construct" or "level"."""
    label_columns: tuple[str, ...] = ()
    """Further names of a column that holds such labels."""
    labels: tuple[str, ...]
    """Every label, in the order of the model card's confusion matrix."""
    abbreviations: Mapping[str, str] = {}
    """A short form of each label that has one."""
    meanings: Mapping[str, tuple[str, str]] = {}
    """Each label's name in words, and what it means."""
    examples: Mapping[str, tuple[str, ...]] = {}
    """Texts that show a coder what a label means, for each label that has any."""
    rules: tuple[str, ...] = ()
    """How a coder is to decide between labels that are easily confused."""
    book: "Codebook | None" = None
    """The user's codebook that this task is made from, and is stored as."""
    scheme: str = "a label"
    """What a paper says that each text was assigned."""
    synonyms: Mapping[str, str] = {}
    """Further spellings, each with the label that it means."""
    none_label: str | None = None
    """The none-of-these label, which has no output of its own."""
    ordinal: bool = False
    threshold: float | None = None
    """The default probability below which the answer is `none_label`."""
    long: Long
    """The default treatment of a text beyond the token limit."""
    limits: str
    """What a model card says that such a model cannot do."""
    published_model: str = ""
    """The Hub id of the checkpoint that the model card describes, if there is one."""
    published_data: str = ""
    """What that checkpoint was trained on."""
    max_tokens: int
    """That checkpoint's token limit."""

    def is_published_layout(self, files: Collection[str], config: Mapping[str, Any]) -> bool:
        """Whether a folder with these files and this ``config.json`` is laid out like that checkpoint."""
        return False

    @abstractmethod
    def network_type(self) -> type["Network"]:
        """The task's network. Calling this imports torch."""

    def new_network(self, encoder: str, *, dropout: float | None = None) -> "Network":
        """The pretrained `encoder` under an untrained head for these labels."""
        return self.network_type().from_encoder(encoder, dropout=dropout)

    def doubts(self, texts: pa.Array) -> dict[str, NDArray[np.bool_]]:
        """By the name of a flag, the texts for which this task's answer may mean nothing."""
        return {}

    def flags(self, texts: Sequence[str]) -> list[tuple[str, ...]]:
        """For each text, the names of its `doubts`."""
        doubts = self.doubts(pa.array(texts, pa.large_string()))
        return [tuple(name for name, marks in doubts.items() if marks[row]) for row in range(len(texts))]

    def wordings(self, texts: pa.Array) -> pa.Array:
        """The `wording` of each text. A task that changes wordings does so here too, for whole columns."""
        return texts

    def wording(self, text: str, stem: str | None = None) -> str:
        """What the encoder reads of a text, in training and in use: all but what must not sway its label."""
        return after_stem(text, stem)

    def wording_of_version_1(self, text: str, stem: str | None = None) -> str:
        """The `wording` from which release 0.1.0 made its runs and its training hashes."""
        return after_stem(text, stem)

    def clauses(self, text: str) -> list[tuple[str, str]]:
        """Each way to read a text as two that could have different labels."""
        return []

    @property
    def codebook(self) -> list[list[str]]:
        """A row for each label: the label, its name in words, and what it means."""
        return [[label, *each] for label, each in self.meanings.items()]

    def name_of(self, label: str) -> str:
        """What a report calls a label: "Utility value", or "B1"."""
        return self.meanings[label][0] if label in self.meanings and not self.ordinal else label

    def name_in_a_sentence(self, label: str) -> str:
        """Such as "utility value". A user's own label is quoted, as they wrote it."""
        return f"“{label}”" if self.book else self.name_of(label).lower()

    def standing(self, label: str, score: float | None) -> str:
        """A text's label as a person reads it: "Utility value", or "high B1"."""
        return self.name_of(label)

    def names_of(self, labels: str) -> str:
        """The same for labels that are joined by semicolons."""
        return ", ".join(self.name_of(label) for label in labels.split(";") if label)

    def decoy(self, text: str, label: int, rng: np.random.Generator) -> tuple[str, int] | None:
        """A copy of a training text that is made to fool a model, with the label that it deserves."""
        return None

    def is_fragment(self, text: str) -> bool:
        """Whether a recipe with ``drop_fragments`` leaves this text out of training."""
        return False

    @property
    def folder(self) -> Path:
        """The package that holds the task's ``recipes/``, ``starter/``, ``ready/`` and ``example.csv``."""
        return Path(str(resources.files(f"evtcefr.tasks.{self.name}")))

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        """The labels that have a probability, in the network's order."""
        return tuple(label for label in self.labels if label != self.none_label)

    @property
    def other_label(self) -> str | None:
        """The label of a text that fits none of the others, whether or not it has an output."""
        return self.none_label

    @cached_property
    def constructs(self) -> tuple[str, ...]:
        """The labels but the `other_label`."""
        return tuple(label for label in self.labels if label != self.other_label)

    @cached_property
    def probability_columns(self) -> tuple[str, ...]:
        """For each of the `outputs`, what its column is called after the prefix."""
        return tuple(f"p_{output.lower()}" for output in self.outputs)

    def check_threshold(self, threshold: float | None) -> None:
        if threshold is None:
            return
        if self.none_label is None:
            raise UserError(
                f"A {self.name.upper()} model takes no threshold: its label is always the most probable "
                f"{self.label_noun}. Leave the threshold out."
            )
        if not 0 <= threshold <= 1:
            raise UserError(f"The threshold is a probability, from 0 to 1, and cannot be {threshold}.")

    def decide(
        self, probabilities: NDArray[np.floating], threshold: float | None = None
    ) -> tuple[NDArray[np.int64], NDArray[np.floating]]:
        """Label indices and confidences, each (n,), from probabilities (n, outputs).

        The label is the most probable output, or `none_label` if that stays below the threshold; the
        confidence is the label's probability, and for `none_label` one minus the highest.
        """
        self.check_threshold(threshold)
        label_of_output = np.array([self.labels.index(output) for output in self.outputs])
        labels = label_of_output[probabilities.argmax(axis=1)]
        highest = probabilities.max(axis=1)
        if self.none_label is not None:
            reached = highest.astype(np.float64) >= (self.threshold if threshold is None else threshold)
            labels = np.where(reached, labels, self.labels.index(self.none_label))
        return labels, self.confidences(probabilities, labels)

    def are_close_calls(
        self, probabilities: NDArray[np.floating], threshold: float | None = None
    ) -> NDArray[np.bool_]:
        """Whether the two best labels lie within `CLOSE_CALL`. The threshold is the none label's score."""
        if self.none_label is not None:
            level = self.threshold if threshold is None else threshold
            probabilities = np.column_stack([probabilities, np.full(len(probabilities), level)])
        second, best = np.sort(probabilities, axis=1)[:, -2:].T
        return best - second < CLOSE_CALL

    def confidences(
        self, probabilities: NDArray[np.floating], labels: NDArray[np.int64]
    ) -> NDArray[np.floating]:
        """The confidence in each of the labels that were decided from these probabilities."""
        highest = probabilities.max(axis=1)
        if self.none_label is None:
            return highest
        return np.where(labels == self.labels.index(self.none_label), 1 - highest, highest)

    def label_named(self, spelling: str) -> str | None:
        """The label that a person means by `spelling` ("b1", "B1+", "Utility value"), if any."""
        return self._label_by_spelling.get(_fold(spelling))

    @cached_property
    def _label_by_spelling(self) -> dict[str, str]:
        short_forms = {short: label for label, short in self.abbreviations.items()}
        spellings = {**self.synonyms, **short_forms, **{label: label for label in self.labels}}
        return {_fold(spelling): label for spelling, label in spellings.items()}


def _fold(spelling: str) -> str:
    return re.sub(r"[\s_\-–]+", "", spelling.casefold())
