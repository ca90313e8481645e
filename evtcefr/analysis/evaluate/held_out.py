"""The evaluation with which training ends."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.analysis.evaluate.comparison import Comparison
from evtcefr.analysis.evaluate.origin import Origin
from evtcefr.analysis.evaluate.outputs import assess, holding
from evtcefr.analysis.evaluate.result import Assessment
from evtcefr.inference.columns import added_fields, free_prefix
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.model_store.seen import Seen
from evtcefr.reading import Reading
from evtcefr.storage.locations import Location
from evtcefr.texts.texts import Texts


def assess_held_out(
    table: pa.Table,
    *,
    info: ModelInfo,
    probabilities: NDArray[np.floating],
    text_column: str,
    label_column: str,
    group_column: str | None,
    split_name: str,
    seen: Seen | None,
    out: Location,
    users_label_column: str | None = None,
) -> Assessment:
    """`evaluate` for rows whose `probabilities` (n, outputs) are at hand, so that no model is run.

    `split_name` is "test", "validation" or "out-of-fold", and `seen` what the fits behind the probabilities
    had seen. A row of NaN is an unclassified text.
    """
    task = info.task
    fields = added_fields(task, free_prefix(task, table.column_names))

    probabilities = probabilities.astype(np.float32)
    labels, confidences = task.decide(probabilities, info.threshold)
    unclassified = np.isnan(confidences)
    columns = [np.array(task.labels)[labels], confidences, *probabilities.T]
    for field, column in zip(fields, columns, strict=False):
        table = table.append_column(field, pa.array(column, field.type, mask=unclassified))

    reading = Reading(
        text_column=text_column, no_stem=True, group_column=group_column, no_groups=not group_column
    )
    texts = Texts.of_table(table, f"the run's {split_name} split", reading, task)
    comparison = Comparison(
        texts,
        label_column=label_column,
        predicted_column=fields[0].name,
        users_label_column=users_label_column,
        split=split_name,
    )
    origin = Origin(info.summary(), {"threshold": info.threshold}, seen)
    with holding(out, (), overwrite=True) as output:  # the run is training's own
        return assess(texts.rows, comparison, origin, out, output)
