"""What the pooled network reads of a text: its words, without its layout and without pasted repeats.

A corpus has too many words for Python to visit each, so this works on whole arrays of numbered words.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view

from evtcefr.encoders.tokens import Divided, Integers, places_in, starts_of

# Beyond this many words, a longer text is no sign of a higher level.
WORDS_COUNTED = 400
# Writers echo a phrase of the prompt. A run of this many words that comes again has been pasted.
_PASTED_WORDS = 16
_PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201a\u00b4`\u201c\u201d\u201e", "'''''\"\"\"")
_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SPACE = pa.scalar(" ", pa.large_string())


def as_one_passage(texts: pa.Array) -> Divided:
    split = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(texts.cast(pa.large_string())))
    tokens = split.flatten().dictionary_encode()
    spellings = _with_plain_quotes(tokens.dictionary).dictionary_encode()
    ids = spellings.indices.to_numpy()[tokens.indices.to_numpy()]
    ids, sizes = _without_repeats(ids, np.diff(split.offsets.to_numpy()).astype(np.int64))
    words = pa.LargeListArray.from_arrays(np.append(0, np.cumsum(sizes)), spellings.dictionary.take(ids))
    distinct = _distinct_words(spellings.dictionary, ids, sizes)
    return Divided(pc.binary_join(words, _SPACE), np.arange(len(texts)), np.log(distinct).astype(np.float32))


def as_sentences(texts: pa.Array) -> Divided:
    sentences = pa.array(map(sentences_of, texts.to_pylist()), pa.list_(pa.large_string()))
    return as_one_passage(sentences.flatten())._replace(text=sentences.value_parent_indices().to_numpy())


def sentences_of(text: str) -> list[str]:
    from sentencex import segment

    return [each for each in segment("en", text) if each.strip()] or [text]


def _with_plain_quotes(tokens: pa.Array) -> pa.Array:
    has_quote = pc.match_substring_regex(tokens, f"[{''.join(map(chr, _PLAIN_QUOTES))}]")
    plain = [token.translate(_PLAIN_QUOTES) for token in tokens.filter(has_quote).to_pylist()]
    return pc.replace_with_mask(tokens, has_quote, pa.array(plain, tokens.type))


def _without_repeats(ids: np.ndarray, sizes: Integers) -> tuple[np.ndarray, Integers]:
    """A hash of each run of words finds the few texts that may repeat one. Those are compared exactly."""
    text = np.repeat(np.arange(len(sizes)), sizes)
    hashes, span = (text * (len(ids) + 1) + ids).astype(np.uint64), 1
    while span < _PASTED_WORDS:
        hashes = (hashes[:-span] ^ (hashes[:-span] >> np.uint64(29))) * _ODD_MULTIPLIER + hashes[span:]
        span *= 2
    ordered = np.sort(hashes)
    twice = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(twice):
        return ids, sizes
    is_kept, starts = np.ones(len(ids), bool), starts_of(sizes)
    is_suspect = pc.is_in(pa.array(hashes), pa.array(twice)).to_numpy(zero_copy_only=False)
    suspects = np.flatnonzero(is_suspect)
    suspects = suspects[suspects + _PASTED_WORDS <= (starts + sizes)[text[suspects]]]
    runs = np.column_stack([text[suspects], sliding_window_view(ids, _PASTED_WORDS)[suspects]])
    repeats = np.delete(suspects, np.unique(runs, axis=0, return_index=True)[1])
    is_kept[repeats[:, None] + np.arange(_PASTED_WORDS)] = False
    return ids[is_kept], np.bincount(text[is_kept], minlength=len(sizes))


def _distinct_words(spellings: pa.Array, ids: np.ndarray, sizes: Integers) -> Integers:
    """Among each text's first `WORDS_COUNTED`, and at least 1. A token such as "and/or" holds two."""
    words, counts = _words_in(spellings)
    in_token, ends = counts[ids], np.cumsum(sizes)
    in_text = np.diff(np.append(0, np.cumsum(in_token))[np.append(0, ends)])
    numbers = words.flatten().dictionary_encode().indices
    found = pa.LargeListArray.from_arrays(words.offsets, numbers).take(ids).flatten().to_numpy()
    is_counted = places_in(in_text) < WORDS_COUNTED
    keys = np.sort((np.repeat(np.arange(len(sizes)) << 32, in_text) | found)[is_counted])
    firsts = keys[np.diff(keys, prepend=-1) > 0]
    return np.maximum(np.bincount(firsts >> 32, minlength=len(sizes)), 1)


def _words_in(spellings: pa.Array) -> tuple[pa.LargeListArray, Integers]:
    """Most tokens are one plain word and its punctuation. Only the others need Python."""
    bare = pc.ascii_lower(pc.ascii_trim(spellings, '.,;:!?"()'))
    is_plain = pc.ascii_is_alpha(bare).to_numpy(zero_copy_only=False)
    others = [_WORD.findall(token.lower()) for token in spellings.filter(~is_plain).to_pylist()]
    kind = pa.large_list(pa.large_string())
    plain = pa.LargeListArray.from_arrays(np.arange(len(bare) + 1), bare)
    places = np.where(is_plain, np.arange(len(bare)), len(bare) + np.cumsum(~is_plain) - 1)
    words = pa.concat_arrays([plain, pa.array(others, kind)]).take(places)
    return words, np.diff(words.offsets.to_numpy())
