"""The routes that take files, and the processes that do their work, without Ray."""

import asyncio
import os
import signal
import subprocess
import sys
import tempfile

import httpx2
import psutil
import pytest

from evtcefr.serving import access
from evtcefr.serving.access import Access
from evtcefr.serving.api import create_api
from evtcefr.serving.workbench import jobs
from evtcefr.serving.workbench.scratch import Scratch, remove_abandoned
from tests.ray_nodes import wait_until
from tests.serving.in_process import LocalModels

TABLE = b"id,text\n1,I enjoy maths.\n"
# An ingress whose model never answers, so that its job waits with the upload on disk.
WAITING_INGRESS = """
import asyncio, sys, httpx2
from evtcefr.model_store.model_info import describe_model
from evtcefr.serving.access import Access
from evtcefr.serving.api import create_api
from evtcefr.serving.served import ServedModel

class Models:
    async def ask(self, name, question):
        print("asked", flush=True)
        await asyncio.Event().wait()

app = create_api(Models(), {"evt": ServedModel.of(describe_model(sys.argv[1]))}, Access(), ())
client = httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://localhost")
asyncio.run(client.post("/v1/evt/export", files={"files": ("a.csv", b"text\\nI sit.")}, data={"as": "csv"}))
"""


@pytest.fixture(autouse=True)
def _nothing_is_kept(tmp_path, monkeypatch, served):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    yield
    assert list(tmp_path.glob("evtcefr-*/job-*")) == []


@pytest.fixture(scope="module")
def served(models):
    return LocalModels(models)


@pytest.fixture
def upload(served):
    def post(route="read", name="a.csv", content=TABLE, rules=None, results=None, **fields):
        files = {"files": (name, content)} | ({"results": ("r.json", results)} if results else {})
        transport = httpx2.ASGITransport(create_api(served, served.served, rules or Access(), ()))
        client = httpx2.AsyncClient(transport=transport, base_url="http://localhost")
        return asyncio.run(client.post(f"/v1/evt/{route}", files=files, data=fields))

    return post


def test_a_job_asks_the_served_model_and_a_files_name_cannot_lead_out_of_its_upload(upload, served):
    reply = upload("export", name="../../a.csv", **{"as": "csv"})
    assert f'"I enjoy maths.","{served.predict("evt", ["I enjoy maths."])[0].label}"' in reply.text


def test_a_refusal_names_the_file_and_none_of_the_servers_folders(upload):
    reply = upload(name="a.xlsx")
    assert (reply.status_code, "a.xlsx" in reply.text, "evtcefr-" in reply.text) == (422, True, False)


def test_a_job_refuses_too_many_rows_and_results_that_do_not_fit(served, tmp_path):
    (file := tmp_path / "a.csv").write_bytes(TABLE + b"2,I do not.\n" * 20_000)
    assert "at most 20,000 rows" in served.job("evt", "read", file)["problem"]
    file.write_bytes(TABLE)
    with pytest.raises(Exception, match="one result for each row"):
        served.job("evt", "csv", file, parts={"results": [1]})
    file.write_text("text\nI like maths.\n")
    foreign = {"label": "B1", "confidence": 1, "probabilities": {}}
    reply = {"model": served.served["evt"].summary, "results": [foreign]}
    with pytest.raises(Exception, match="a label that this model lacks"):
        served.job("evt", "csv", file, parts={"results": reply})


def test_uploads_need_the_key_and_have_limits(upload, monkeypatch):
    assert upload(rules=Access(b"digest")).status_code == 401
    assert upload(content=b"x" * access.MAX_UPLOAD_BYTES).status_code == 413
    monkeypatch.setattr(jobs, "MEMORY_LIMIT_MB", 20)
    assert upload().json()["error"].startswith("This needs more than 20 MB of memory.")
    monkeypatch.undo()
    monkeypatch.setattr(jobs, "TIME_LIMIT_S", 0.01)
    assert upload().json()["error"].startswith("This took more than")
    monkeypatch.setattr(jobs, "MOST_WAITING", -jobs.AT_ONCE)
    assert upload().status_code == 429


@pytest.mark.parametrize("with_descendants", [False, True])
def test_a_killed_ingress_leaves_no_upload_and_no_job(tmp_path, models, with_descendants):
    command = [sys.executable, "-c", WAITING_INGRESS, models["evt"]]
    with subprocess.Popen(
        command, env=os.environ | {"TMPDIR": str(tmp_path)}, stdout=subprocess.PIPE
    ) as ingress:
        assert ingress.stdout.readline() == b"asked\n"
        assert list(tmp_path.rglob("a.csv"))
        (job,) = psutil.Process(ingress.pid).children(recursive=True)
        assert not any("libtorch" in part.path for part in job.memory_maps())
        for process in (ingress, job) if with_descendants else (ingress,):
            process.send_signal(signal.SIGKILL)
    wait_until(lambda: not list(tmp_path.glob("evtcefr-*")), seconds=30, what="the upload to go")


def test_a_new_ingress_removes_what_a_power_cut_left_and_nothing_that_is_in_use(tmp_path):
    (left := tmp_path / "evtcefr-uploads-old" / "job-1").mkdir(parents=True)
    (left.parent / "lock").touch()
    scratch = Scratch()
    with scratch.job_folder() as in_use:
        remove_abandoned()
        assert (left.exists(), os.path.exists(in_use)) == (False, True)
