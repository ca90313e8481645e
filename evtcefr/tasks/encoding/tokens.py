"""Texts to token ids, whole or in windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import tokenizers
from numpy.typing import NDArray

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerFast


@dataclass(frozen=True)
class Windows:
    """What the encoder reads of some texts: one window or more of each, special tokens included."""

    ids: pa.LargeListArray
    text: NDArray[np.int64]
    """(windows,) which text each window comes from, in ascending order."""
    weight: NDArray[np.int64]
    """(windows,) how many of the text's own tokens it holds; 0 for a text without any."""
    overlong: NDArray[np.bool_]
    """(texts,) whether the text passes the token limit."""


class Tokenizer:
    def __init__(self, pretrained: "PreTrainedTokenizerFast", max_tokens: int) -> None:
        self._backend = tokenizers.Tokenizer.from_str(pretrained.backend_tokenizer.to_str())
        self._backend.no_padding()
        self._backend.no_truncation()
        # A learner who writes "<s>" or "[PAD]" has written text, not a control token.
        self._backend.encode_special_tokens = True
        probe = self._backend.encode("a")
        own = np.flatnonzero(np.logical_not(probe.special_tokens_mask))
        self._opening, self._closing = probe.ids[: own[0]], probe.ids[own[-1] + 1 :]
        self._room = max_tokens - len(self._opening) - len(self._closing)

    def __call__(self, texts: Sequence[str], *, whole: bool = False) -> Windows:
        """Tokenise each text once. A long one is cut at the limit or, if `whole`, into near-equal windows."""
        windows: list[list[int]] = []
        owners: list[int] = []
        overlong = np.zeros(len(texts), dtype=bool)
        for index, encoding in enumerate(self._backend.encode_batch_fast(texts, add_special_tokens=False)):
            ids = encoding.ids
            pieces = [ids]
            if len(ids) > self._room:
                overlong[index] = True
                pieces = _near_equal(ids, self._room) if whole else [ids[: self._room]]
            windows += [self._opening + piece + self._closing for piece in pieces]
            owners += [index] * len(pieces)
        offsets = np.cumsum([0, *map(len, windows)])
        flat = np.fromiter(chain.from_iterable(windows), dtype=np.int32, count=offsets[-1])
        return Windows(
            ids=pa.LargeListArray.from_arrays(offsets, flat),
            text=np.array(owners, dtype=np.int64),
            weight=np.diff(offsets) - len(self._opening) - len(self._closing),
            overlong=overlong,
        )


def _near_equal(ids: list[int], room: int) -> list[list[int]]:
    count = -(-len(ids) // room)
    return [ids[start:end] for start, end in pairwise(len(ids) * k // count for k in range(count + 1))]
