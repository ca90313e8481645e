"""Keeping text from becoming a formula when a spreadsheet opens a CSV or TSV file.

`guard` puts an apostrophe before such text and `unguard` takes it away, so every cell survives a round trip.
"""

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"'*\s*[=+\-@]"
_HARMLESS = r"^([+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?%?|[+-])$"


def guard(cells: pa.Array) -> pa.Array:
    guarded = pc.replace_substring_regex(cells, f"^({_FORMULA})", r"'\1")
    return pc.if_else(pc.match_substring_regex(cells, _HARMLESS), cells, guarded)


def unguard(cells: pa.Array) -> pa.Array:
    bare = pc.replace_substring_regex(cells, f"^'({_FORMULA})", r"\1")
    return pc.if_else(pc.match_substring_regex(bare, _HARMLESS), cells, bare)
