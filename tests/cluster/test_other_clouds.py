"""gs:// and abfs://, against mocks on loopback. Each test runs if its mock is on PATH:

pip install gcp-storage-emulator; npm install --global azurite
"""

import base64
import json
import os
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import evtcefr
from evtcefr.storage.locations import locate
from evtcefr.tables.writing import write_table
from evtcefr.tasks import EVT
from tests import tiny
from tests.labeling.corpora import assert_same_labels, numbered_texts
from tests.ray_nodes import free_port, loopback_certificate, wait_until


@contextmanager
def serving(port, *command, **variables):
    def listens():
        assert server.poll() is None, f"{command[0]} did not start"
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    if shutil.which(command[0]) is None:
        pytest.skip(f"needs {command[0]} on PATH")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | variables, **quiet) as server:
        try:
            wait_until(listens, what=command[0])
            yield
        finally:
            server.kill()


@pytest.fixture
def gs(tmp_path, monkeypatch):
    """With a made-up service account, which signs its own tokens, so that Google's library asks nobody."""
    port = free_port()
    _, key = loopback_certificate(tmp_path)
    account = {
        "type": "service_account",
        "private_key_id": "testing",
        "private_key": Path(key).read_text(),
        "client_email": "testing@example.org",
        "token_uri": f"http://127.0.0.1:{port}/token",
    }
    (tmp_path / "account.json").write_text(json.dumps(account))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "account.json"))
    monkeypatch.setenv("CLOUD_STORAGE_EMULATOR_ENDPOINT", f"http://127.0.0.1:{port}")
    options = ["--host", "127.0.0.1", "--port", str(port), "--in-memory", "--default-bucket", "work"]
    with serving(port, "gcp-storage-emulator", "start", *options):
        yield locate("gs://work/project")


@pytest.fixture
def abfs(tmp_path, monkeypatch):
    """Azure's library gets its token as a managed identity does, from a stand-in on loopback."""
    port = free_port()
    claims = {
        "aud": "https://storage.azure.com",
        "iss": "https://sts.windows.net/a/",
        "iat": 1,
        "nbf": 1,
        "exp": 2**32,
    }
    parts = [
        base64.urlsafe_b64encode(json.dumps(each).encode()).rstrip(b"=") for each in ({"alg": "none"}, claims)
    ]
    token = {"access_token": b".".join([*parts, b""]).decode(), "expires_in": 86400}

    class Identity(BaseHTTPRequestHandler):
        def do_GET(self):
            body = json.dumps(token).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    certificate, key = loopback_certificate(tmp_path)
    options = [
        "--blobPort",
        str(port),
        "--location",
        str(tmp_path),
        "--disableTelemetry",
        "--skipApiVersionCheck",
    ]
    options += ["--oauth", "basic", "--cert", certificate, "--key", key]
    with ThreadingHTTPServer(("127.0.0.1", 0), Identity) as identity, serving(port, "azurite-blob", *options):
        threading.Thread(target=identity.serve_forever, daemon=True).start()
        for name in [each for each in os.environ if each.startswith("AZURE_")]:
            monkeypatch.delenv(name)
        for name in ("IDENTITY_ENDPOINT", "AZURE_POD_IDENTITY_AUTHORITY_HOST"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{identity.server_port}")
        monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "prod")  # and never a developer's own login
        monkeypatch.setenv("IDENTITY_HEADER", "testing")
        monkeypatch.setenv("SSL_CERT_FILE", certificate)
        folder = locate(f"abfs://devstoreaccount1@127.0.0.1:{port}/work/project")
        folder.parent.make_folder()
        yield folder
        identity.shutdown()


@pytest.mark.parametrize(
    "address",
    [
        "abfs://work@school.dfs.core.windows.net/a b/c",
        "abfss://work@school.dfs.core.windows.net/a b/c",
        "abfs://school.blob.core.windows.net/work/a b/c",
        "abfs://school@127.0.0.1:10000/work/a b/c",
    ],
)
def test_an_azure_address_keeps_its_account(address):
    """Nothing is asked of Azure until a file is used."""
    found = locate(address)
    assert (found.path, str(found / "d")) == ("work/a b/c", f"{address}/d")
    assert not found.is_within(locate(address.replace("school", "other")))


@pytest.mark.parametrize("cloud", ["gs", "abfs"])
def test_a_model_in_the_cloud_labels_a_file_there_and_is_evaluated(
    cloud, request, evt_model, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    folder = request.getfixturevalue(cloud)
    data, model, labels = (str(folder / name) for name in ("items.parquet", "model", "labels.parquet"))
    write_table(numbered_texts(120).append_column("label", [np.tile(EVT.labels, 20)]), locate(data))
    locate(evt_model).copy_to(locate(model))

    evtcefr.label(data, model=model, out=labels, precision="fp32")
    evtcefr.evaluate(data, model=model, out=str(folder / "evaluation"), resamples=200)

    assert (folder / "evaluation" / "metrics.json").read_json()["n"] == 120
    evtcefr.label(data, model=evt_model, out=tmp_path / "local.parquet", precision="fp32")
    assert_same_labels(labels, pq.read_table(tmp_path / "local.parquet"))


@pytest.mark.ray
@pytest.mark.cluster
@pytest.mark.parametrize("cloud", ["gs", "abfs"])
def test_a_model_is_trained_in_the_cloud_and_labels_a_corpus_there(cloud, request, tmp_path):
    folder = request.getfixturevalue(cloud)
    data, run, labels = (str(folder / name) for name in ("items.parquet", "run", "labels"))
    write_table(numbered_texts(120).append_column("label", [np.tile(EVT.labels, 20)]), locate(data))
    settings = {"encoder": str(tiny.encoder(tmp_path / "encoder", "bert")), "epochs": 2}

    model = evtcefr.train("evt-small", data=data, out=run, settings=settings).model
    evtcefr.label(data, model=model, out=labels, precision="fp32", max_actors=1)

    assert (locate(run) / "run.json").read_json()["status"] == "finished"
    evtcefr.label(data, model=model, out=tmp_path / "local.parquet", precision="fp32")
    assert_same_labels(labels, pq.read_table(tmp_path / "local.parquet"))
