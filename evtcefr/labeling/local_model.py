"""A model that runs in the command's own process. It is loaded when it is first needed, and only once."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa

from evtcefr.inference.columns import LabelSettings
from evtcefr.inference.int8_check import Int8Check
from evtcefr.inference.precision import check_precision
from evtcefr.inference.stream import label_tables
from evtcefr.model_store.model_info import ModelInfo

if TYPE_CHECKING:
    from evtcefr.inference.predictor import Predictor

# Enough for the Predictor to sort into even batches, and little enough for a progress bar to move.
_STEP_BYTES = {"cpu": 128 << 10, "cuda": 2 << 20}


class LocalModel:
    def __init__(self, info: ModelInfo, precision: str = "auto") -> None:
        check_precision(precision)
        self.info = info
        self.precision = precision

    @cached_property
    def predictor(self) -> "Predictor":
        from evtcefr.inference.predictor import Predictor

        return Predictor(self.info, precision=self.precision)

    @property
    def step_bytes(self) -> int:
        """About how much text each table that is given to `label` should hold."""
        return _STEP_BYTES[self.predictor.device.type]

    def label(self, tables: Iterable[pa.Table], settings: LabelSettings) -> Iterator[pa.Table]:
        return label_tables(self.predictor, tables, settings)

    def as_it_ran(self) -> tuple[str, Int8Check]:
        """The precision that "auto" came to, and what the check of int8 has found so far."""
        return self.predictor.precision, self.predictor.int8_check
