import pytest

from evtcefr.model_store.calibration import Calibration
from tests import tiny
from tests.ray_nodes import wait_until
from tests.serving.servers import alive, serve_command


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="package")
def models(tmp_path_factory):
    folder, calibration = tmp_path_factory.mktemp("served"), Calibration(0.5, 0, 1.0, 0.9, 200)
    return {
        "evt": tiny.model(folder / "evt", "evt", starter_data_only=True),
        "cefr": tiny.model(folder / "cefr", "cefr", calibration=calibration),
        "cefr-reading": tiny.model(folder / "reading", "cefr", seed=1),
    }


@pytest.fixture(scope="package")
def server(tmp_path_factory, models):
    """`evtcefr serve` with three models and no key. Ctrl-C ends it, and must leave no process."""
    options = ["--evt", models["evt"], "--cefr", models["cefr"], "--precision=fp32", "--set=max_replicas=1"]
    options += ["--also", f"cefr-reading={models['cefr-reading']}"]
    with serve_command(
        tmp_path_factory.mktemp("server"), *options, RAY_metrics_report_interval_ms="1000"
    ) as server:
        server.wait_until_ready()
        yield server
        processes = server.processes()
        server.press_ctrl_c()
        assert server.process.wait(120) == 0, server.output
        wait_until(lambda: not alive(processes), seconds=10, what="every process to end")
        assert "Traceback" not in server.output
