"""What a reader has to say about a file. A file may be read several times, and each thing is said once."""

import logging
from functools import lru_cache

log = logging.getLogger(__name__)


@lru_cache(maxsize=65_536)
def note(message: str, level: int = logging.INFO) -> None:
    log.log(level, "%s", message)


def warn(message: str) -> None:
    note(message, logging.WARNING)
