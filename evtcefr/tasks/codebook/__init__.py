"""Any codebook: which of a user's own labels does an item get? The labels are data, and no code."""

import re
import unicodedata
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.tables.columns import fold
from evtcefr.tasks.codebook.book import Codebook, label_key
from evtcefr.tasks.evt import EVT
from evtcefr.tasks.task import Task

if TYPE_CHECKING:
    from evtcefr.tasks.network import Network

FOLDER = Path(__file__).parent
_MOST_LABELS_NAMED = 12


class CodebookTask(Task):
    """All labels share a softmax, so the one for items that fit none has a probability of its own."""

    unit = "item"
    label_columns = ("construct", "level", "code")
    long = "windows"
    limits = (
        "The model reads English only, and codes items, never people. It knows no more of a label than its "
        "definition and the items that it was shown."
    )
    max_tokens = 256

    def __init__(self, book: Codebook) -> None:
        self.book: Codebook = book
        self.name = book.name
        self.title = f'Labels of the codebook "{book.name}"'
        self.label_noun = "level" if book.ordered else "construct"
        self.labels = book.labels
        self.meanings = {entry.label: (entry.label, entry.definition) for entry in book.entries}
        self.examples = {entry.label: entry.examples for entry in book.entries if entry.examples}
        self.scheme = _scheme(book)
        # An expected level, and a distance between levels, have no place for an item that fits none.
        self.ordinal = book.ordered and not book.has_other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CodebookTask) and other.book == self.book

    def __hash__(self) -> int:
        return hash(self.book)

    @property
    def other_label(self) -> str | None:
        return self.labels[-1] if self.book.has_other else None

    @property
    def folder(self) -> Path:
        return FOLDER

    @cached_property
    def probability_columns(self) -> tuple[str, ...]:
        """Labels that would share a column, such as A+ and A-, are told apart by their places."""
        names = [_as_column(label) for label in self.labels]
        if not all(names) or len(set(map(fold, names))) < len(names):
            digits = len(str(len(names)))
            names = [f"{place:0{digits}}_{name}".rstrip("_") for place, name in enumerate(names, start=1)]
        return tuple(f"p_{name}" for name in names)

    def label_named(self, spelling: str) -> str | None:
        return self._label_by_key.get(label_key(spelling)) or self._label_by_words.get(fold(spelling))

    @cached_property
    def _label_by_key(self) -> dict[str | float, str]:
        return {label_key(label): label for label in self.labels}

    @cached_property
    def _label_by_words(self) -> dict[str, str]:
        """So "effort_cost" is "Effort cost", unless it could be another label too. But -1 is never 1."""
        worded = [label for label in self.labels if sum(map(str.isalpha, label)) > 1]
        counts = Counter(map(fold, worded))
        return {fold(label): label for label in worded if counts[fold(label)] == 1}

    def doubts(self, texts: pa.Array) -> dict[str, NDArray[np.bool_]]:
        return EVT.doubts(texts)

    def wordings(self, texts: pa.Array) -> pa.Array:
        return EVT.wordings(texts)

    def wording(self, text: str, stem: str | None = None) -> str:
        return EVT.wording(text, stem)

    def clauses(self, text: str) -> list[tuple[str, str]]:
        return EVT.clauses(text)

    def network_type(self) -> type["Network"]:
        from evtcefr.tasks.codebook.network import CodebookNetwork

        return CodebookNetwork

    def new_network(self, encoder: str, *, dropout: float | None = None) -> "Network":
        from evtcefr.tasks.codebook.network import CodebookNetwork

        return CodebookNetwork.from_encoder(
            encoder, dropout=dropout, outputs=len(self.labels), has_other=self.book.has_other
        )


def _as_column(label: str) -> str:
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", label).casefold()).strip("_")


def _scheme(book: Codebook) -> str:
    labels = [entry.label for entry in book.constructs]
    kind = "ordered levels" if book.ordered else "categories"
    scheme = f"to one of the {len(labels)} {kind} of a codebook"
    if len(labels) == 1:
        scheme = "to the one category of a codebook"
    if len(labels) <= _MOST_LABELS_NAMED:
        separator = "; " if any("," in label for label in labels) else ", "
        scheme += f" ({separator.join(labels)})"
    return f"{scheme}, or to none," if book.has_other else scheme
