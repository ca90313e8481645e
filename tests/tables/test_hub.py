"""``hf://`` through the Hub's own client, against a server on loopback that answers as the Hub does."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq

sink = pa.BufferOutputStream()
pq.write_table(pa.table({"text": ["from Parquet"]}), sink)
FILES = {"README.md": b"# Items", "a.csv": b"text\nfrom CSV\n", "b.parquet": sink.getvalue().to_pybytes()}
SCRIPT = """
import pickle
from evtcefr.errors import UserError
from evtcefr.tables.opening import read_table
from evtcefr.storage.locations import locate

print(read_table("hf://datasets/lab/items")["text"].to_pylist())
as_a_worker_gets_it = pickle.loads(pickle.dumps(locate("hf://datasets/lab/items/*.parquet")))
print(read_table(as_a_worker_gets_it)["text"].to_pylist())
try:
    read_table("hf://datasets/lab/private")
except UserError as error:
    print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        if path.startswith("/datasets/lab/items/resolve/main/"):
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            self.reply(206, FILES[path.rpartition("/")[2]][first : last + 1])
        elif path == "/api/datasets/lab/items/tree/main":
            tree = [{"type": "file", "path": name, "size": len(FILES[name]), "oid": "0"} for name in FILES]
            self.reply(200, json.dumps(tree).encode())
        elif path in ("/api/datasets/lab/items", "/api/datasets/lab/items/revision/main"):
            self.reply(200, b'{"id": "lab/items"}')
        else:
            self.reply(
                404, b"{}", **{"X-Error-Code": "EntryNotFound" if "/items" in path else "RepoNotFound"}
            )

    def reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def test_a_hub_data_set_is_read_through_the_hubs_file_system(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_OFFLINE": "0"}
        environment = {**os.environ, **hub, "HF_HOME": str(tmp_path), "HF_TOKEN": "", "NO_PROXY": "127.0.0.1"}
        done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True)
        server.shutdown()
    assert done.stdout.splitlines()[:2] == ["['from CSV', 'from Parquet']", "['from Parquet']"], done.stderr
    assert "HF_TOKEN" in done.stdout.splitlines()[2]
