"""Fit a codebook's head in closed form, to a frozen encoder's reading of its definitions and examples.

The constants were chosen with benchmarks/quality/codebooks.py, and are the same for every codebook.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from sklearn.linear_model import Ridge
from torch import Tensor

from evtcefr.encoders.batch import Batch, lengths_of, longest_first
from evtcefr.encoders.tokens import Tokenizer
from evtcefr.inference.budget import BATCH_TOKENS
from evtcefr.tasks.codebook import FOLDER, CodebookTask
from evtcefr.tasks.codebook.book import Codebook, Entry
from evtcefr.tasks.codebook.network import CodebookHead, CodebookNetwork
from evtcefr.tasks.evt.wording import item_wording
from evtcefr.tasks.network import Network
from evtcefr.terminal import ProgressBar

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerFast

Features = Mapping[str, Tensor]
"""By text."""

_PENALTY = 0.5
# Each counts as this many examples.
_DESCRIPTION_WEIGHT, _NAME_WEIGHT, _BACKGROUND_WEIGHT = 1.5, 0.3, 4
# An item is near a label if their cosine reaches this share of what the examples reach when left out.
_NEAR_SHARE = 0.35
# Items resemble a definition far less than they do other items.
_NEAR_WITHOUT_EXAMPLES = -0.06
_LOGIT_OF_OTHER_WITHOUT_EXAMPLES = -4.0
_MOST_ROUNDS = 20
_MOST_CHARACTERS = 60_000


def fit_network(network: Network, tokenizer: "PreTrainedTokenizerFast", book: Codebook) -> Features:
    """Give `network` its centring and its head, and return the features of the codebook's texts."""
    assert isinstance(network, CodebookNetwork)
    features = read_features(network, tokenizer, texts_of(book))
    network.head = fitted_head(book, features)
    return features


def texts_of(book: Codebook) -> list[str]:
    return [text for entry in book.entries for text in (*_names(entry), *entry.examples)]


@torch.no_grad()
def read_features(
    network: CodebookNetwork, tokenizer: "PreTrainedTokenizerFast", texts: Iterable[str]
) -> Features:
    """First, the network is centred on model-written items of all kinds, so that a cosine of 0 is chance."""
    background = (FOLDER / "background.txt").read_text("utf-8").splitlines()
    distinct = list(dict.fromkeys([*background, *texts]))
    means = _layer_means(network, tokenizer, list(map(item_wording, distinct)))
    network.centring.fit(means[: len(background)])
    return dict(zip(distinct, network.centring(means), strict=True))


def _layer_means(network: CodebookNetwork, tokenizer: "PreTrainedTokenizerFast", texts: list[str]) -> Tensor:
    max_tokens = min(CodebookTask.max_tokens, network.token_limit() or CodebookTask.max_tokens)
    windows = Tokenizer(tokenizer, max_tokens)(texts)
    means = torch.empty(len(texts), 2, network.encoder.config.hidden_size)
    network.eval()
    with ProgressBar("Reading", unit="items", total=len(texts)) as bar:
        for rows in longest_first(lengths_of(windows.ids), tokens=BATCH_TOKENS["cpu"]):
            batch = Batch.of_rows(windows, rows, torch.device("cpu"))
            means[rows] = network.layer_means(batch, network.embed(batch))
            bar.advance(len(rows))
    return means


def fitted_head(book: Codebook, features: Features) -> CodebookHead:
    weight, bias = _ridge(book, features)
    # Ridge scores are not logits. With this factor, confidence matched accuracy on published codebooks.
    factor = 9 + 2 * math.log(len(book.constructs))
    weight, bias = factor * weight, factor * bias
    if book.has_other and not book.entries[-1].examples:
        weight[-1], bias[-1] = 0, _LOGIT_OF_OTHER_WITHOUT_EXAMPLES

    with torch.random.fork_rng(devices=[]):
        head = CodebookHead(weight.shape[1], len(book.entries), has_other=book.has_other)
    head.set_logits(weight, bias)
    if book.has_other:
        near = _NEAR_SHARE * _usual_cosine(book.constructs, features)
        limits = [near if entry.examples else _NEAR_WITHOUT_EXAMPLES for entry in book.constructs]
        head.set_prototypes(_widened(prototypes(book.constructs, features)), torch.tensor(limits))
    return head


def prototypes(constructs: Sequence[Entry], features: Features) -> Tensor:
    """(constructs, F): the direction of the mean of each one's description and examples."""
    means = [_rows(features, [_names(entry)[0], *entry.examples]).mean(dim=0) for entry in constructs]
    return F.normalize(torch.stack(means), dim=1)


