"""A codebook as data, in the form in which model folders, manifests and recipes store it."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from evtcefr.errors import UserError
from evtcefr.storage.records import as_json
from evtcefr.tables.cells import MEANS_MISSING

DEFAULT_NAME = "codebook"
OTHER = "OTHER"
MOST_LABELS = 60
_LONGEST_LABEL = 120
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")
_NUMBER = re.compile(r"[-+]?(?:\d{1,12}(?:[.,]\d{1,12})?|[.,]\d{1,12})")


@dataclass(frozen=True)
class Entry:
    label: str
    definition: str = ""
    examples: tuple[str, ...] = ()


@dataclass(frozen=True)
class Codebook:
    name: str
    """What a model's columns begin with."""
    entries: tuple[Entry, ...]
    has_other: bool = False
    """Whether the last entry is for the items that fit none of the others."""
    ordered: bool = False
    """Whether the entries, apart from that one, run from the lowest level to the highest."""

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise UserError(
                f'The name "{self.name[:60]}" would make awkward column names. Begin with a letter, and use '
                "at most 40 of a to z, digits, _ and -."
            )
        if not 2 <= len(self.entries) <= MOST_LABELS + self.has_other:
            raise UserError(
                f"A codebook needs from 2 to {MOST_LABELS} labels, and this one has {len(self.entries):,}."
            )
        earlier: dict[str | float, str] = {}
        for label in self.labels:
            _check_label(label)
            if (key := label_key(label)) in earlier:
                raise UserError(
                    f'A spreadsheet would not keep the labels "{earlier[key]}" and "{label}" apart. '
                    "Rename one of them."
                )
            earlier[key] = label

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(entry.label for entry in self.entries)

    @property
    def constructs(self) -> tuple[Entry, ...]:
        """All entries but the one for items that fit none."""
        return self.entries[:-1] if self.has_other else self.entries

    def as_stored(self) -> dict[str, Any]:
        return as_json(self)

    @classmethod
    def of_stored(cls, stored: Mapping[str, Any]) -> Self:
        """Raises KeyError or TypeError if `stored` is damaged. A bare GPU machine has no pydantic."""
        entries = tuple(
            Entry(each["label"], each["definition"], tuple(each["examples"])) for each in stored["entries"]
        )
        texts = (text for entry in entries for text in (entry.label, entry.definition, *entry.examples))
        if not all(isinstance(text, str) for text in texts):
            raise TypeError("a codebook's labels, definitions and examples must be texts")
        return cls(stored["name"], entries, bool(stored["has_other"]), bool(stored["ordered"]))


def tidied(text: str) -> str:
    """On one line, with single spaces."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def label_key(label: str) -> str | float:
    """The same for the spellings that coders and spreadsheets make: "Cost" and "cost", or 1 and 1.0."""
    label = tidied(label)
    return float(label.replace(",", ".")) if _NUMBER.fullmatch(label) else label.casefold()


def _check_label(label: str) -> None:
    if label.casefold() in MEANS_MISSING:
        raise UserError(
            f'"{label}" cannot be a label, since R, pandas and Excel write it for an empty cell. Use words, '
            'such as "Not applicable".'
        )
    if len(label) > _LONGEST_LABEL:
        raise UserError(
            f'The label "{label[:40]}…" has over {_LONGEST_LABEL} characters. Shorten it, or check that its '
            "column holds labels."
        )
    if ";" in label:
        raise UserError(
            f'The label "{label}" has a semicolon, which is what separates several labels in a cell. Give '
            "each item one label, and write that without a semicolon."
        )
