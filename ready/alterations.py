"""Altered copies of items. A student learns from the scores that its teacher gives them."""

import random
import re
from collections import defaultdict

import safetensors.torch
import torch
from tokenizers import Tokenizer

from evtcefr.model_store.hub import MINILM

_WORD = re.compile(r"\b[a-z]{4,}\b")


def spliced(texts: list[str], count: int) -> list[str]:
    """The beginning of one item and the end of another, joined at a word that they share.

    These show the student how the teacher weighs cues that no written item puts together.
    """
    rng, places = random.Random(0), defaultdict(list)
    items = [text.split() for text in texts]
    for words in items:
        for place, word in enumerate(words[1:-1], 1):
            places[word].append((words, place))
    made: dict[str, None] = {}
    while len(made) < count:
        if len(first := rng.choice(items)) > 3:
            cut = rng.randrange(1, len(first) - 1)
            second, place = rng.choice(places[first[cut]])
            if second is not first:
                made[" ".join([*first[:cut], *second[place:]])] = None
    return list(made)


def reworded(texts: list[str], count: int, share: float = 0.3) -> list[str]:
    """Items in which this `share` of the words is replaced by similar ones (Jiao et al. 2020).

    These show the student what the teacher makes of words that no written item has.
    """
    rng, near = random.Random(0), _neighbours({word for text in texts for word in _WORD.findall(text)})

    def replaced(word: re.Match[str]) -> str:
        return rng.choice(near[word[0]]) if word[0] in near and rng.random() < share else word[0]

    made: dict[str, None] = {}
    while len(made) < count:
        text = rng.choice(texts)
        if (other := _WORD.sub(replaced, text)) != text:
            made[other] = None
    return list(made)


def _neighbours(words: set[str], count: int = 20) -> dict[str, list[str]]:
    """For each word that MiniLM has whole, those with the nearest embeddings."""
    folder = MINILM.fetch()
    ids = Tokenizer.from_file(str(folder / "tokenizer.json")).get_vocab()
    embeddings = safetensors.torch.load_file(folder / "model.safetensors")[
        "embeddings.word_embeddings.weight"
    ]
    known = sorted(filter(_WORD.fullmatch, ids))
    vectors = torch.nn.functional.normalize(embeddings[[ids[word] for word in known]])
    asked = [place for place, word in enumerate(known) if word in words]
    nearest = (vectors[asked] @ vectors.T).topk(count + 1).indices[:, 1:]
    return {
        known[place]: [known[each] for each in row]
        for place, row in zip(asked, nearest.tolist(), strict=True)
    }
