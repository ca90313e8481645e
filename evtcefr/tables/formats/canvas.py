"""Canvas's Student Analysis report of a quiz or a survey, which has the questions in its header."""

import re
from collections.abc import Iterator
from itertools import pairwise

# Classic quizzes: "8810: question", and then a column that is headed by the question's points.
_QUESTION = re.compile(r"\d+:\s(.*)", re.DOTALL)
_POINTS = re.compile(r"\d+(?:[.,]\d+)?(?:_\d+)?")
# New quizzes: ItemID, ItemType, the question, EarnedPoints and Status, again and again.
_BEFORE_A_QUESTION = re.compile(r"Item ?Type(?:_\d+)?")
_AFTER_A_QUESTION = re.compile(r"Earned ?Points(?:_\d+)?")


def canvas_questions(names: list[str]) -> dict[str, str]:
    """Each question's wording by its column; nothing if this is no such report."""
    return dict(_classic_questions(names)) or dict(_new_questions(names))


def _classic_questions(names: list[str]) -> Iterator[tuple[str, str]]:
    if any(_QUESTION.fullmatch(name) and _POINTS.fullmatch(points) for name, points in pairwise(names)):
        yield from ((name, found[1]) for name in names if (found := _QUESTION.fullmatch(name)))


def _new_questions(names: list[str]) -> Iterator[tuple[str, str]]:
    for before, name, after in zip(names, names[1:], names[2:], strict=False):
        if _BEFORE_A_QUESTION.fullmatch(before) and _AFTER_A_QUESTION.fullmatch(after):
            yield name, name
