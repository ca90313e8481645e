"""What the tests of folder runs share."""

import random

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds

from evtcefr.tables.storage import locate
from tests.tiny import WORDS


def numbered_texts(rows):
    rng = random.Random(0)
    return pa.table({"id": range(rows), "text": [" ".join(rng.choices(WORDS, k=8)) for _ in range(rows)]})


def parts_of(folder):
    """Each finished part's name, with the time at which it was written."""
    parts = [file for file in locate(folder).children() if file.name.startswith("part-")]
    return {part.name: part.info().mtime_ns for part in parts}


def assert_same_labels(folder, expected):
    folder = locate(folder)
    found = ds.dataset(folder.path, filesystem=folder.fs).to_table().sort_by("id")
    for name in expected.schema.names:
        assert found[name].type == expected[name].type
        if name.startswith(("evt_p_", "evt_confidence")):
            np.testing.assert_allclose(found[name].to_numpy(), expected[name].to_numpy(), atol=1e-4)
        else:
            assert found[name].to_pylist() == expected[name].to_pylist()
