"""Remote folders on this machine's disk, downloaded once however many workers ask."""

import os
from pathlib import Path

from filelock import FileLock

from evtcefr.storage.locations import Location, locate


def local_copy(folder: Location, *, key: str) -> Path:
    """The folder itself if it is local, else its copy in the cache. `key` must change with its contents."""
    if folder.is_local:
        return Path(folder.path)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "evtcefr"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / f"{key}.lock"):
        if not (cache / key).exists():
            draft = locate(cache / f"{key}.partial")
            draft.remove()
            folder.copy_to(draft)
            os.rename(draft.path, cache / key)
    return cache / key
