"""Who wrote each text. A learner is known by an id, or else by a name within a group, and shown by name."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.metrics.confusion import Integers
from evtcefr.metrics.groups import encode
from evtcefr.notes import note
from evtcefr.tables.columns import usual_column
from evtcefr.texts import roles

NOBODY = -1
# As programs write them. In other letter cases they are names: Na, Nan and Nat.
_NO_VALUE = frozenset({"NA", "N/A", "n/a", "#N/A", "nan", "NaN", "NaT", "null", "NULL"})
_OF_NAMES = (*roles.USUAL_NAMES, *roles.USUAL_FIRST_NAMES, *roles.USUAL_LEARNERS)
Cells = Callable[[str], pa.ChunkedArray]
"""From a column's name to its cells."""


@dataclass(frozen=True)
class Learners:
    of_row: Integers
    """Each row's learner, counted from 0, or `NOBODY`."""
    names: list[str]
    """What each is called. Namesakes have their id or group in brackets."""
    ids: list[str] | None
    """Each one's id, if there are both ids and names."""
    columns: list[str]
    """Those that the names come from."""


def find_learners(
    names: Sequence[str],
    cells: Cells,
    *,
    named: str | None,
    named_by: str,
    times: Integers | None = None,
    groups: Sequence[str] = (),
    files: pa.Array | None = None,
) -> Learners | None:
    """None if no column says who. `named` is the column that the option `named_by` gave, if it did.

    Namesakes are told apart by the usual columns of groups, by those of `groups`, and by the `files` that the
    rows come from. `times` tell a learner who changed groups from a namesake.
    """
    name_columns = _name_columns(names, named)
    shown = _shown_names(name_columns, cells)
    id_column = None
    if named is None or usual_column([named], _OF_NAMES):
        id_column = _id_column([each for each in names if each not in name_columns], cells)
    if id_column is None and named is None and shown and (bare := usual_column(names, ["id"])):
        id_column = bare if _is_of_learners(_filled(cells(bare)), shown, bare, named_by) else None
    if shown is None:
        if id_column is None:
            return None
        shown, name_columns, id_column = _filled(cells(id_column)), [id_column], None

    def values_in(usual: Sequence[str], further: Sequence[str] = ()) -> dict[str, list[str]]:
        found = filter(None, (usual_column(names, [each]) for each in usual))
        return {name: _filled(cells(name)) for name in (*found, *further)}

    if id_column is not None:
        note(f'Learners are told apart by "{id_column}".')
        ids = _with_ids_filled_in(_filled(cells(id_column)), shown)
        classes = _groups_of_namesakes(ids, values_in(roles.USUAL_CLASSES), times)
        return _learners(_distinct_ids(ids, shown, classes), shown, name_columns, are_ids=True)
    if usual_column(name_columns, (*roles.USUAL_IDS, "file")):  # each class may number its students from 1
        apart_by = values_in(roles.USUAL_CLASSES)
    else:
        apart_by = values_in(roles.USUAL_GROUPS, groups) | ({} if files is None else {"file": _filled(files)})
    return _learners(_groups_of_namesakes(shown, apart_by, times), shown, name_columns, are_ids=False)


def _id_column(names: Sequence[str], cells: Cells) -> str | None:
    """Of the usual ones, that with the most different values. An export's may be empty or all alike."""
    found = filter(None, (usual_column(names, [each]) for each in (*roles.USUAL_IDS, *roles.USUAL_LEARNERS)))
    values = {name: len(set(_filled(cells(name))) - {""}) for name in found}
    return max((name for name in values if values[name]), key=values.__getitem__, default=None)


def _distinct_ids(ids: list[str], names: list[str], classes: list[str]) -> list[str]:
    """An id that is in two `classes` gets its class. One such as "-", whose names share no word, is none."""
    ids = [f"{each}, {group}" if group else each for each, group in zip(ids, classes, strict=True)]
    shared_words: dict[str, set[str]] = {}
    for each, name in zip(ids, names, strict=True):
        if each and (words := set(re.findall(r"\w+", name.casefold()))):
            shared_words[each] = shared_words.get(each, words) & words
    return [each if shared_words.get(each, True) else "" for each in ids]


