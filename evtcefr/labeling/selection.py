"""Which columns and rows of a corpus reach the output."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.tables.columns import fold, listed, named_column
from evtcefr.tables.inputs import InputFile

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view(), pa.null())


@dataclass(frozen=True)
class Condition:
    """A column must hold one of the `values`."""

    column: str
    values: pa.Array

    @classmethod
    def of(cls, field: pa.Field, spelled: Sequence[str]) -> Self:
        """An empty value stands for an empty cell."""
        kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        values: list[str | None] = [each or None for each in spelled]
        if kind in _TEXT_TYPES:
            return cls(field.name, pa.array([*spelled, *values], pa.large_string()).unique())
        try:
            return cls(field.name, pa.array(values, pa.string()).cast(kind))
        except pa.ArrowException as error:
            raise UserError(
                f'Column "{field.name}" holds {kind}, so {option("where")} cannot look for '
                f"{listed(spelled)} in it."
            ) from error

    def is_met(self, cells: pa.Array) -> pa.Array:
        return pc.is_in(cells.cast(self.values.type), self.values)

    def rows_of(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        is_met = self.is_met(batch[self.column])
        try:
            return batch.filter(is_met)
        except pa.ArrowNotImplementedError:  # Arrow cannot filter views, in which Polars keeps text
            rows = pc.indices_nonzero(is_met).to_pylist()
            return pa.concat_batches([batch.slice(0, 0), *(batch.slice(row, 1) for row in rows)])


@dataclass(frozen=True)
class Selection:
    """None takes all."""

    keep_columns: list[str] | None = None
    where: dict[str, list[str]] | None = None

    @classmethod
    def of(cls, keep_columns: Sequence[str], where: Mapping[str, Any] | Sequence[str]) -> Self:
        """From the arguments of `label`."""
        pairs = where.items() if isinstance(where, Mapping) else map(_parsed, _as_list(where or ()))
        spellings: dict[str, str] = {}
        wanted: dict[str, list[str]] = {}
        for column, values in pairs:
            name = spellings.setdefault(fold(column), column)
            wanted.setdefault(name, []).extend("" if each is None else str(each) for each in _as_list(values))
        return cls(_as_list(keep_columns or ()) or None, wanted or None)

    def files_among(self, files: list[InputFile]) -> list[InputFile]:
        """Without those that their partition rules out, which are then never opened."""
        if self.where is None:
            return files
        wanted = {fold(column): values for column, values in self.where.items()}
        partitions = {(key, value) for file in files for key, value in file.partition.items()}
        ruled_out = {
            (key, value)
            for key, value in partitions
            if fold(key) in wanted and not _is_among(key, value, wanted[fold(key)])
        }
        kept = [file for file in files if ruled_out.isdisjoint(file.partition.items())]
        if not kept:
            raise self.matches_nothing(files[0].asked.name)
        return kept

    def conditions(self, schema: pa.Schema, source: str) -> list[Condition]:
        found = []
        for column, values in (self.where or {}).items():
            name = named_column(schema.names, column, named_by="where", source=source)
            found.append(Condition.of(schema.field(name), values))
        return found

    def kept(self, schema: pa.Schema, needed: Collection[str], source: str) -> pa.Schema:
        """The columns that were asked for and those that are `needed`, in the input's order."""
        if self.keep_columns is None:
            return schema
        names = {
            named_column(schema.names, each, named_by="keep_columns", source=source)
            for each in self.keep_columns
        }
        names.update(needed)
        return pa.schema([field for field in schema if field.name in names], schema.metadata)

    def matches_nothing(self, source: str) -> UserError:
        return UserError(
            f"No row of {source} meets {spelled_where(self.where or {})}. Check the values, and their letter "
            "case."
        )


def spelled_where(where: Mapping[str, Sequence[str]]) -> str:
    return " ".join(option("where", {column: each}) for column, values in where.items() for each in values)


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Collection) and not isinstance(given, str) else [given]


def _parsed(condition: object) -> tuple[str, str]:
    column, sign, value = str(condition).partition("=")
    if not (column and sign) or column.endswith(("!", "<", ">")) or value.startswith("="):
        raise UserError(f'{option("where")} takes COLUMN=VALUE, such as wave=2, and not "{condition}".')
    return column.strip(), value


def _is_among(key: str, value: pa.Scalar, spelled: Sequence[str]) -> bool:
    return bool(Condition.of(pa.field(key, value.type), spelled).is_met(pa.repeat(value, 1))[0].as_py())
