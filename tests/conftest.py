import logging
import os
import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache

import pytest

# Before any library reads them: tests reach no hub, no cloud and no cluster but their own.
os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", AWS_EC2_METADATA_DISABLED="true")
os.environ.update(COLUMNS="200", OMP_WAIT_POLICY="PASSIVE", RAY_worker_niceness="0")
os.environ["EVTCEFR_DECLARED_GPUS"] = "1"  # a CUDA build of PyTorch would else refuse GPUs that are not there
os.environ.update(SE_AVOID_STATS="true", SE_OFFLINE="true")  # Selenium's
os.environ.pop("RAY_ADDRESS", None)

pytest_plugins = ["tests.s3"]


# Tests that use one of these fixtures share its Ray, and so run together in one process.
SHARED_RAYS = ("ray_cluster", "server")
SLOWEST = (
    "test_tutorial.py",
    "test_jobs.py",
    "test_autoscaler.py",
    "test_deploy.py",
    "ray_cluster",
    "test_quickstart.py",
    "server",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Group the tests by their Ray or file, the slowest first, so that no worker ends up alone with one."""
    groups = {}
    for item in items:
        shared = [name for name in SHARED_RAYS if name in item.fixturenames]
        groups[item] = shared[0] if shared else item.path.name
        item.add_marker(pytest.mark.xdist_group(groups[item]))
        if shared:
            item.add_marker(pytest.mark.ray)
    order = {name: place for place, name in enumerate(SLOWEST)}
    items.sort(key=lambda item: (order.get(groups[item], len(order)), not item.get_closest_marker("ray")))


@pytest.fixture(autouse=True)
def _ray_only_where_marked(request, monkeypatch):
    """Keeps `make test-fast` fast. It also ends the shared Ray, which would slow the tests after its own."""
    if "ray_cluster" not in request.fixturenames:
        _shared_ray.close()
    if not request.node.get_closest_marker("ray"):
        monkeypatch.setattr("evtcefr.cluster.session.embedded_ray", lambda **_: pytest.fail("mark it ray"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("ready_models") and not _has_the_encoders():
        _lacks("the encoders, which `evtcefr models --download` fetches")
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@cache
def _has_the_encoders():
    import evtcefr
    from evtcefr.model_store.model_info import describe_model

    return all(
        describe_model(each.name).base.is_downloaded() for each in evtcefr.models() if each.is_packaged
    )


def _lacks(what):
    """A laptop may be offline. In CI a skipped test would pass for one that ran."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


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


@pytest.fixture(scope="session")
def codebook_encoder(tmp_path_factory):
    from tests import tiny

    folder = tmp_path_factory.mktemp("codebook")
    tiny.put_in_hub_cache(tiny.encoder(folder / "encoder", "mpnet", width=64), "tiny/encoder", folder / "hub")
    return folder / "encoder"


@pytest.fixture
def tiny_mpnet(codebook_encoder, monkeypatch):
    """`codebook` builds on the tiny encoder, which it finds in a Hub cache as it would the real one."""
    from evtcefr.model_store.hub import MINILM, BaseEncoder
    from evtcefr.model_store.model_info import digests_of
    from evtcefr.storage.locations import locate

    files = digests_of(locate(codebook_encoder / name) for name in MINILM.files)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(codebook_encoder.parent / "hub"))
    monkeypatch.setattr("evtcefr.model_store.hub.MPNET", BaseEncoder("tiny/encoder", "0" * 40, files))


_shared_ray = ExitStack()


@pytest.fixture(scope="module")
def ray_cluster(s3_bucket):
    """One embedded Ray, which reaches the S3 server. Commands run in this process find it and use it."""
    from evtcefr.cluster import ray_session

    return _shared_ray.enter_context(ray_session())


def pytest_sessionfinish():
    _shared_ray.close()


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


@pytest.fixture(scope="module")
def browser(request, tmp_path_factory):
    """Chromium, unless a test names another as an indirect parameter."""
    from tests.browsers import PROGRAMS, Tab, launch

    name = getattr(request, "param", "chromium")
    programs = list(map(shutil.which, PROGRAMS[name]))
    if None in programs:
        _lacks(f"{' and '.join(PROGRAMS[name])} on PATH")
    downloads = tmp_path_factory.mktemp("downloads")
    with launch(name, *programs, downloads) as driver:
        yield Tab(driver, downloads)