def _name_columns(names: Sequence[str], named: str | None) -> list[str]:
    if named is not None:
        return [named]
    first = usual_column(names, (*roles.USUAL_FIRST_NAMES, "name"))
    surname = usual_column(names, roles.USUAL_SURNAMES)
    if first and surname:
        return [first, surname]
    found = usual_column(names, (*roles.USUAL_NAMES, *roles.USUAL_LEARNERS)) or first or surname
    return [found] if found else []


def _shown_names(columns: list[str], cells: Cells) -> list[str] | None:
    if columns == ["file"]:
        return [posixpath.splitext(name)[0] for name in _filled(cells("file"))]
    parts = [_filled(cells(column)) for column in columns]
    return [" ".join(filter(None, each)) for each in zip(*parts, strict=True)] if parts else None


def _filled(column: pa.ChunkedArray | pa.Array) -> list[str]:
    """Each cell in the first spelling that it has, apart from letter case and spacing; "" for no value."""
    codes, spellings = encode(column)
    known = ["" if each in _NO_VALUE else each for each in spellings]
    return [known[code] for code in codes]


def _is_of_learners(ids: list[str], names: list[str], column: str, named_by: str) -> bool:
    """A column that is just called id may number the learners, or their texts."""
    pairs = {(each, name) for each, name in zip(ids, names, strict=True) if each and name}
    if len({each for each, _ in pairs}) < len(pairs):
        return False
    if len(pairs) < sum(bool(each and name) for each, name in zip(ids, names, strict=True)):
        return True
    ids_of_name = Counter(name for _, name in pairs)
    shared = sum(count > 1 for count in ids_of_name.values())
    if 0 < shared <= len(ids_of_name) / 2:
        raise UserError(
            f'Some names occur with several values of "{column}". If those are different learners, rename '
            "that column to student_id. If they are one learner's texts, name the column of names with "
            f"{option(named_by)}."
        )
    return False


def _with_ids_filled_in(ids: list[str], names: list[str]) -> list[str]:
    """An id need be written only once for a name that no one else has."""
    ids_of_name = defaultdict(set)
    for each, name in zip(ids, names, strict=True):
        if each and name:
            ids_of_name[name].add(each)
    only = {name: next(iter(own)) for name, own in ids_of_name.items() if len(own) == 1}
    return [each or only.get(name, "") for each, name in zip(ids, names, strict=True)]


def _groups_of_namesakes(
    names: list[str], groups: Mapping[str, list[str]], times: Integers | None
) -> list[str]:
    """For each row, its groups if its name is in two of them at once, and else "".

    A name that is in one group and later in another is one learner, who has moved.
    """
    rows_of = defaultdict(list)
    for row, name in enumerate(names):
        rows_of[name].append(row)
    rows_of.pop("", None)
    marks = [list[str]() for _ in names]
    for column, values in groups.items():
        for name, rows in rows_of.items():
            spans = defaultdict(list)
            for row in (row for row in rows if values[row]):
                spans[values[row]].append(0 if times is None else times[row])
            ends = sorted((min(each), max(each)) for each in spans.values())
            if all(earlier[1] < later[0] for earlier, later in pairwise(ends)):
                continue
            if not all(values[row] for row in rows):
                raise UserError(
                    f'"{name[:40]}" is in several groups of "{column}", and has a text in none. Fill that '
                    "in, or add a column student_id."
                )
            for row in rows:
                marks[row].append(values[row])
    return [", ".join(each) for each in marks]


def _learners(marks: list[str], shown: list[str], columns: list[str], *, are_ids: bool) -> Learners:
    """`marks` are the rows' ids, which alone say who is who, or else what tells namesakes apart."""
    keys = [(mark, "") if are_ids and mark else (name, mark) for mark, name in zip(marks, shown, strict=True)]
    distinct = sorted(set(keys) - {("", "")}, key=lambda key: (key[0].casefold(), key))
    number = {key: index for index, key in enumerate(distinct)}
    of_row = np.array([number.get(key, NOBODY) for key in keys], dtype=np.int64)
    names = [""] * len(distinct)
    own_marks = [""] * len(distinct)
    for learner, mark, name in zip(of_row, marks, shown, strict=True):
        if learner != NOBODY:
            names[learner] = names[learner] or name
            own_marks[learner] = mark
    uses = Counter(names)
    called = [
        f"{name} ({mark})" if name and mark and uses[name] > 1 else name or mark
        for name, mark in zip(names, own_marks, strict=True)
    ]
    return Learners(of_row, called, own_marks if are_ids else None, columns)
