"""An Arrow batch in, the same batch with the prediction columns out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.inference.prediction import Decisions, Scorer, check_long, named_marks, range_of
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.tables.columns import fold, listed
from evtcefr.tasks.task import Long, Task
from evtcefr.texts.columns import TextColumns

TRAIT = "trait_"
"""What stands between the prefix and a trait's name."""


@dataclass(frozen=True)
class LabelSettings:
    """None leaves a setting to the model."""

    text_column: str = ""
    stem_column: str | None = None
    threshold: float | None = None
    long: Long | None = None
    prefix: str | None = None

    def __post_init__(self) -> None:
        check_long(self.long)
        if self.prefix is not None and not re.fullmatch(r"[^\W_][\w.-]*", self.prefix):
            raise UserError(
                f'{option("prefix")} "{self.prefix}" would make awkward column names. Begin with a letter '
                "or digit, and use no spaces."
            )

    @property
    def columns(self) -> TextColumns:
        return TextColumns(self.text_column, self.stem_column)


def added_fields(
    task: Task, prefix: str | None = None, *, calibrated: bool = False, traits: Iterable[str] = ()
) -> list[pa.Field]:
    """The columns that labeling adds, in order."""
    types = {
        "label": pa.string(),
        "confidence": pa.float32(),
        **dict.fromkeys(task.probability_columns, pa.float32()),
        **({"score": pa.float32()} if task.ordinal else {}),
        "flags": pa.string(),
        **({"range" if task.ordinal else "set": pa.string()} if calibrated else {}),
        **{TRAIT + name: pa.float32() for name in traits},
    }
    return [pa.field(f"{(prefix or task.name).rstrip('_')}_{name}", kind) for name, kind in types.items()]


def fields_of(info: ModelInfo, prefix: str | None = None) -> list[pa.Field]:
    """The columns that this model adds."""
    return added_fields(info.task, prefix, calibrated=info.calibration is not None, traits=info.trait_names)


def traits_among(names: Iterable[str], prefix: str) -> list[str]:
    """The traits for which a labelled table has columns, whichever model made them."""
    start = f"{prefix.rstrip('_')}_{TRAIT}".casefold()
    return [name.casefold().removeprefix(start) for name in names if name.casefold().startswith(start)]


def free_prefix(task: Task, taken: Iterable[str], wanted: str | None = None) -> str:
    """A prefix whose columns are not `taken`: the input may hold an earlier model's labels."""
    prefix = wanted or task.name
    folded = set(map(fold, taken))
    while any(fold(field.name) in folded for field in added_fields(task, prefix, calibrated=True)):
        prefix += "_new"
    return prefix


def check_free(taken: Iterable[str], added: Iterable[pa.Field], prefix: str, source: str) -> None:
    """Refuse an input with columns of the names to be `added`. DuckDB and Excel ignore letter case."""
    names = {field.name.casefold() for field in added}
    if clashing := [name for name in taken if name.casefold() in names]:
        raise UserError(
            f"{source} already has the output's columns: {listed(clashing)}. Give the new ones other names, "
            f"as with {option('prefix', prefix + '2')}."
        )


def label_batch(predictor: Scorer, table: pa.Table, settings: LabelSettings) -> pa.Table:
    info = predictor.info
    scores = predictor.score(settings.columns.for_a_predictor(table, info.task), long=settings.long)
    return with_labels(table, scores.decide(info, settings.threshold), info, settings.prefix)


def with_labels(table: pa.Table, decided: Decisions, info: ModelInfo, prefix: str | None) -> pa.Table:
    task = info.task
    unclassified = ~decided.classified
    levels = [decided.expected_levels()] if task.ordinal else []
    numbers = [decided.confidences, *decided.probabilities.T, *levels]
    columns = [
        pa.array(task.labels).take(pa.array(decided.labels, mask=unclassified)),
        *(pa.array(values, pa.float32(), mask=unclassified) for values in numbers),
        decided.flags,
    ]
    if decided.sets is not None:
        sets = named_marks(task.labels, decided.sets, range_of if task.ordinal else ";".join)
        columns.append(pc.if_else(unclassified, None, sets))
    columns += [pa.array(values, pa.float32(), mask=unclassified) for values in decided.traits.T]
    for field, column in zip(fields_of(info, prefix), columns, strict=True):
        table = table.append_column(field, column)
    return table


def stored_numbers(column: pa.ChunkedArray, *, least: float = 0, most: float = 1) -> NDArray[np.float64]:
    """An added column of numbers, read back in 32 bits as it was made. NaN if not within these limits."""
    if not pa.types.is_floating(column.type):
        text = pc.replace_substring(pc.utf8_trim_whitespace(column.cast(pa.string())), ",", ".")
        column = pc.if_else(pc.match_substring_regex(text, r"^-?\d*\.?\d+([eE][-+]?\d+)?$"), text, None)
    values = column.cast(pa.float32()).to_numpy().astype(np.float64)
    return np.where((values >= least) & (values <= most), values, np.nan)
