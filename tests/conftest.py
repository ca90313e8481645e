import logging
import os
from dataclasses import dataclass

import pytest

# Before any library reads them: tests reach no hub, no cloud and no cluster but their own.
os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", AWS_EC2_METADATA_DISABLED="true")
os.environ.update(COLUMNS="200", OMP_WAIT_POLICY="PASSIVE", RAY_worker_niceness="0")
os.environ.pop("RAY_ADDRESS", None)

pytest_plugins = ["tests.s3"]


def pytest_collection_modifyitems(items):
    """The slowest files first, so that no worker ends up alone with one. The others stay by their folders."""
    items.sort(key=lambda item: item.path.name not in ("test_jobs.py", "test_quickstart.py"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session")
def evt_model(tmp_path_factory):
    from tests import tiny

    return tiny.model(tmp_path_factory.mktemp("models") / "evt", "evt")


@pytest.fixture(scope="session")
def cefr_model(tmp_path_factory):
    from tests import tiny

    return tiny.model(tmp_path_factory.mktemp("models") / "cefr", "cefr")


@pytest.fixture(scope="session")
def pooled_model(tmp_path_factory):
    from tests import tiny

    return tiny.pooled_model(tmp_path_factory.mktemp("models") / "model")


@pytest.fixture(scope="module")
def ray_cluster():
    """One embedded Ray for a module's tests. Commands run in this process find it and use it."""
    from evtcefr.cluster import ray_session

    with ray_session() as cluster:
        yield cluster


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""
    from evtcefr.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    yield run
    log = logging.getLogger("evtcefr")
    log.handlers, log.propagate = [], True
    log.setLevel(logging.NOTSET)
