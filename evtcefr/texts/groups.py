"""What rows cluster by. Texts of one learner, prompt or instrument are alike, and so are a model's errors."""

import pyarrow as pa
import pyarrow.compute as pc

from evtcefr.front_end import option
from evtcefr.notes import note, warn
from evtcefr.tables.columns import usual_column
from evtcefr.tables.rows import Rows
from evtcefr.texts import roles

FEWEST_GROUPS = 5
"""With fewer, none can be spared for a test, and resampling them gives no 95% interval."""
# With more groups a row than this, a later column that groups more takes over.
_HARDLY_GROUPED = 0.9
PEOPLE = (
    *roles.USUAL_IDS,
    *roles.USUAL_LEARNERS,
    *roles.USUAL_NAMES,
    *roles.USUAL_SURNAMES,
    *roles.USUAL_FIRST_NAMES,
)
_USUAL = {"text": (*PEOPLE, *roles.USUAL_PROMPTS), "item": roles.USUAL_INSTRUMENTS}


def obvious_group_column(rows: Rows, unit: str, apart_from: list[str]) -> str | None:
    """The first column of a usual name whose values repeat, and are enough."""
    names = [
        field.name
        for field in rows.schema
        if field.name not in apart_from and not pa.types.is_nested(field.type)
    ]
    found = None
    for name in filter(None, (usual_column(names, [each]) for each in _USUAL.get(unit, ()))):
        cells = pc.utf8_lower(pc.utf8_trim_whitespace(rows.select([name])[name].cast(pa.large_string())))
        filled = cells.filter(pc.not_equal(cells, ""))
        groups = pc.count_distinct(filled).as_py()
        if groups == len(filled):
            continue
        # Figures may be meant for a few prompts or instruments, but hardly for a few people.
        if groups < (2 if usual_column([name], PEOPLE) else FEWEST_GROUPS):
            values = "one value" if groups == 1 else f"only {groups} values"
            warn(
                f'Column "{name}" has {values}, too few to hold any out or to resample. The figures hold for '
                f"{unit}s like these, and say nothing of a new {name}."
            )
        elif groups <= _HARDLY_GROUPED * len(filled):
            found = name
            break
        else:
            found = found or name
    if found is not None:
        note(f'Rows of the same "{found}" are kept together. {option("no_groups", True)} treats each alone.')
    return found
