"""A text's rare words, by their frequency in English at large (Speer's wordfreq)."""

import re

RARE_BELOW = 3.5
"""On the Zipf scale: about three uses in a million words."""
_MOST = 12
_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?")


def rare_words(text: str) -> list[str]:
    """The rarest first. A word that the text never writes in lower case may be a name, and is passed over."""
    from wordfreq import zipf_frequency

    words = dict.fromkeys(word for word in _WORD.findall(text) if word.islower())
    frequencies = {word: zipf_frequency(word.replace("’", "'"), "en") for word in words}
    return sorted((word for word in words if frequencies[word] < RARE_BELOW), key=frequencies.__getitem__)[
        :_MOST
    ]
