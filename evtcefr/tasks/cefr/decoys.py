"""Two ways to game a marker that goes by a text's length or vocabulary."""

import numpy as np


def repeated(text: str, times: int) -> str:
    return " ".join([text] * times)


def shuffled(text: str, rng: np.random.Generator) -> str:
    words = text.split()
    return " ".join(words[place] for place in rng.permutation(len(words)))
