"""Recognise the package's own model-written texts, whose figures are not for a paper."""

from collections.abc import Iterable
from functools import cache

from evtcefr.storage.locations import locate
from evtcefr.tables.opening import read_table
from evtcefr.tasks.task import Task


def is_starter_data(task: Task, texts: Iterable[object]) -> bool:
    """Whether most of `texts` are starter texts, or the quickstart's examples."""
    found = [text.strip() in _bundled(task) for text in texts if isinstance(text, str)]
    return sum(found) > len(found) / 2


@cache
def _bundled(task: Task) -> frozenset[str]:
    files = filter(
        lambda file: file.is_file(), [task.folder / "example.csv", *task.folder.glob("starter/*/*")]
    )
    return frozenset(text.strip() for file in files for text in read_table(locate(file))["text"].to_pylist())
