"""What a model said of each row of a file, kept in its manifest, to tell later which rows were edited."""

import base64
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evtcefr.tasks.labels import MISSING

_ROW = np.dtype([("text", "<u8"), ("label", "i1"), ("confidence", "<f2")])


def text_digests(texts: Iterable[str | None]) -> NDArray[np.uint64]:
    """Saving a file again may change its line ends, so spacing is ignored. Letter case sways a model."""
    spaced = (" ".join((text or "").split()).encode(errors="replace") for text in texts)
    return np.fromiter(
        (int.from_bytes(hashlib.blake2b(each, digest_size=8).digest()) for each in spaced), "<u8"
    )


@dataclass(frozen=True)
class RowRecord:
    """A row is known by its text, so rows may be sorted, copied and deleted."""

    rows: np.ndarray

    @classmethod
    def of(
        cls, digests: NDArray[np.uint64], labels: NDArray[np.int64], confidences: NDArray[np.float64]
    ) -> Self:
        rows = np.empty(len(digests), _ROW)
        rows["text"] = digests
        rows["label"] = labels
        rows["confidence"] = confidences
        return cls.joined([cls(rows)])

    @classmethod
    def joined(cls, records: Iterable["RowRecord"]) -> Self:
        """Each text once, in the order of the digests."""
        rows = np.concatenate([record.rows for record in records])
        return cls(rows[np.unique(rows["text"], return_index=True)[1]])

    @classmethod
    def decoded(cls, stored: str | None) -> Self | None:
        """None if there is no record, or a damaged one. The rows are then checked by the model itself."""
        try:
            rows = np.frombuffer(base64.b64decode(stored or ""), _ROW)
        except ValueError:
            return None
        return cls(rows) if len(rows) else None

    def encoded(self) -> str:
        return base64.b64encode(self.rows.tobytes()).decode()

    def look_up(
        self, digests: NDArray[np.uint64]
    ) -> tuple[NDArray[np.bool_], NDArray[np.int64], NDArray[np.float64]]:
        """For each text: whether the model has read it, and if so its label and its confidence."""
        found = self.rows[np.searchsorted(self.rows["text"], digests).clip(max=len(self.rows) - 1)]
        is_known = found["text"] == digests
        labels = np.where(is_known, found["label"].astype(np.int64), MISSING)
        return is_known, labels, np.where(is_known, found["confidence"].astype(np.float64), np.nan)
