"""Folders named ``key=value``, as Hive lays a table out, become columns."""

import re
from dataclasses import replace
from urllib.parse import unquote

import pyarrow as pa

from evtcefr.storage.locations import Location
from evtcefr.tables.inputs import InputFile
from evtcefr.tables.readers import naming_file_in_errors

_PARTITION = re.compile(r"[\w%.-]+=.*")
_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,8}")


def table_folder(folder: Location) -> Location:
    """That of the whole table, if `folder` is one of its partitions."""
    while _PARTITION.fullmatch(folder.name):
        folder = folder.parent
    return folder


def with_partitions(files: list[InputFile], root: Location) -> list[InputFile]:
    """`root` is the folder that the files' names begin in.

    A key whose values are all plain whole numbers is a number, as in pyarrow and DuckDB; 007 is text.
    """
    above = root.path.removeprefix(table_folder(root).path)
    paths = [f"{above}/{file.name}".lstrip("/") for file in files]
    keys = dict.fromkeys(unquote(key) for path in paths for key in re.findall("([^/=]+)=[^/]*/", path))
    if not keys:
        return files
    from pyarrow import dataset

    hive = dataset.HivePartitioning(pa.schema([(key, pa.string()) for key in keys]))
    spelled = []
    for file, path in zip(files, paths, strict=True):
        with naming_file_in_errors(file):
            values = dataset.get_partition_keys(hive.parse(path))
        spelled.append({key: values[key] for key in keys if key in values})
    textual = {
        key
        for values in spelled
        for key, value in values.items()
        if value is not None and not _PLAIN_NUMBER.fullmatch(value)
    }

    def scalar(key: str, value: str | None) -> pa.Scalar:
        text = pa.scalar(value, pa.string())
        return text if key in textual else text.cast(pa.int32())

    return [
        replace(file, partition={key: scalar(key, value) for key, value in values.items()})
        for file, values in zip(files, spelled, strict=True)
    ]
