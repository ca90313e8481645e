"""A frozen encoder's features, kept so that no text is read twice."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.storage.locations import Location


@dataclass(frozen=True)
class FeatureCache:
    """A folder of Parquet files. Each appears whole, so workers and runs can share it, and can be killed."""

    folder: Location

    @classmethod
    def of(cls, root: Location, encoder: ModelInfo, precision: str) -> "FeatureCache":
        """Other weights, layers or precision give other features, and so get a folder of their own."""
        # Not the model's fingerprint: tokenizer_config.json also records whether the Hub could be reached.
        digests = [encoder.digests[name] for name in ("config.json", "model.safetensors", "tokenizer.json")]
        return cls(root / f"{_key(' '.join(digests))[:16]}-{encoder.max_tokens}-{precision}")

    def missing(self, texts: Sequence[str]) -> list[str]:
        """The distinct ones that have no features yet."""
        stored = {key for part in self._parts(["text_sha256"]) for key in part["text_sha256"].to_pylist()}
        return [text for text in dict.fromkeys(texts) if _key(text) not in stored]

    def add(self, texts: Sequence[str], features: NDArray[np.float32]) -> None:
        keys = list(map(_key, texts))
        vectors = pa.FixedSizeListArray.from_arrays(features.ravel(), features.shape[1])
        self.folder.make_folder()
        with (self.folder / f"{_key(' '.join(keys))[:32]}.parquet").replacing() as stream:
            pq.write_table(pa.table({"text_sha256": keys, "features": vectors}), stream)

    def read(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """(n, F), for texts of which none is `missing`."""
        keys = list(map(_key, texts))
        wanted = set(keys)
        found: dict[str, NDArray[np.float32]] = {}
        for part in self._parts(["text_sha256", "features"]):
            vectors = part["features"].combine_chunks().flatten().to_numpy().reshape(len(part), -1)
            rows = zip(part["text_sha256"].to_pylist(), vectors, strict=True)
            found |= {key: vector for key, vector in rows if key in wanted}
        return np.array([found[key] for key in keys], dtype=np.float64)

    def _parts(self, columns: list[str]) -> Iterator[pa.Table]:
        for file in self.folder.children() if self.folder.exists() else ():
            if file.suffix == ".parquet" and not file.name.startswith("."):
                try:
                    yield pq.read_table(pa.BufferReader(file.read_bytes()), columns=columns)
                except pa.ArrowException as error:
                    raise UserError(f"{file} is damaged. Delete it, and it will be made again.") from error


def _key(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
