"""Any table of texts, in any layout, is read back the same or refused with a cause."""

import os
import random

import pytest

from benchmarks.layouts import LAYOUTS
from evtcefr.errors import UserError
from evtcefr.storage.locations import locate
from evtcefr.tables.inputs import Input
from evtcefr.tables.rows import Rows
from evtcefr.tables.text_column import find_text_column

SEEDS = range(int(os.environ.get("FUZZ_SEEDS", "20")))
PLAIN = [
    "school",
    "I",
    "like",
    "my",
    "town",
    "because",
    "text",
    "essay",
    "id",
    "2024",
    "café",
    "Dvořák",
    "学校",
]
SIGNS = [
    ",",
    ";",
    "|",
    ".",
    "?",
    '"',
    '"so"',
    "it's",
    "\n",
    "\t",
    "<b>",
    "&amp;",
    "-",
    "[a]",
    "{b}",
    "NA",
    "#",
]
# These formats keep words, and not the spaces between them.
WORDS_ONLY = ("qsf", "EFCAMDAT")


def random_texts(rng):
    longest, pieces = rng.choice([3, 12, 300, 5000]), PLAIN + rng.sample(SIGNS, rng.randint(0, len(SIGNS)))
    bodies = (rng.choices(pieces, k=rng.randint(0, longest)) for _ in range(rng.randint(1, 6)))
    return [" ".join(["We", *body, "went"]) + rng.choice(["", "."]) for body in bodies]


def read_back(file):
    asked = Input(locate(file), unit="text")
    rows = Rows.at(asked)
    return rows.select([find_text_column(rows.sample, asked)]).column(0).to_pylist()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_texts_come_back_as_they_were_written(tmp_path, layout):
    refused = []
    for seed in SEEDS:
        texts = random_texts(random.Random(seed))
        (folder := tmp_path / str(seed)).mkdir()
        try:
            found = read_back(LAYOUTS[layout](texts, folder))
        except UserError as error:
            refused.append(str(error))
            continue
        same = str.split if layout in WORDS_ONLY else str
        assert list(map(same, found)) == list(map(same, texts)), seed
    # Only an essay with tabs inside every line is in doubt.
    assert [message for message in refused if "looks like a table" not in message] == []
    assert len(refused) <= len(SEEDS) / 2


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if "folder" not in name])
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path, layout):
    file = LAYOUTS[layout](["We went to the sea, and it rained.", 'She said "no".'] * 3, tmp_path)
    sound = file.read_bytes()
    for seed in SEEDS:
        rng, content = random.Random(seed), bytearray(sound)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(content) + 1)
            content[start : start + rng.choice([0, 1, 1, 8, 10_000])] = rng.randbytes(rng.randint(0, 2))
        file.write_bytes(content)
        try:
            outcome = f"{file.name}: {len(read_back(file))} rows"
        except UserError as error:
            outcome = str(error)
        assert file.name in outcome, seed
