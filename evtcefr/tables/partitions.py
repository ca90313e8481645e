"""Folders named ``key=value``, as Hive lays a table out, become columns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import quote, unquote

import pyarrow as pa

from evtcefr.storage.locations import Location
from evtcefr.tables.inputs import InputFile
from evtcefr.tables.readers import naming_file_in_errors

_PARTITION = re.compile(r"[\w%.-]+=.*")
_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,8}")
_KEY = re.compile("([^/=]+)=[^/]*/")
_NOT_IN_A_NAME = re.compile(r'[\x00-\x20<>:"/\\|?*=%#\[\]]|\.$')
# pandas refuses a column that is both in the files and in their folders' names, and `pyarrow.dataset` omits
# one that is only in the names. So our files keep the column, and their folders give its key this prefix.
_OUR_PREFIX = "evtcefr_"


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
    keys = dict.fromkeys(unquote(key) for path in paths for key in _KEY.findall(path))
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
        replace(file, partition={_column(key): scalar(key, value) for key, value in values.items()})
        for file, values in zip(files, spelled, strict=True)
    ]


def keys_in_names(files: Sequence[InputFile]) -> list[str]:
    """The columns by which these files are partitioned, below the folder that was asked for."""
    named = ((_column(unquote(key)), file) for file in files for key in _KEY.findall(file.name))
    return list(dict.fromkeys(key for key, file in named if key in file.partition))


def partition_folder(file: InputFile, keys: Sequence[str]) -> str:
    """Where an output that is partitioned by `keys` has the rows of `file`."""
    folders = []
    for key in keys:
        value = file.partition.get(key)
        # pandas cannot read Hive's own name for a missing value.
        spelled = str(value) if value is not None and value.is_valid else "null"
        folders.append(f"{_OUR_PREFIX}{quote(key, safe='')}={_escaped(spelled)}")
    return "/".join(folders)


def is_our_partition(folder: str) -> bool:
    """Whether `partition_folder` may have given this path."""
    return not folder or all(name.startswith(_OUR_PREFIX) and "=" in name for name in folder.split("/"))


def _column(key: str) -> str:
    return key.removeprefix(_OUR_PREFIX) or key


def _escaped(value: str) -> str:
    return _NOT_IN_A_NAME.sub(lambda found: f"%{ord(found[0]):02X}", value)
