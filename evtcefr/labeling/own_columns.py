"""The user's own columns, such as ids, which every table of rows keeps."""

from collections.abc import Collection

import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.inference.columns import added_fields, traits_among
from evtcefr.tables.columns import fold
from evtcefr.tables.rows import Rows
from evtcefr.tasks import TASKS
from evtcefr.tasks.task import Task


def own_columns(
    rows: Rows,
    taken: Collection[str],
    *,
    apart_from: Collection[str | None],
    at: NDArray | None = None,
    of: Task | None = None,
) -> dict[str, pa.ChunkedArray]:
    """All but a model's columns, of all rows or those `at` some places. A `taken` name gets "input_".

    `of` is the task of the rows' labels, which may be a user's codebook.
    """
    prefixes = {
        name.removesuffix("_confidence") for name in rows.schema.names if name.endswith("_confidence")
    }
    added = {
        field.name
        for task in filter(None, [of, *TASKS.values()])
        for prefix in {task.name, *prefixes}
        for field in added_fields(
            task, prefix, calibrated=True, traits=traits_among(rows.schema.names, prefix)
        )
    }
    plain = [field.name for field in rows.schema if not pa.types.is_nested(field.type)]
    names, folded = (
        [name for name in plain if name not in added and name not in apart_from],
        set(map(fold, taken)),
    )
    table = rows.select(names) if at is None else rows.take(at, names)
    return {f"input_{name}" if fold(name) in folded else name: table[name] for name in names}
