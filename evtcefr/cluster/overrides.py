"""Change a setting of another library, or of the environment, for the length of a block."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager


@contextmanager
def attribute_set(owner: object, name: str, value: object) -> Iterator[None]:
    earlier = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, earlier)


@contextmanager
def environment_set(variables: Mapping[str, str]) -> Iterator[None]:
    """Afterwards the whole environment is as it was, whatever else the block has set."""
    earlier = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - earlier.keys():
            os.environ.pop(name, None)
        os.environ.update(earlier)
