"""The first download, from a server on loopback that fails as networks do."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

SCRIPT = """
import time
from evtcefr.errors import UserError
from evtcefr.model_store.hub import MINILM, download_model

time.sleep = lambda _: None  # between the client's retries
for download in (MINILM.fetch, lambda: download_model("lab/model", ["model.safetensors"])):
    try:
        download()
    except UserError as error:
        print(error)
"""


class Failing(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.send_error(407)

    def do_HEAD(self):
        self.send_response(200)
        for name, value in {"Content-Length": 1000, "ETag": '"a1"', "X-Repo-Commit": "a" * 40}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()  # and no body follows

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("fault", ["a proxy that wants a password", "a cut connection"])
def test_a_failed_download_gives_the_offline_instructions(tmp_path, fault):
    with ThreadingHTTPServer(("127.0.0.1", 0), Failing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("HF_") and not name.lower().endswith("_proxy")
        }
        variables |= {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://{address}"}
        if "proxy" in fault:
            variables |= {"HF_ENDPOINT": f"https://{address}", "HTTPS_PROXY": f"http://ann:secret@{address}"}
        done = subprocess.run([sys.executable, "-c", SCRIPT], env=variables, capture_output=True, text=True)
        server.shutdown()
    assert "hf download sentence-transformers/all-MiniLM-L6-v2" in done.stdout, done.stderr
    assert "download the repository elsewhere" in done.stdout, done.stderr
    assert "secret" not in done.stdout
