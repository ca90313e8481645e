"""Hashes of what a model was trained or calibrated on, for the leakage check.

Those of the texts travel in the model's folder. Those of the groups stay in the run: anyone with a list of
students' names could match it against them.
"""

import hashlib
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.storage.locations import Location

_FORMAT_VERSION = 1
GROUPS_FILE = "training_groups.parquet"

Use: TypeAlias = Literal["training", "calibration"]
Values: TypeAlias = pa.Array | pa.ChunkedArray | Iterable[object]


def hashes(values: Values) -> NDArray[np.uint64]:
    """A hash of each value that ignores letter case and spacing, and is 0 for a null or blank one."""
    cells = values.to_pylist() if isinstance(values, pa.Array | pa.ChunkedArray) else values
    return np.fromiter(map(_hash, cells), dtype=np.uint64)


def _hash(value: object) -> int:
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # one file's learner 7.0 is another's "7"
    words = unicodedata.normalize("NFKC", "" if value is None else str(value)).casefold().split()
    if not words:
        return 0
    return int.from_bytes(hashlib.blake2b(" ".join(words).encode(errors="replace"), digest_size=8).digest())


@dataclass(frozen=True)
class Seen:
    texts: NDArray[np.uint64]
    groups: Mapping[str, NDArray[np.uint64]]
    """By the name of the column, in lower case."""

    @classmethod
    def of(cls, texts: Values, groups: Mapping[str, Values]) -> Self:
        def distinct(values: Values) -> NDArray[np.uint64]:
            return np.setdiff1d(hashes(values), np.zeros(1, dtype=np.uint64))

        return cls(
            distinct(texts), {column.casefold(): distinct(values) for column, values in groups.items()}
        )

    def including(self, other: "Seen | None") -> "Seen":
        if other is None:
            return self
        shared = self.groups.keys() & other.groups.keys()
        united = {column: np.union1d(self.groups[column], other.groups[column]) for column in shared}
        return Seen(np.union1d(self.texts, other.texts), {**self.groups, **other.groups, **united})

    def has_texts(self, texts: Values) -> NDArray[np.bool_]:
        return np.isin(hashes(texts), self.texts)

    def has_groups(self, column: str, values: Values) -> NDArray[np.bool_] | None:
        """Which rows' groups were trained on; None if training knew no such column."""
        known = self.groups.get(column.casefold())
        return None if known is None else np.isin(hashes(values), known)

    def write(self, folder: Location, use: Use = "training") -> None:
        """Into a model's folder."""
        Seen(self.texts, {})._write(folder / f"{use}_hashes.parquet")

    def write_groups(self, run: Location) -> None:
        if self.groups:
            Seen(self.texts[:0], self.groups)._write(run / GROUPS_FILE)

    def _write(self, file: Location) -> None:
        table = pa.table(
            {
                "group_column": pa.array([None, *self.groups], pa.string()),
                "hashes": pa.array([self.texts, *self.groups.values()], pa.list_(pa.uint64())),
            },
            metadata={"format_version": str(_FORMAT_VERSION)},
        )
        with file.replacing() as stream:
            pq.write_table(table, stream)


def read_seen(info: ModelInfo, use: Use = "training") -> Seen | None:
    """None for a model that kept no hashes, such as a published checkpoint."""
    seen = _read(info.folder / f"{use}_hashes.parquet")
    is_in_a_run = use == "training" and info.folder.name == "model"
    return seen.including(_read(info.folder.parent / GROUPS_FILE)) if seen and is_in_a_run else seen


def _read(file: Location) -> Seen | None:
    if not file.exists():
        return None
    content = file.read_bytes()
    try:
        table = pq.read_table(pa.BufferReader(content))
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{file} is damaged. Copy the model folder again.") from error
    if int(table.schema.metadata[b"format_version"]) > _FORMAT_VERSION:
        raise UserError(f"{file} was written by a later evtcefr. Upgrade evtcefr.")
    found = {
        column.as_py(): row.values.to_numpy()
        for column, row in zip(table["group_column"], table["hashes"], strict=True)
    }
    return Seen(found.pop(None), found)
