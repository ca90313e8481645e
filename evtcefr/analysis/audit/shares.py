"""The corrected shares of a corpus, and of each group in it."""

import re
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.metrics.bootstrap import Estimate
from evtcefr.metrics.confusion import Integers
from evtcefr.metrics.groups import encode
from evtcefr.metrics.ppi import corrected_share, is_beyond_chance, sample_share, share_difference
from evtcefr.notes import warn
from evtcefr.reports.wording import count
from evtcefr.tasks.task import Task

FEWEST_IN_A_GROUP, MOST_GROUPS = 10, 60
_SHARES = pa.schema(
    dict.fromkeys(["label"], pa.string())
    | dict.fromkeys(["share", "low", "high"], pa.float64())
    | {"raw_count": pa.int64(), "raw_share": pa.float64(), "sample_count": pa.int64()}
    | dict.fromkeys(["sample_share", "sample_low", "sample_high"], pa.float64())
)


@dataclass(frozen=True)
class Audited:
    """A model's labels for some rows, and a coder's for a random sample of them."""

    predicted: Integers
    members: Integers
    """The rows that were coded."""
    codes: Integers
    skipped: Integers
    """The rows that were drawn, and passed over."""

    def within(self, rows: NDArray[np.bool_]) -> Self:
        """A random sample of all rows is one of any group's too."""
        places, is_kept = np.cumsum(rows) - 1, rows[self.members]
        skipped = self.skipped[rows[self.skipped]]
        return type(self)(
            self.predicted[rows], places[self.members[is_kept]], self.codes[is_kept], places[skipped]
        )


@dataclass(frozen=True)
class Groups:
    column: str
    numbers: Integers
    """Each row's index into `names`."""
    names: list[str]

    @classmethod
    def of(cls, column: str, cells: pa.ChunkedArray) -> Self:
        """In the order that a reader expects: grade 9 before grade 10, and empty cells last."""
        numbers, names = encode(cells)
        if not 2 <= len(names) <= MOST_GROUPS:
            raise UserError(
                f'Column "{column}" has {count(len(names), "value")}, and {option("by")} compares 2 to '
                f"{MOST_GROUPS} groups. Name another, or add one with wider groups, such as decades."
            )
        order = sorted(range(len(names)), key=lambda index: _in_reading_order(names[index]))
        return cls(column, np.argsort(order)[numbers], [names[index] or "(empty)" for index in order])


def share_table(task: Task, audited: Audited, *, is_finite: bool) -> pa.Table:
    """A row for each label. With too few codes, it has the counts alone."""
    table = []
    for index, label in enumerate(task.labels):
        counted = int((audited.predicted == index).sum())
        row = {
            "label": label,
            "raw_count": counted,
            "raw_share": counted / len(audited.predicted) if len(audited.predicted) else None,
            "sample_count": int((audited.codes == index).sum()),
        }
        if len(audited.members) >= FEWEST_IN_A_GROUP:
            row |= _estimates(audited, index, is_finite)
        table.append(row)
    return pa.Table.from_pylist(table, _SHARES)


def group_table(task: Task, audited: Audited, groups: Groups, *, is_finite: bool) -> pa.Table:
    """The `share_table` of each group. A model may err differently in each, so they share no codes."""
    tables, too_few = [], 0
    for number, name in enumerate(groups.names):
        own = audited.within(groups.numbers == number)
        too_few += len(own.members) < FEWEST_IN_A_GROUP
        table = share_table(task, own, is_finite=is_finite)
        facts = {"group": name, "rows": len(own.predicted), "coded": len(own.members)}
        for place, (column, value) in enumerate(facts.items()):
            table = table.add_column(place, column, pa.repeat(value, len(table)))
        tables.append(table)
    fact = (
        f'{too_few} of the {len(groups.names)} groups in "{groups.column}" have fewer than '
        f"{FEWEST_IN_A_GROUP} coded rows"
    )
    remedy = f"Draw a larger sample with the same {option('seed')} and code its further rows, or join groups."
    if too_few == len(groups.names):
        raise UserError(f"{fact}, so no share can be corrected. {remedy}")
    if too_few:
        warn(f"{fact}, and get no corrected share. {remedy}")
    return pa.concat_tables(tables)


def difference_table(task: Task, by_group: pa.Table) -> pa.Table:
    """For each label and each pair of groups that have a corrected share, the second's less the first's."""
    rows = [row for row in by_group.to_pylist() if row["share"] is not None]
    shares = {(row["group"], row["label"]): Estimate(row["share"], row["low"], row["high"]) for row in rows}
    pairs = list(combinations(dict.fromkeys(row["group"] for row in rows), 2))
    table = []
    for label in task.labels:
        for first, second in pairs:
            found = share_difference(shares[first, label], shares[second, label])
            table.append(
                {"label": label, "first": first, "second": second}
                | {"difference": found.value, "low": found.low, "high": found.high}
                | {"beyond_chance": is_beyond_chance(found, len(pairs) * len(task.labels))}
            )
    return pa.Table.from_pylist(table)


def _estimates(audited: Audited, index: int, is_finite: bool) -> dict[str, float | None]:
    """An interval runs from the least that it could be, if no skipped row has the label, to the most."""
    by_model, has_label, skipped = audited.predicted == index, audited.codes == index, audited.skipped

    def shares(rows: Integers, by_coder: NDArray[np.bool_]) -> tuple[Estimate, Estimate]:
        corrected = corrected_share(by_coder, by_model[rows], np.delete(by_model, rows), is_finite=is_finite)
        return corrected, sample_share(by_coder)

    reached = np.concatenate([audited.members, skipped])
    corrected, alone = shares(audited.members, has_label)
    least, least_alone = shares(reached, np.append(has_label, np.zeros(len(skipped), bool)))
    most, most_alone = shares(reached, np.append(has_label, np.ones(len(skipped), bool)))
    return {
        "share": corrected.value,
        "low": least.low,
        "high": most.high,
        "sample_share": alone.value,
        "sample_low": least_alone.low,
        "sample_high": most_alone.high,
    }


def _in_reading_order(name: str) -> tuple[bool, list[str | int]]:
    parts = re.split(r"([0-9]{1,18})", name.casefold())
    return not name, [int(part) if place % 2 else part for place, part in enumerate(parts)]
