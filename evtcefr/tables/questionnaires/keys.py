"""A scoring key, which names items by their numbers: "Interest: 1, 4, 7R" or "Reverse items 2 and 5"."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from evtcefr.tables.questionnaires.scale_names import scale_name

_NUMBER = r"[Q#]?\d{1,3}(?:\s?(?:[-–]|to|through)\s?[Q#]?\d{1,3})?\s?(?:\(?[Rr]\b\)?|\*)?"
_NUMBERS = rf"(?>{_NUMBER}(?:\s?[,;+&]\s?(?:and )?| ?and )){{0,60}}{_NUMBER}(?![\w%]|\.\d)"
_NAME = r"(?P<name>[A-Z][A-Za-z /-]{2,50})"
_ITEMS = r"(?i:(?:(?:the )?(?:sum|mean|average) of )?(?:items?|questions?)(?: numbers?)?:? )"
_SCALES = (
    re.compile(rf"{_NAME}(?: \([^()]{{1,20}}\))?\s?[:=]\s?{_ITEMS}?(?P<numbers>{_NUMBERS})"),
    re.compile(rf"{_NAME}(?:\(|[-–—] ){_ITEMS}(?P<numbers>{_NUMBERS})"),
    re.compile(
        rf"{_ITEMS}(?P<numbers>{_NUMBERS}) ?(?:make up|form|measure|assess) (?:the )?"
        r"(?P<name>[A-Za-z -]{3,50}?)(?=[.,;]| and items|$)"
    ),
)
_REVERSED = re.compile(
    rf"(?i:reverse)[^.\d]{{0,40}}(?P<numbers>{_NUMBERS})|{_ITEMS}(?P<first>{_NUMBERS}) ?(?:are|is) reverse"
)


@dataclass
class Key:
    scales: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The scales that name an item, by its number."""
    reversed: set[str] = field(default_factory=set)


def key_in(texts: Iterable[str], numbers: set[str]) -> Key:
    """`numbers` are those of the items. A list that has every one of them is no subscale."""
    key = Key()
    for text in (each[:2000] for each in texts):
        for found in (each for pattern in _SCALES for each in pattern.finditer(text)):
            name = scale_name(
                re.sub(r"^The | (?:facet|sub-?scale|scale|factor|score)s?\b.*", "", found["name"])
            )
            listed = dict(_listed(found["numbers"]))
            # "Mild: 5-9" is a band of scores.
            says_items = bool(re.search(r"(?i)item|question|\bQ\d", found[0]))
            is_a_list = says_items or bool(re.search(r"[,;+&]|and", found["numbers"]))
            if name and is_a_list and listed.keys() != numbers:
                for number in listed:
                    key.scales[number].add(name)
                key.reversed.update(number for number, is_marked in listed.items() if is_marked)
        for found in _REVERSED.finditer(text):
            if re.search(r"(?i)item|question|,|and", found[0]):
                key.reversed.update(number for number, _ in _listed(found["numbers"] or found["first"]))
    return key


def _listed(numbers: str) -> Iterator[tuple[str, bool]]:
    """Each number, and whether it is marked as reversed."""
    for first, last, mark in re.findall(
        r"(\d+)(?:\s?(?:[-–]|to|through)\s?[Q#]?(\d+))?\s?(\(?[Rr]|\*)?", numbers
    ):
        yield from ((str(number), bool(mark)) for number in range(int(first), int(last or first) + 1))
