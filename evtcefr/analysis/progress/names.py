"""Columns from the names of folders and files, by a pattern such as "{learner}/{date}"."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from evtcefr.errors import UserError
from evtcefr.front_end import option

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = rf"\d{{8}}|(?:\d{{1,4}}|{_MONTH})[-_. ](?:\d{{1,4}}|{_MONTH})(?:[-_., ]+\d{{1,4}})?"


def fields_of(pattern: str) -> list[str]:
    fields = re.findall(r"\{([A-Za-z]\w*)\}", pattern, re.ASCII)
    if "learner" not in fields or len(set(fields)) < len(fields) or len({"date", "wave"} & set(fields)) != 1:
        raise UserError(
            f"{option('name_pattern')} needs {{learner}} and either {{date}} or {{wave}}, each once, as in "
            '"{learner}/{date}".'
        )
    return fields


def columns_from_names(files: pa.ChunkedArray, pattern: str) -> pa.Table:
    """A column for each field. The pattern fits a path's end, with or without its suffix; * is anything."""
    fields = fields_of(pattern)
    # A name may hold the separator, as in ann_lee_2025-03-01. A date's shape then says where the name ends.
    anything = "[^/]+?" if "date" in fields else "[^/]+"
    pieces = re.split(r"(\{[A-Za-z]\w*\}|\*)", pattern.replace("\\", "/"), flags=re.ASCII)
    parts = [
        re.escape(piece)
        if place % 2 == 0
        else "[^/]*?"
        if piece == "*"
        else f"(?P<{piece[1:-1]}>{_DATE if piece == '{date}' else anything})"
        for place, piece in enumerate(pieces)
    ]
    paths = pc.fill_null(files.cast(pa.string()), "")
    if not re.search(r"\.(?:[A-Za-z]{2,4}|\*)$", pattern):
        paths = pc.replace_substring_regex(paths, r"\.[A-Za-z]{2,4}$", "")
    found = pc.extract_regex(paths, f"(?i)(?:^|/){''.join(parts)}$")
    if found.null_count:
        first = files.filter(pc.is_null(found))[0]
        raise UserError(
            f'{option("name_pattern")} "{pattern}" does not fit {found.null_count:,} of the files, such as '
            f'"{first}".'
        )
    return pa.table({name: pc.struct_field(found, name) for name in fields})
