"""What the labeling tests share."""

import random

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from evtcefr.storage.locations import locate
from evtcefr.storage.stamps import stamped_below
from tests.tiny import WORDS


def numbered_texts(rows):
    rng = random.Random(0)
    return pa.table({"id": range(rows), "text": [" ".join(rng.choices(WORDS, k=8)) for _ in range(rows)]})


def parquet(table):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(table), sink)
    return sink.getvalue().to_pybytes()


SOUND = parquet(numbered_texts(500))
FAULTS = {
    "types": (parquet({"text": ["a"], "id": ["x"]}), '"id" is int64 in'),
    "no text": (parquet({"stimulus": ["a"]}), 'b.parquet has no column "text"'),
    "taken": (parquet({"text": ["a"], "EVT_label": ["COST"]}), "already has the output's columns: EVT_label"),
    "cut short": (b"PAR1", "b.parquet: "),
}
# The files' schemas do not show these.
DEEP_FAULTS = {
    "page": (SOUND[:500] + b"\xff" * 200 + SOUND[700:], "b.parquet: "),
    "bytes": (parquet({"text": [b"caf\xe9"]}), "b.parquet: Invalid UTF8"),
}


def spoil(folder, fault):
    """Fill `folder` with a sound file and one that has `fault`, and give the words that should name it."""
    content, message = (FAULTS | DEEP_FAULTS)[fault]
    folder.mkdir()
    (folder / "a.parquet").write_bytes(SOUND)
    (folder / "b.parquet").write_bytes(content)
    return message


def parts_of(folder):
    """Each finished part's path, with the time at which it was written."""
    files = stamped_below(locate(folder))
    return {path: file.modified for path, file in files.items() if file.location.name.startswith("part-")}


def assert_same_labels(folder, expected):
    folder = locate(folder)
    found = ds.dataset(folder.path, filesystem=folder.fs).to_table().sort_by("id")
    for name in expected.schema.names:
        assert found[name].type == expected[name].type
        if name.startswith(("evt_p_", "evt_confidence")):
            np.testing.assert_allclose(found[name].to_numpy(), expected[name].to_numpy(), atol=1e-4)
        else:
            assert found[name].to_pylist() == expected[name].to_pylist()
