"""Folders whose own records say which of their files hold the table."""

import posixpath
import re

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location
from evtcefr.tables.folders import Entry
from evtcefr.tables.partitions import table_folder

_LOGS = {
    "a Delta": re.compile(r"(?:^|/)_delta_log/"),
    "a Hudi": re.compile(r"(?:^|/)\.hoodie/"),
    "an Iceberg": re.compile(r"(?:^|/)metadata/[^/]+\.metadata\.json(?:\.gz)?$"),
}
_ABOUT_A_SAVED_DATASET = ("state.json", "dataset_dict.json")


def refuse_versioned_tables(
    source: Location, root: Location, entries: list[Entry], chosen: list[Entry]
) -> None:
    """Their folders keep deleted and superseded rows. `chosen` are those `entries` of `root` to be read."""
    names = [entry.name for entry in entries]
    if (table := table_folder(root)) != root:
        names += [f"{log}/" for log in ("_delta_log", ".hoodie") if (table / log).is_folder()]
    if table.name == "data" and any(entry.name.endswith(".parquet") for entry in chosen):
        names += [f"metadata/{file.name}" for file in (table.parent / "metadata").children()]
    for kind, log in _LOGS.items():
        folders = tuple(
            {f"/{name[: found.start()]}/".replace("//", "/") for name in names if (found := log.search(name))}
        )
        if any(f"/{entry.name}".startswith(folders) for entry in chosen):
            raise UserError(
                f"{source.name} holds {kind} table, whose files also keep rows that were deleted or changed. "
                "Export its current rows as plain Parquet, or in Python pass them as a data frame."
            )


def without_bookkeeping(entries: list[Entry]) -> list[Entry]:
    """Beside the rows of Hugging Face's ``save_to_disk`` lie its records, and the caches of ``map``."""
    saved = {posixpath.dirname(entry.name) for entry in entries if entry.name.endswith(".arrow")}
    saved &= {
        posixpath.dirname(each.name) for each in entries if posixpath.basename(each.name) == "state.json"
    }
    if not saved:
        return entries

    def is_bookkeeping(name: str) -> bool:
        folder, last = posixpath.split(name)
        return last in _ABOUT_A_SAVED_DATASET or (folder in saved and last.startswith(("cache-", "tmp")))

    return [entry for entry in entries if not is_bookkeeping(entry.name)]
