"""The tokenised rows. The driver writes them once, and every rank maps the same file."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.encoders.batch import lengths_of
from evtcefr.encoders.tokens import Tokenizer
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.storage.locations import Location
from evtcefr.training.data.examples import Examples
from evtcefr.training.data.splits import TRAIN, VALIDATION

_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class TokenRows:
    ids: pa.LargeListArray
    labels: NDArray[np.int64]
    measures: NDArray[np.float32] | None = None
    probabilities: NDArray[np.float32] | None = None
    """(rows, outputs) what to learn in place of the labels: a teacher's scores, or soft labels."""
    levels: NDArray[np.float32] | None = None
    """The ratings to learn in place of the labels, if some lie between two."""

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return lengths_of(self.ids)


def write_tokens(file: Location, examples: Examples, tokenizer: Tokenizer) -> int:
    """Write the training and validation splits, and return how many of their texts were cut at the limit."""
    schema = pa.schema(
        {
            "ids": pa.large_list(pa.int32()),
            "label": pa.int64(),
            "measure": pa.float32(),
            "level": pa.float32(),
            "soft_labels": pa.large_list(pa.float32()),
        }
    )
    cut = 0
    with file.replacing() as stream, pa.ipc.new_file(stream, schema) as writer:
        for split in (TRAIN, VALIDATION):
            texts, labels = zip(*examples.texts_and_labels(split), strict=True)
            starts = range(0, len(texts), _ROWS_AT_ONCE)
            windows = [tokenizer(texts[start : start + _ROWS_AT_ONCE]) for start in starts]
            cut += sum(int(each.overlong.sum()) for each in windows)
            ids = pa.concat_arrays([each.ids for each in windows])
            found = [each.measures for each in windows if each.measures is not None]
            measures = np.concatenate(found) if found else pa.nulls(len(ids), pa.float32())
            levels = np.array(examples.levels(split), np.float32)
            soft_labels = examples.soft_labels(split)
            shares = [None] * len(ids) if soft_labels is None else list(soft_labels)
            columns = [ids, np.array(labels), measures, levels, shares]
            writer.write_batch(pa.record_batch(columns, schema=schema))
    return cut


def read_tokens(file: Location) -> tuple[TokenRows, TokenRows]:
    """The training and the validation split."""
    try:
        reader = pa.ipc.open_file(pa.memory_map(file.path) if file.is_local else file.read_bytes())
    except (pa.ArrowInvalid, FileNotFoundError) as error:
        raise UserError(
            f"{file} is damaged or missing. Start the run again with {option('overwrite', True)}."
        ) from error
    return _rows_of(reader.get_batch(TRAIN)), _rows_of(reader.get_batch(VALIDATION))


def _rows_of(batch: pa.RecordBatch) -> TokenRows:
    has_measures = "measure" in batch.schema.names and not batch["measure"].null_count
    levels = batch["level"].to_numpy() if "level" in batch.schema.names else np.zeros(0, np.float32)
    probabilities = None
    if "soft_labels" in batch.schema.names and not batch["soft_labels"].null_count:
        probabilities = batch["soft_labels"].flatten().to_numpy().reshape(len(batch), -1)
    return TokenRows(
        batch["ids"],
        batch["label"].to_numpy(),
        batch["measure"].to_numpy() if has_measures else None,
        probabilities=probabilities,
        levels=levels if (levels % 1 > 0).any() else None,
    )
