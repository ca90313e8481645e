import json

import pyarrow as pa
import pytest

from evtcefr.tables.writing import write_table


@pytest.fixture
def save(tmp_path):
    """Write columns to a file in the test's folder."""

    def write(columns, name="rows.csv"):
        write_table(pa.table(columns), tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(cli, out):
    """Run `evtcefr evaluate` quickly, expecting success. The outcome gains `.figures`, from metrics.json."""

    def evaluate(source, *arguments, out=out):
        outcome = cli("evaluate", source, "--out", out, "--resamples", 200, *arguments)
        assert outcome.status == 0, outcome.stderr
        outcome.figures = json.loads((out / "metrics.json").read_text())
        return outcome

    return evaluate
