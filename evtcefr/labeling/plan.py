"""Which parts a folder is to hold, given those that it has. Nothing here reads or writes.

A part holds spans of rows, each of one version of one file. Rows that some part has labelled never go to the
model again. A part stays if it is still right as a whole. Else its labels are copied into new parts.
"""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from evtcefr.labeling.corpus import digest_of
from evtcefr.storage.manifests import Part, Span

PART_NAME = re.compile(r"part-(\d{6,})(?:\.(\d+))?-[0-9a-f]{16}\.parquet")
"""Its number puts it in input order, and has decimals if it came between two others."""
_DECIMALS = 12
_ONE = 10**_DECIMALS
_ROOMY_STEP = _ONE // 1000  # for parts that are renumbered, so that they need not be again soon


class Piece(NamedTuple):
    span: Span
    labelled_in: Part | None


class Copy(NamedTuple):
    part: Part
    labelled_in: Part | None
    """None for the empty part of a corpus without rows."""


@dataclass(frozen=True)
class Plan:
    parts: list[Part]
    """In input order."""
    to_label: list[Part]
    to_copy: list[Copy]


@dataclass
class _Draft:
    folder: str
    spans: list[Span]
    labelled_in: Part | None
    stays: bool = False
    number: int = 0


def pieces_of(rows: Mapping[str, int], parts: Sequence[Part]) -> list[Piece]:
    """Each row of these files once, in order. If a killed update left it in two parts, the first counts."""
    found: dict[str, list[Piece]] = defaultdict(list)
    for part in reversed(parts):
        for span in part.spans:
            found[span.file].append(Piece(span, part))
    return [piece for file, count in rows.items() for piece in _pieces_of_file(file, count, found[file])]


def _pieces_of_file(file: str, rows: int, found: Sequence[Piece]) -> Iterator[Piece]:
    """The last of `found` counts."""
    edges = sorted({0, rows, *(min(edge, rows) for span, _ in found for edge in (span.start, span.stop))})
    holders: list[Part | None] = [None] * (len(edges) - 1)
    for span, part in found:
        for index in range(bisect_left(edges, span.start), bisect_left(edges, min(span.stop, rows))):
            holders[index] = part
    for part, run in groupby(zip(holders, pairwise(edges), strict=True), key=lambda each: each[0]):
        ranges = [each for _, each in run]
        yield Piece(Span(file, ranges[0][0], ranges[-1][1]), part)


def make_plan(
    pieces: Iterable[Piece],
    folders: Mapping[str, str],
    cut: Callable[[list[Span]], list[list[Span]]],
    *,
    run: str,
    columns: str,
) -> Plan:
    """`folders` has the partition of each file, and `cut` divides rows that lack labels into units of work.

    A part's name holds a digest of all that decides its content, the `run` and the `columns` included.
    """
    drafts = []
    for (folder, old), alike in groupby(pieces, key=lambda each: (folders[each.span.file], each.labelled_in)):
        spans = [piece.span for piece in alike]
        if old is None:
            drafts += [_Draft(folder, unit, None) for unit in cut(spans)]
        else:
            stays = (posixpath.dirname(old.path), old.spans, old.columns) == (folder, spans, columns)
            drafts.append(_Draft(folder, spans, old, stays, _number_of(old)))
    drafts = drafts or [_Draft("", [], None)]
    for _, neighbours in groupby(sorted(drafts, key=lambda each: each.folder), key=lambda each: each.folder):
        _number(neighbours)

    plan = Plan([], [], [])
    for draft in drafts:
        if draft.stays and draft.labelled_in:
            plan.parts.append(draft.labelled_in)
            continue
        name = f"part-{_spelled(draft.number)}-{digest_of([run, columns, draft.spans])}.parquet"
        part = Part(posixpath.join(draft.folder, name), draft.spans, columns)
        plan.parts.append(part)
        if draft.spans and draft.labelled_in is None:
            plan.to_label.append(part)
        else:
            plan.to_copy.append(Copy(part, draft.labelled_in))
    return plan


def _number(drafts: Iterable[_Draft]) -> None:
    """New parts go evenly between those that stay. One that leaves no room before it gets a new number."""
    last = -1
    least_step = 1
    waiting: list[_Draft] = []
    for draft in drafts:
        if draft.stays and draft.number - last < least_step * (len(waiting) + 1):
            draft.stays = False
            least_step = _ROOMY_STEP
        if not draft.stays:
            waiting.append(draft)
            continue
        step = (draft.number - last) // (len(waiting) + 1)
        for place, each in enumerate(waiting, 1):
            each.number = last + place * step
        last = draft.number
        least_step = 1
        waiting = []
    for place, each in enumerate(waiting, 1):
        each.number = (max(last, 0) // _ONE + place) * _ONE


def _number_of(part: Part) -> int:
    found = PART_NAME.fullmatch(posixpath.basename(part.path))
    assert found
    return int(found[1] + (found[2] or "").ljust(_DECIMALS, "0"))


def _spelled(number: int) -> str:
    whole, decimals = divmod(number, _ONE)
    return f"{whole:06d}.{decimals:0{_DECIMALS}d}".rstrip("0").rstrip(".")
