"""Texts to token ids, whole or in windows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import tokenizers
from numpy.typing import NDArray

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerFast

Integers: TypeAlias = NDArray[np.int64]


class Divided(NamedTuple):
    """Texts in passages, each of which the encoder reads by itself. Every text has at least one."""

    passages: pa.Array
    text: Integers
    """Which text each passage comes from, in ascending order."""
    measures: NDArray[np.float32] | None
    """A number that describes each whole passage, of however many windows, to the head."""


Passages = Callable[[pa.Array], Divided]


@dataclass(frozen=True)
class Windows:
    """What the encoder reads of some texts: one window or more of each, special tokens included."""

    ids: pa.LargeListArray
    text: Integers
    """(windows,) which text each window comes from, in ascending order."""
    weight: Integers
    """(windows,) how many of the text's own tokens it holds; 0 for a text without any."""
    overlong: NDArray[np.bool_]
    """(texts,) whether the text passes the token limit."""
    measures: NDArray[np.float32] | None = None
    """(windows,) the measure of each window's passage, if texts were divided into passages."""


class Tokenizer:
    def __init__(
        self,
        pretrained: "PreTrainedTokenizerFast | tokenizers.Tokenizer",
        max_tokens: int,
        passages: Passages | None = None,
    ) -> None:
        """A tokenizer of transformers is copied. One of the tokenizers library is taken over."""
        if not isinstance(pretrained, tokenizers.Tokenizer):
            pretrained = tokenizers.Tokenizer.from_str(pretrained.backend_tokenizer.to_str())
        self._backend, self._passages = pretrained, passages
        self._backend.no_padding()
        self._backend.no_truncation()
        # A learner who writes "<s>" or "[PAD]" has written text, not a control token.
        self._backend.encode_special_tokens = True
        probe = self._backend.encode("a")
        own = np.flatnonzero(np.logical_not(probe.special_tokens_mask))
        self._opening, self._closing = probe.ids[: own[0]], probe.ids[own[-1] + 1 :]
        self._room = max_tokens - len(self._opening) - len(self._closing)

    def __call__(self, texts: Sequence[str] | pa.Array, *, whole: bool = False) -> Windows:
        """Tokenise each text once. A long one is cut at the limit or, if `whole`, into near-equal windows."""
        texts = texts if isinstance(texts, pa.Array) else pa.array(texts, pa.large_string())
        divided = self._passages(texts) if self._passages else Divided(texts, np.arange(len(texts)), None)
        tokens, lengths = self.encode(divided.passages)
        firsts = starts_of(lengths)
        if whole:
            counts, is_over = np.maximum(-(-lengths // self._room), 1), lengths > self._room
            passage, place = np.repeat(np.arange(len(counts)), counts), places_in(counts)
            starts, ends = (lengths[passage] * each // counts[passage] for each in (place, place + 1))
        else:
            # A text that is cut keeps the passages that fit whole, or else the beginning of its first.
            before = firsts - firsts[np.searchsorted(divided.text, divided.text)]
            is_over = before + lengths > self._room
            passage = np.flatnonzero(~is_over | (before == 0))
            starts, ends = np.zeros_like(passage), np.minimum(lengths[passage], self._room)
        return Windows(
            ids=self._framed(tokens, firsts[passage] + starts, ends - starts),
            text=divided.text[passage],
            weight=ends - starts,
            overlong=np.bincount(divided.text, is_over, len(texts)) > 0,
            measures=None if divided.measures is None else divided.measures[passage],
        )

    def encode(self, texts: pa.Array) -> tuple[NDArray[np.int32], Integers]:
        """All texts' own tokens end to end, and how many each has. This is the library's part of the work."""
        encodings = self._backend.encode_batch_fast(texts.to_pylist(), add_special_tokens=False)
        lengths = np.fromiter(map(len, encodings), np.int64, len(encodings))
        ids = chain.from_iterable(each.ids for each in encodings)
        return np.fromiter(ids, np.int32, int(lengths.sum())), lengths

    def _framed(self, tokens: NDArray[np.int32], starts: Integers, sizes: Integers) -> pa.LargeListArray:
        """These runs of `tokens`, each between the special ones."""
        offsets = np.append(0, np.cumsum(sizes + len(self._opening) + len(self._closing)))
        flat, is_own = np.empty(offsets[-1], np.int32), np.ones(offsets[-1], bool)
        for specials, first in (
            (self._opening, offsets[:-1]),
            (self._closing, offsets[1:] - len(self._closing)),
        ):
            for place, special in enumerate(specials):
                flat[first + place], is_own[first + place] = special, False
        is_all = sizes.sum() == len(tokens)
        flat[is_own] = tokens if is_all else tokens[np.repeat(starts, sizes) + places_in(sizes)]
        return pa.LargeListArray.from_arrays(offsets, flat)


def starts_of(sizes: Integers) -> Integers:
    """Where each of several runs begins, if they lie end to end."""
    return np.cumsum(sizes) - sizes


def places_in(sizes: Integers) -> Integers:
    """Each element's place in its own run."""
    return np.arange(sizes.sum()) - np.repeat(starts_of(sizes), sizes)
