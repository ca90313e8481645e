"""Texts to token ids, whole or in windows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import tokenizers
from numpy.typing import NDArray

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerFast


class Passage(NamedTuple):
    """A part of a text that the encoder reads by itself."""

    text: str
    measure: float
    """A number that describes the whole passage, of however many windows, to the head."""


Passages = Callable[[str], list[Passage]]
"""From a text to its passages, of which there is at least one."""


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
    measures: NDArray[np.float32] | None = None
    """(windows,) the measure of each window's passage, if texts were divided into passages."""


class Tokenizer:
    def __init__(
        self, pretrained: "PreTrainedTokenizerFast", max_tokens: int, passages: Passages | None = None
    ) -> None:
        self._passages = passages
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
        divided = [self._passages(text) if self._passages else [Passage(text, 0.0)] for text in texts]
        passages = [passage.text for each in divided for passage in each]
        encodings = iter(self._backend.encode_batch_fast(passages, add_special_tokens=False))
        windows: list[list[int]] = []
        owners: list[int] = []
        measures: list[float] = []
        overlong = np.zeros(len(texts), dtype=bool)
        for index, each in enumerate(divided):
            room = self._room
            for passage, encoding in zip(each, list(islice(encodings, len(each))), strict=True):
                ids = encoding.ids
                pieces = [ids]
                if len(ids) > room:
                    overlong[index] = True
                    pieces = _near_equal(ids, room) if whole else [ids[:room]] * (room == self._room)
                windows += [self._opening + piece + self._closing for piece in pieces]
                owners += [index] * len(pieces)
                measures += [passage.measure] * len(pieces)
                room -= 0 if whole else len(ids)  # a text that is cut keeps the passages that fit whole
        offsets = np.cumsum([0, *map(len, windows)])
        flat = np.fromiter(chain.from_iterable(windows), dtype=np.int32, count=offsets[-1])
        return Windows(
            ids=pa.LargeListArray.from_arrays(offsets, flat),
            text=np.array(owners, dtype=np.int64),
            weight=np.diff(offsets) - len(self._opening) - len(self._closing),
            overlong=overlong,
            measures=np.array(measures, dtype=np.float32) if self._passages else None,
        )


def _near_equal(ids: list[int], room: int) -> list[list[int]]:
    count = -(-len(ids) // room)
    return [ids[start:end] for start, end in pairwise(len(ids) * k // count for k in range(count + 1))]