def _widened(directions: Tensor) -> Tensor:
    """What the labels share counts twice, since a few examples show little of a label's range."""
    return F.normalize(directions + directions.mean(dim=0), dim=1)


def _usual_cosine(constructs: Sequence[Entry], features: Features) -> float:
    """The examples' mean cosine with the nearest label, each while it is left out.

    It is high if the examples come from one instrument, and low if they are worded in many ways.
    """
    cosines = [
        (_rows(features, left_out) @ _widened(prototypes(rest, features)).T).amax(dim=1)
        for _, left_out, rest in _rounds(constructs)
    ]
    return float(torch.cat(cosines).mean()) if cosines else 0.0


@torch.no_grad()
def held_out_probabilities(book: Codebook, features: Features) -> NDArray[np.float32]:
    """(examples, labels), each from a head that was fitted without that example."""
    found = np.empty((sum(len(entry.examples) for entry in book.entries), len(book.entries)), np.float32)
    for rows, left_out, rest in _rounds(book.entries):
        found[rows] = fitted_head(replace(book, entries=rest), features)(_rows(features, left_out)).exp()
    return found


def _rounds(entries: Sequence[Entry]) -> Iterator[tuple[NDArray[np.int64], list[str], tuple[Entry, ...]]]:
    """The places and texts of some examples, and the entries without them, until all have had a turn.

    A round leaves out an example of every label, since a label with fewer than its rivals is at a loss.
    """
    rounds = np.array([place % _MOST_ROUNDS for entry in entries for place in range(len(entry.examples))])
    texts = [text for entry in entries for text in entry.examples]
    for turn in np.unique(rounds):
        rows = np.flatnonzero(rounds == turn)
        left_out = [texts[row] for row in rows]
        rest = tuple(
            replace(entry, examples=tuple(text for text in entry.examples if text not in left_out))
            for entry in entries
        )
        yield rows, left_out, rest


def _ridge(book: Codebook, features: Features) -> tuple[Tensor, Tensor]:
    """The weights (labels, F) and biases of a regression of each label's indicator on the features.

    Descriptions, names and items are each centred on their own mean, or the regression would spend its few
    rows on telling those three kinds of text apart. The items' mean is shrunk towards the background's, 0.
    """
    descriptions, names = (_rows(features, each) for each in zip(*map(_names, book.constructs), strict=True))
    texts = [text for entry in book.entries for text in entry.examples]
    items = _rows(features, texts) if texts else descriptions[:0]
    centre = items.sum(dim=0) / (len(items) + _BACKGROUND_WEIGHT)
    rows = torch.cat([descriptions - descriptions.mean(dim=0), names - names.mean(dim=0), items - centre])

    constructs = np.arange(len(book.constructs))
    of_items = np.repeat(np.arange(len(book.entries)), [len(entry.examples) for entry in book.entries])
    labels = np.concatenate([constructs, constructs, of_items])
    weights = np.repeat([_DESCRIPTION_WEIGHT, _NAME_WEIGHT, 1], [len(names), len(names), len(items)])
    targets = np.eye(len(book.entries))[labels] - 1 / len(np.unique(labels))
    ridge = Ridge(_PENALTY, fit_intercept=False).fit(rows.double().numpy(), targets, sample_weight=weights)
    weight = torch.from_numpy(ridge.coef_).float()
    return weight, -weight @ centre


def _names(entry: Entry) -> tuple[str, str]:
    """The label with its definition, and the label alone. EFFORT_COST is read as words."""
    name = entry.label.replace("_", " ")
    return (f"{name}: {entry.definition}" if entry.definition else name), name


def _rows(features: Features, texts: Sequence[str]) -> Tensor:
    return torch.stack([features[text] for text in texts])


def with_examples(book: Codebook, rows: Sequence[tuple[str, int]]) -> Codebook:
    """`book` with these texts as their labels' examples: all, or an even share of each label's."""
    turns = Counter[int]()
    in_turn = []
    for text, label in rows:
        in_turn.append((turns[label], label, text))
        turns[label] += 1
    examples: list[list[str]] = [[] for _ in book.entries]
    characters = 0
    for turn, label, text in sorted(in_turn):
        if turn >= 2 and characters > _MOST_CHARACTERS:
            break
        examples[label].append(text)
        characters += len(text)
    entries = (replace(entry, examples=tuple(own)) for entry, own in zip(book.entries, examples, strict=True))
    return replace(book, entries=tuple(entries))
