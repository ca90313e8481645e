"""An Arrow batch in, the same batch with the prediction columns out."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from evtcefr.errors import UserError
from evtcefr.inference.prediction import check_long
from evtcefr.tasks.task import Long, Task

if TYPE_CHECKING:
    from evtcefr.inference.predictor import Predictor


@dataclass(frozen=True)
class LabelSettings:
    """None leaves a setting to the model."""

    text_column: str
    stem_column: str | None = None
    threshold: float | None = None
    long: Long | None = None
    prefix: str | None = None

    def __post_init__(self) -> None:
        check_long(self.long)
        if self.prefix is not None and not re.fullmatch(r"[^\W_][\w.-]*", self.prefix):
            raise UserError(
                f'--prefix "{self.prefix}" would make awkward column names. Begin with a letter or digit, '
                "and use no spaces."
            )


def added_fields(task: Task, prefix: str | None = None) -> list[pa.Field]:
    """The columns that labeling adds, in order."""
    types = {
        "label": pa.string(),
        "confidence": pa.float32(),
        **{f"p_{output.lower()}": pa.float32() for output in task.outputs},
        **({"score": pa.float32()} if task.ordinal else {}),
        "flags": pa.string(),
    }
    return [pa.field(f"{(prefix or task.name).rstrip('_')}_{name}", kind) for name, kind in types.items()]


def texts_of(
    table: pa.Table, text_column: str, stem_column: str | None = None, wording: Callable[[str], str] = str
) -> list[str | None]:
    """Each row's text, after its stem if it has one. A stem alone is no item.

    With a task's `wording`, this is what its model reads; without, what a person should see.
    """

    def cells(column: str) -> list[str | None]:
        return [cell and wording(cell) for cell in pc.cast(table[column], pa.large_string()).to_pylist()]

    texts = cells(text_column)
    if stem_column is None:
        return texts
    stems = cells(stem_column)
    return [
        f"{stem.strip()} {text}" if stem and stem.strip() and text and text.strip() else text
        for stem, text in zip(stems, texts, strict=True)
    ]


def label_batch(predictor: "Predictor", table: pa.Table, settings: LabelSettings) -> pa.Table:
    task = predictor.info.task
    texts = texts_of(table, settings.text_column, settings.stem_column, task.wording)
    scores = predictor.score(texts, long=settings.long)
    threshold = predictor.info.threshold if settings.threshold is None else settings.threshold
    labels, confidences = task.decide(scores.probabilities, threshold)
    numbers = [confidences, *scores.probabilities.T, *([scores.expected_levels()] if task.ordinal else [])]
    unclassified = ~scores.classified
    columns = [
        pa.array(task.labels).take(pa.array(labels, mask=unclassified)),
        *(pa.array(values, pa.float32(), mask=unclassified) for values in numbers),
        pa.array([";".join(flags) for flags in scores.flags], pa.string()),
    ]
    for field, column in zip(added_fields(task, settings.prefix), columns, strict=True):
        table = table.append_column(field, column)
    return table
