"""The served model's replies, which the page sends back with its files, in the place of the model."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.inference.columns import LabelSettings, fields_of
from evtcefr.inference.int8_check import Int8Check
from evtcefr.labeling.local_model import LocalModel
from evtcefr.model_store.model_info import ModelInfo


class PostedModel(LocalModel):
    """It labels the texts that the page has had labelled. Only an explanation or a part needs the weights."""

    def __init__(self, info: ModelInfo, texts: Sequence[str | None], reply_file: Path) -> None:
        super().__init__(info)
        self._row_of = {text: row for row, text in enumerate(texts)}
        fields = fields_of(info)
        try:
            reply = json.loads(reply_file.read_bytes())
            if reply["model"]["fingerprint"] != info.fingerprint:
                raise UserError(
                    "The server's model has changed since these results were made. Label the texts again."
                )
            rows = [self._cells(result) for result, _ in zip(reply["results"], texts, strict=True)]
            columns = zip(fields, zip(*rows, strict=True), strict=True)
            self._columns = [pa.array(cells, field.type) for field, cells in columns]
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            raise UserError(
                "The field results must be a file with the model's reply: one result for each row."
            ) from None

    def _cells(self, result: dict[str, Any]) -> list[Any]:
        task = self.info.task
        cells = [result["label"], result["confidence"], *map(result["probabilities"].get, task.outputs)]
        if task.ordinal:
            cells.append(result.get("score"))
        cells.append(";".join(result["flags"]))
        if self.info.calibration is not None:
            cells.append(result.get("range") or ";".join(result.get("set") or ()) or None)
        return [*cells, *map((result.get("traits") or {}).get, self.info.trait_names)]

    @property
    def step_bytes(self) -> int:
        return 1 << 20

    def label(self, tables: Iterable[pa.Table], settings: LabelSettings) -> Iterator[pa.Table]:
        fields = fields_of(self.info, settings.prefix)
        for table in tables:
            texts = settings.columns.texts_in(table, self.info.task.wording)
            rows = pa.array([self._row_of[text] for text in texts], pa.int64())
            for field, column in zip(fields, self._columns, strict=True):
                table = table.append_column(field, column.take(rows))
            yield table

    def as_it_ran(self) -> tuple[str, Int8Check]:
        return self.precision, Int8Check()
