"""The versions that stored results record."""

import platform
from importlib import metadata

__version__ = "0.2.0"


def library_versions(*further: str) -> dict[str, str]:
    """Versions of evtcefr, Python, the libraries that decide a prediction, and any `further` ones."""
    names = ("torch", "transformers", "tokenizers", "pyarrow", *further)
    return {
        "evtcefr": __version__,
        "python": platform.python_version(),
        **{name: metadata.version(name) for name in names},
    }
