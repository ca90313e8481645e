"""One schema for many files."""

from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.tables.columns import fold
from evtcefr.tables.inputs import InputFile


def merge_schemas(files: Sequence[InputFile], schemas: Sequence[pa.Schema]) -> pa.Schema:
    """Every file's columns, each in the narrowest type that holds all of its values.

    Names that differ between files only in letter case or spacing are one column.
    """
    fields: dict[str, pa.Field] = {}
    first_seen: dict[str, InputFile] = {}
    files_with: dict[str, int] = {}
    kinds: dict[object, tuple[InputFile, pa.Schema]] = {}  # a corpus has many files, and few schemas
    for file, schema in zip(files, schemas, strict=True):
        kinds.setdefault(
            (id(schema), *((key, each.type) for key, each in file.partition.items())), (file, schema)
        )
    for file, schema in kinds.values():
        if len(set(schema.names)) < len(schema):
            raise UserError(f"{file} has two columns of one name. Rename one of them.")
        partition = [pa.field(key, value.type) for key, value in file.partition.items()]
        own = [*schema, *(field for field in partition if schema.get_field_index(field.name) < 0)]
        names = {field.name for field in own}
        absent = {fold(name): name for name in fields if name not in names}
        for field in own:
            name = field.name if field.name in fields else absent.pop(fold(field.name), field.name)
            if name not in fields or pa.types.is_null(fields[name].type):
                first_seen[name] = file
            try:
                fields[name] = _merged(fields.get(name, field), field.with_name(name))
            except pa.ArrowException as error:
                raise UserError(
                    f'Column "{name}" is {fields[name].type} in {first_seen[name]} but {field.type} '
                    f"in {file}. Give it one type, or read these files separately."
                ) from error
            files_with[name] = files_with.get(name, 0) + 1
    merged = [f if files_with[name] == len(kinds) else f.with_nullable(True) for name, f in fields.items()]
    # pandas restores its nullable and categorical types from this note.
    note = (schemas[0].metadata or {}).get(b"pandas")
    alike = all(schema.equals(schemas[0]) for _, schema in kinds.values())
    return pa.schema(merged, {b"pandas": note} if note and alike else None)


def spelling_in(names: Sequence[str], column: str, merged: pa.Schema) -> str | None:
    """What a file with these `names` calls `column` of the `merged` schema, if it has it."""
    if column in names:
        return column
    return next((name for name in names if name not in merged.names and fold(name) == fold(column)), None)


def conform(batch: pa.RecordBatch, file: InputFile, merged: pa.Schema) -> pa.RecordBatch:
    """A batch of `file` in the `merged` schema, with its partition's values, and nulls for what it lacks."""
    if batch.schema.equals(merged):
        return batch.replace_schema_metadata(merged.metadata)
    columns = {key: pa.repeat(value, batch.num_rows) for key, value in file.partition.items()}
    columns |= dict(zip(batch.schema.names, batch.columns, strict=True))
    known = set(merged.names)
    respelt = {fold(name): name for name in reversed(columns) if name not in known}
    conformed = []
    for field in merged:
        name = field.name if field.name in columns else respelt.get(fold(field.name))
        try:
            conformed.append(
                pa.nulls(len(batch), field.type) if name is None else columns[name].cast(field.type)
            )
        except pa.ArrowException as error:
            raise UserError(
                f'Column "{field.name}" of {file} has values that do not fit {field.type}, its '
                "type in the other files. Give it one type, or read these files separately."
            ) from error
    return pa.record_batch(conformed, schema=merged)


def joined(table: pa.Table) -> pa.RecordBatchReader:
    """The rows of many small files as one batch, which makes one Parquet row group."""
    # The files' categories together may be more than their index type can number.
    with suppress(pa.ArrowInvalid):
        table = table.combine_chunks()
    return table.to_reader()


def _merged(first: pa.Field, second: pa.Field) -> pa.Field:
    if first.equals(second):
        return first
    schemas = [pa.schema([field.with_type(_plain(field.type))]) for field in (first, second)]
    return pa.unify_schemas(schemas, promote_options="permissive").field(0)


def _plain(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return kind.value_type
    return pa.large_string() if pa.types.is_string_view(kind) else kind
